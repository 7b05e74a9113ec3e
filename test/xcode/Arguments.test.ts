import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { seconds } from "../stdio/support/time.ts";
import { textOf } from "../support/clients.ts";
import { fitting } from "../support/fitting.ts";
import { makeRandom } from "../support/random.mjs";
import { originOf } from "../support/simulator.ts";
import { serveProject } from "./results/support.ts";
import { serveScriptedXcode, windows } from "./scripted.ts";
import { folderOf, serveSharedWorktree, serveWorktrees } from "./worktrees.ts";

const file = { filePath: "Weather/App.swift" };
const setting = { targetName: "Weather", buildSettingName: "OTHER_LDFLAGS" };

/** `sent` gives the arguments that reached Xcode, without the workspace's. */
async function serve(profile = "27.0") {
  const served = await serveProject({ profile });
  async function sent(tool: string, args: object) {
    const before = served.simulator.calls(tool).length;
    await served.call(tool, args);
    const reached = served.simulator.calls(tool)[before]?.arguments;
    return reached && { ...reached, tabIdentifier: undefined };
  }
  return { ...served, sent };
}

it.each([
  [
    "BuildProject",
    { configuration: "Release" },
    /"configuration".* It takes .*buildForTesting.*scheme, destination\./,
  ],
  [
    "XcodeUpdate",
    { ...file, oldString: "a", newString: "b", replace_all: true },
    /mean replaceAll\?/,
  ],
  ["XcodeRead", { ...file, limt: 5 }, /Did you mean limit\? It takes filePath, limit, offset/],
  ["XcodeRead", { ...file, scheme: "Watch" }, /no argument "scheme"/],
  ["XcodeRead", { file_path: "A.swift" }, /mean filePath\?.* XcodeRead needs filePath\./],
  ["XcodeRead", { ...file, limit: "2.5" }, /limit takes a whole number/],
  ["XcodeWrite", { ...file, content: { a: 1 } }, /content takes text/],
  ["GetBuildLog", { severity: "all" }, /one of remark, warning, error/],
  ["RunSomeTests", { tests: ["A/b()"] }, /tests\[0\] takes a JSON object/],
  ["RunSomeTests", { tests: [{ identifier: "A/b()" }] }, /tests\[0\] needs targetName/],
  ["RunSomeTests", { tests: [{ targetName: "A", testIdentifier: "B", times: 3 }] }, /"times"/],
  ["UpdateTargetBuildSetting", { ...setting, buildSettingValue: null }, /Value takes text/],
  ["BuildProject", { workspacePath: "/Other.xcodeproj" }, /names two workspaces/],
])("refuses %s with %j, unsent", async (tool, args, words) => {
  const { call, simulator } = await serve();
  const result = await call(tool, args);
  expect(result.isError).toBe(true);
  expect(textOf(result)).toMatch(/^The call was not sent\./);
  expect(textOf(result)).toMatch(words);
  expect(simulator.calls(tool)).toEqual([]);
});

it("gives a value its schema's type, and drops what stands for none", async () => {
  const { sent } = await serve();
  const test = { targetName: "WeatherTests", testIdentifier: "WeatherTests" };
  const emptied = { ...setting, buildSettingValue: "" };
  for (const [tool, given, expected] of [
    ["RunSomeTests", { tests: JSON.stringify([test]) }, { tests: [test] }],
    ["RunSomeTests", { tests: [JSON.stringify(test)] }, { tests: [test] }],
    ["XcodeRead", { ...file, limit: "20", offset: null }, { ...file, limit: 20 }],
    ["XcodeRead", { ...file, limit: "" }, file],
    ["BuildProject", { buildForTesting: "true", scheme: "" }, { buildForTesting: true }],
    ["GetBuildLog", { severity: "", glob: "", pattern: null }, {}],
    ["XcodeGrep", { pattern: "[1]", glob: "null" }, { pattern: "[1]", glob: "null" }],
    ["XcodeWrite", { ...file, content: "" }, { ...file, content: "" }],
    ["UpdateTargetBuildSetting", { ...emptied, projectPath: "", appendValue: null }, emptied],
  ]) {
    expect(await sent(tool, given), JSON.stringify(given)).toEqual(expected);
  }
});

it.each(["26.3", "27.0"])("runs a test as a result or the list of %s gave it", async (profile) => {
  const { call, project } = await serve(profile);
  project.addTests({ failing: 1 });
  const [failed] = (await call("RunAllTests")).structuredContent.results;
  const listed = (await call("GetTestList")).structuredContent.tests.at(-1);
  const { counts } = (await call("RunSomeTests", { tests: [failed, listed] })).structuredContent;
  expect(counts).toMatchObject({ total: 2, failed: 1, passed: 1 });
});

it.each(["workspacePath", "projectPath"])("takes %s for the workspace", async (name) => {
  const { login, cart, agentIn } = await serveWorktrees();
  const agent = await agentIn(folderOf(login));
  expect(originOf(await agent.call("BuildProject", { [name]: cart.path })).workspace).toBe(
    cart.path,
  );
});

