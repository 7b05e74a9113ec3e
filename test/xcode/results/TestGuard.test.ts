import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { seconds } from "../../stdio/support/time.ts";
import { serveScriptedXcode } from "../scripted.ts";
import { textOf } from "../../support/clients.ts";
import { serveSharedWorktree } from "../worktrees.ts";
import { serveProject } from "./support.ts";

function expectPasses({ isError, structuredContent }) {
  expect(isError).toBeUndefined();
  expect(structuredContent.counts.passed).toBeGreaterThan(0);
  expect(structuredContent.note).toBeUndefined();
}

function expectBuildError(result, line: string) {
  expect(result.isError).toBe(true);
  expect(textOf(result)).toMatch(/^The build failed/);
  expect(textOf(result)).toContain(line);
  expect(JSON.stringify(result)).not.toMatch(/passed/i);
}

const isOfTheTurn = (tool: string) => /^(Build|Run|GetBuildLog)/.test(tool);
const toolsCalled = (simulator) =>
  simulator
    .calls()
    .map(({ tool }) => tool)
    .filter(isOfTheTurn);

describe.each(["logged", "unlogged"])("when a test run's build is %s", (testBuilds) => {
  const serve = (options = {}) => serveProject({ profile: "26.3", testBuilds, ...options });

  it.each(["26.3-rc", "26.3", "26.4", "26.5"])("%s repeats no old passes", async (profile) => {
    const { call, project, service, time } = await serve({ profile });
    expectPasses(await call("RunAllTests"));

    project.breakCode();
    const file = join(project.folder, "Weather/Broken.swift");
    expectBuildError(await call("RunAllTests"), `${file}:1: error: Cannot find 'value1' in scope`);
    expect(service.status().recent.at(-1).outcome).toBe("tool-error");
    expect(time.log()).toContain("RunAllTests failed: the build failed.");

    project.fixCode();
    expectPasses(await call("RunAllTests"));
  });

  it.each(["26.6", "27.0"])("%s gives the compiler's errors", async (profile) => {
    const { call, project } = await serve({ profile });
    await call("BuildProject");
    project.breakCode({ target: "WeatherTests", errors: 2 });
    const file = join(project.folder, "WeatherTests/Broken.swift");
    expectBuildError(await call("RunAllTests"), `${file}:2: error: Cannot find 'value2' in scope`);
  });

  it("finds an error in the tests' own code, beside an old failure too", async () => {
    const { call, project } = await serve({ navigator: "with-test-failures", refreshFailures: 2 });
    project.addTests({ passing: 1, failing: 1 });
    await call("RunAllTests");
    project.breakCode({ target: "WeatherTests" });

    const tests = [{ targetName: "WeatherTests", testIdentifier: "WeatherTests/test_passing1()" }];
    for (const result of [await call("RunSomeTests", { tests }), await call("RunAllTests")]) {
      expectBuildError(result, "WeatherTests/Broken.swift:1: error: Cannot find");
      expect(textOf(result)).not.toContain("2 is not equal to 3");
    }
  });

  it("does not take an older failed build for this run's", async () => {
    const { call, project } = await serve();
    project.breakCode();
    await call("BuildProject");
    project.fixCode();
    expectPasses(await call("RunAllTests"));
  });

  it("does not take a test's failure for a build error", async () => {
    const { call, project } = await serve({ navigator: "with-test-failures" });
    project.addTests({ passing: 1, failing: 1 });
    expect((await call("RunAllTests")).structuredContent.counts.failed).toBe(1);

    const tests = [{ targetName: "WeatherTests", testIdentifier: "WeatherTests/test_passing1()" }];
    expectPasses(await call("RunSomeTests", { tests }));
  });

  it("gives the build's errors when no test has run before", async () => {
    const { call, project } = await serve();
    project.breakCode({ errors: 500, message: "No such module" });
    project.write("Weather/Zoo.swift", '#error("The only other")\n');
    const result = await call("RunAllTests");

    expectBuildError(result, "Zoo.swift:1: error: The only other");
    expect(textOf(result)).toMatch(/with 501 errors.*The whole result is in/s);
    expect(textOf(result).length).toBeLessThanOrEqual(16_000);
  });
});

