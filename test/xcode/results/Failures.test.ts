import { expect, it } from "vitest";
import { serveProject } from "./support.ts";

const outcomes = (service) =>
  service.status().recent.map(({ name, outcome }) => `${name} ${outcome}`);

it("counts a failed build as a failure, and leaves its result an ordinary one", async () => {
  const { call, project, service, time } = await serveProject();
  await call("BuildProject");
  expect(time.log()).not.toContain("failed");

  project.breakCode({ message: "a private message" });
  expect((await call("BuildProject")).isError).toBeUndefined();
  await call("GetBuildLog");

  expect(outcomes(service)).toEqual(["BuildProject ok", "BuildProject failed", "GetBuildLog ok"]);
  expect(time.log()).toMatch(/^agent.*'s BuildProject failed: the build failed\.$/m);
  expect(time.log()).not.toContain("private");
});

it("counts failed tests as a failure, and disabled ones beside passes as none", async () => {
  const { call, project, service, time } = await serveProject();
  project.addTests({ disabled: 2 });
  await call("RunAllTests");
  project.addTests({ failing: 1 });
  await call("RunAllTests");

  expect(outcomes(service)).toEqual(["RunAllTests ok", "RunAllTests failed"]);
  expect(time.log()).toContain("RunAllTests failed: tests failed.");
});

it("logs a tool's error without its arguments or its text", async () => {
  const { call, time } = await serveProject();
  await call("XcodeRead", { filePath: "Private.swift" });
  expect(time.log()).toContain("XcodeRead failed: the tool gave an error.");
  expect(time.log()).not.toContain("Private");
});

it("adds to a test that crashed the reason and the first frames", async () => {
  const { call, project, programsRun } = await serveProject({ profile: "27.0" });
  project.addTests({ failing: 1 });
  await call("RunAllTests");
  const before = programsRun.filter((name) => name === "xcrun").length;
  await call("RunAllTests");
  expect(programsRun.filter((name) => name === "xcrun")).toHaveLength(before);

  const crash = (name: string) => `func test${name}() { preconditionFailure("No ${name}") }\n`;
  project.write("WeatherTests/Crash.swift", crash("Cart") + crash("Store"));
  const { results, counts } = (await call("RunAllTests")).structuredContent;
  expect(counts.failed).toBe(3);
  expect(results[1].errorMessages).toEqual([
    "Test crashed with signal trap",
    "EXC_BREAKPOINT SIGTRAP\nFatal error: No Store\n  at _assertionFailure\n  at testStore() (Crash.swift:2)",
  ]);
});

it("leaves a crash as Xcode gave it when the bundle cannot be read", async () => {
  const { call, project } = await serveProject({ profile: "27.0", resultBundle: "unreadable" });
  project.write("WeatherTests/Crash.swift", 'func testCart() { preconditionFailure("No cart") }');
  const [crashed] = (await call("RunAllTests")).structuredContent.results;
  expect(crashed.errorMessages).toEqual(["Test crashed with signal trap"]);
});