it.each(["26.5", "27.2"])("passes on any call that fits its schema on %s", async (profile) => {
  const { agent, sent } = await serve(profile);
  const tools = await agent.listTools();
  const others = tools.filter(
    ({ name }) => !/List(Windows|Workspaces|Run|Schemes|TestP)|^Device|Console/.test(name),
  );
  for (const [seed, { name, inputSchema }] of [...others, ...others].entries()) {
    const args = fitting(inputSchema, makeRandom(seed + 1));
    expect(await sent(name, args), `${name}, seed ${seed + 1}`).toEqual(args);
  }
});

describe("a scheme or destination in a call", () => {
  it("holds for that call alone", async () => {
    const { a, b, simulator, time, login } = await serveSharedWorktree();
    const shown = () => simulator.workspaces().find(({ path }) => path === login.path);
    const users = shown();
    await a.call("XcodeSwitchScheme", { schemeName: "Widget" });

    const watch = await a.call("RunAllTests", { scheme: "Watch" });
    expect(originOf(watch).scheme).toBe("Watch");
    expect(watch.structuredContent.activeSchemeName).toBe("Watch");
    expect(originOf(await a.call("BuildProject", { destination: "iPhone Air" }))).toMatchObject({
      scheme: "Widget",
      destination: "iPhone Air",
    });
    const { scheme, destination } = users;
    expect(originOf(await a.call("BuildProject"))).toMatchObject({ scheme: "Widget", destination });
    await b.call("BuildProject", { scheme: "Mac" });
    await time.advance(10 * seconds);
    expect(shown()).toEqual(users);
    expect(originOf(await b.call("BuildProject"))).toMatchObject({ scheme, destination });
  });

  it.each([
    ["27.0", { scheme: "Gone" }, /the scheme 'Gone'/],
    ["27.0", { scheme: "Watch", destination: "iPhone Air" }, /the destination 'iPhone Air'/],
    ["26.6", { scheme: "Watch" }, /cannot switch/],
  ])("is refused on %s for %j", async (profile, args, words) => {
    const { call, simulator } = await serve(profile);
    expect(textOf(await call("BuildProject", args))).toMatch(words);
    expect(simulator.calls("BuildProject")).toEqual([]);
  });
});

describe("a path on disk", () => {
  it("reaches the file that a build's error names, and a new one beside it", async () => {
    const { call, project, sent } = await serve();
    project.breakCode();
    const [{ filePath }] = (await call("BuildProject")).structuredContent.errors;
    expect(textOf(await call("XcodeRead", { filePath }))).toContain("Cannot find");

    await call("XcodeWrite", {
      filePath: join(project.folder, "Weather/New/A.swift"),
      content: "a",
    });
    expect(project.read("Weather/New/A.swift")).toBe("a");
    symlinkSync(project.folder, `${project.folder}-link`);
    const linked = { filePath: `${project.folder}-link/Weather/App.swift` };
    expect(await sent("XcodeRead", linked)).toEqual(file);
    expect(await sent("XcodeLS", { path: project.folder })).toEqual({ path: "" });
    expect(await sent("XcodeLS", { path: "/" })).toEqual({ path: "/" });
  });

  it("never reaches a namesake in another project or a nested worktree", async () => {
    const { call, project, simulator } = await serve();
    const other = simulator.addProject("other");
    project.write("nested/.git", "gitdir: elsewhere");
    project.write("nested/Weather/App.swift", "");
    for (const folder of [other.folder, join(project.folder, "nested"), "/no/such", "~"]) {
      for (const name of ["Weather/App.swift", "Weather/New.swift"]) {
        const result = await call("XcodeWrite", { filePath: join(folder, name), content: "x" });
        expect(textOf(result)).toMatch(/^The call was not sent.*another project or worktree/);
      }
    }
    expect(simulator.calls("XcodeWrite")).toEqual([]);
    expect(existsSync(join(project.folder, "Weather/New.swift"))).toBe(false);
  });

  it("follows a navigator that starts with the project's name, and offers one that differs", async () => {
    const { project } = await serve();
    const matches = ["Weather/Weather/App.swift", "Weather/Views/ContentView.swift"];
    const { agent } = await serveScriptedXcode({
      XcodeListWindows: () => windows({ windowtab1: project.path }),
      XcodeGlob: () => ({ matches }),
      XcodeRead: ({ filePath }) => ({ filePath }),
    });
    const read = (name: string) =>
      agent.call("XcodeRead", {
        tabIdentifier: "windowtab1",
        filePath: join(project.folder, name),
      });
    expect((await read("Weather/App.swift")).structuredContent.filePath).toBe(matches[0]);
    expect(textOf(await read("Weather/ContentView.swift"))).toMatch(
      /not sent.*\n\* Weather\/Views\//,
    );
  });
});