it.each(["26.6", "27.0"])("makes no further request on %s", async (profile) => {
  const { call, simulator } = await serveProject({ profile });
  expectPasses(await call("RunAllTests"));
  expect(toolsCalled(simulator)).toEqual(["RunAllTests"]);
});

it("believes the navigator when the compiler cannot be asked", async () => {
  const options = { profile: "26.3", testBuilds: "unlogged", refreshFailures: 100 };
  const { call, project } = await serveProject(options);
  await call("RunAllTests");
  project.breakCode({ target: "WeatherTests" });
  expectBuildError(await call("RunAllTests"), "WeatherTests/Broken.swift:1: error");
});

it("lets no other agent's build in between its steps", async () => {
  const { a, b, simulator, time } = await serveSharedWorktree({ profile: "26.3" });
  const tests = a.start("RunAllTests");
  await time.until(() => simulator.running("BuildProject").length > 0);
  await time.finish(Promise.all([tests.outcome, b.start("BuildProject").outcome]));
  expect(toolsCalled(simulator)).toEqual([
    "BuildProject",
    "RunAllTests",
    "GetBuildLog",
    "BuildProject",
  ]);
});

it("keeps the turn until its build ends, and runs no test, after a cancellation", async () => {
  const { a, b, simulator, time } = await serveSharedWorktree({ profile: "26.3" });
  simulator.holdBuilds();
  const tests = a.start("RunAllTests");
  await time.until(() => simulator.running("BuildProject").length > 0);
  tests.cancel();
  const build = b.start("BuildProject");
  await time.advance(60 * seconds);
  expect(simulator.calls("BuildProject")).toHaveLength(1);

  simulator.releaseBuilds();
  expect((await time.finish(build.outcome)).structuredContent.errors).toEqual([]);
  expect(simulator.calls("RunAllTests")).toEqual([]);
});

describe("when a step gives no answer", () => {
  const answer = (content: object) => () => content;
  const notSent = () => "The workspace is closed.";
  const healthy = {
    BuildProject: answer({ buildResult: "The project built successfully.", errors: [] }),
    RunAllTests: answer({ counts: { passed: 2 } }),
    GetBuildLog: answer({ buildResult: "The build succeeded" }),
    XcodeListNavigatorIssues: answer({ issues: [] }),
  };

  async function runWith(changes: object) {
    const { agent } = await serveScriptedXcode({ ...healthy, ...changes });
    return agent.call("RunAllTests", { tabIdentifier: "windowtab1" });
  }

  it.each([
    ["the workspace closes", { GetBuildLog: notSent, XcodeListNavigatorIssues: notSent }],
    [
      "the first build is refused, so that the log is an old one",
      {
        BuildProject: () => "The scheme cannot be built.",
        GetBuildLog: answer({ buildResult: "The build failed" }),
      },
    ],
    ["a reply is lost", { XcodeListNavigatorIssues: () => undefined }],
  ])("gives the results as unconfirmed if %s", async (_title, changes) => {
    expectPasses(await runWith({}));
    expect((await runWith(changes)).structuredContent).toEqual({
      counts: { passed: 2 },
      note: expect.stringContaining("could not confirm"),
    });
  });

  it.each([
    ["the linker's", { message: "Undefined symbol: _cart" }],
    [
      "one in a file that is not named like a test",
      { message: "No 'cart'", path: "/A/Mocks.swift" },
    ],
  ])("takes an error in the navigator, such as %s, for a failed build", async (_title, issue) => {
    const navigator = (vitality: string, content = issue.message) => ({
      XcodeListNavigatorIssues: answer({ issues: [{ ...issue, vitality }] }),
      XcodeGlob: answer({ matches: ["A/Mocks.swift"] }),
      XcodeRefreshCodeIssuesInFile: answer({ content }),
    });
    expectBuildError(await runWith(navigator("fresh")), `error: ${issue.message}`);
    expectPasses(await runWith(navigator("stale")));
    if (issue.path) expectPasses(await runWith(navigator("fresh", "")));
  });

  it("goes by the first build if the log cannot be read", async () => {
    const errors = [{ classification: "error", message: "No such module" }];
    const BuildProject = answer({ buildResult: "The build failed; see the list.", errors });
    expectBuildError(
      await runWith({ BuildProject, GetBuildLog: notSent }),
      "error: No such module",
    );
    // The log is of the run's own build here, which needs less than the first one did.
    expectPasses(await runWith({ BuildProject }));
  });
});
