/** Agents in worktrees, subagents and scripts: where their calls go, and what the workspace starts from. */
import * as Effect from "effect/Effect";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { minutes, seconds } from "../stdio/support/time.ts";
import { textOf } from "../support/clients.ts";
import {
  addWorktree,
  project,
  repository,
  swiftPackage,
  under,
  writeAll,
} from "../support/layout.ts";
import { originOf, scratchFolder } from "../support/simulator.ts";
import { serveSharedWorktree, serveWorktrees, toolLists } from "./worktrees.ts";

const write = { filePath: "Shop/Note.swift", content: "// mine" };
const builtWith = async (agent) => originOf(await agent.call("BuildProject"));

/** The user has the repository's own checkout open, and nothing else. */
async function serveRepository(list?: string) {
  const served = await serveWorktrees({}, { windows: [], list });
  const main = served.simulator.addProject("shop");
  served.xcode.openWindow(main.path);
  const worktree = (folder: string, lockReason?: string, options = {}) =>
    served.simulator.addProject(addWorktree(main.folder, join(main.folder, folder), lockReason), {
      git: "none",
      ...options,
    });
  return { ...served, main, worktree, parent: await served.agentIn(main.folder) };
}

describe("while a subagent's worktree is locked", () => {
  it("its process has to name the workspace of a write or a build, and no other does", async () => {
    const { simulator, agentIn, main, worktree, parent } = await serveRepository();
    const own = worktree(
      ".claude/worktrees/a1",
      `claude agent a1 (pid ${parent.process.pid} start 5)`,
    );
    for (const call of [
      ["XcodeWrite", write],
      ["BuildProject"],
      ["BuildProject", { tabIdentifier: "." }],
    ]) {
      expect(textOf(await parent.call(...call))).toContain(`\n* ${main.path}\n* ${own.path}`);
    }
    expect([...simulator.calls("XcodeWrite"), ...simulator.calls("BuildProject")]).toEqual([]);
    expect((await parent.call("XcodeGlob")).isError).toBeUndefined();

    await parent.call("XcodeWrite", { ...write, tabIdentifier: own.path });
    await (await agentIn(main.folder)).call("XcodeWrite", { ...write, content: "// other" });
    expect([own.read(write.filePath), main.read(write.filePath)]).toEqual(["// mine", "// other"]);
  });

  it("the same holds through stdio, whose process is a child of the one that locked it", async () => {
    const { agentIn, main, worktree } = await serveRepository();
    worktree(".claude/worktrees/a1", "claude agent a1 (pid 4242 start 5)");
    const agent = await agentIn(main.folder, "claude-code", { adapter: "a" });
    agent.process.ancestors = Effect.succeed([{ pid: 4242, id: "4242" }]);
    expect(textOf(await agent.call("XcodeWrite", write))).toMatch(/subagent/);
  });
});

it("a nested worktree that is idle, or was opened and has gone, hinders nobody", async () => {
  const { agentIn, worktree, parent } = await serveRepository();
  worktree(".claude/worktrees/idle");
  const removed = worktree(
    ".claude/worktrees/gone",
    `claude agent x (pid ${parent.process.pid} start 5)`,
  );
  await (await agentIn(removed.folder)).call("XcodeGlob");
  rmSync(removed.folder, { recursive: true });
  expect((await parent.call("XcodeWrite", write)).isError).toBeUndefined();
});

it("refuses an agent whose folder is unknown, though only one workspace is open", async () => {
  const { simulator, service, main, parent } = await serveRepository();
  parent.process.cwd = undefined;
  const declaring = { "x-codex-turn-metadata": { workspaces: { [main.folder]: {} } } };
  const refusals = [
    await parent.call("XcodeWrite", write),
    await parent.call("XcodeWrite", write, declaring),
    await service.curl(undefined, "XcodeWrite", write),
  ];
  for (const refusal of refusals) expect(textOf(refusal)).toMatch(/cannot tell which folder/);
  expect(simulator.calls("XcodeWrite")).toEqual([]);
});

it("takes Codex's own folder within the worktree that it declares, and no other", async () => {
  const { simulator, agentIn, main, worktree } = await serveRepository();
  const watch = simulator.addProject(join(main.folder, "apps/watch"), {
    git: "none",
    name: "Watch",
  });
  const declaring = { "x-codex-turn-metadata": { workspaces: { [main.folder]: {} } } };
  for (const [{ folder }, { path }] of [
    [watch, watch],
    [worktree("nested"), main],
  ]) {
    expect(
      originOf(await (await agentIn(folder)).call("BuildProject", {}, declaring)).workspace,
    ).toBe(path);
  }
});

describe.each(toolLists)("with the %s's tools, what the service opens", (list) => {
  it("starts from the user's scheme and destination, not from an agent's", async () => {
    const { xcode, agentIn, main, worktree, parent } = await serveRepository(list);
    xcode.select(main.path, { scheme: "Widget", destination: "iPad Air 13-inch" });
    await parent.call("XcodeSwitchScheme", { schemeName: "Watch" });
    const { folder, path } = worktree("../fix");
    expect(await builtWith(await agentIn(folder))).toMatchObject({
      workspace: path,
      scheme: "Widget",
      destination: "iPad Air 13-inch",
    });
  });

  it("starts from the project's file, where it has one", async () => {
    const { agentIn, worktree } = await serveRepository(list);
    const { folder } = worktree("../fix");
    writeAll(folder, { ".xcode-mcp-bridge.json": '{ "scheme": "Watch", "testPlan": "Smoke" }' });
    const [first, second] = [await agentIn(folder), await agentIn(folder)];
    await first.call("XcodeSwitchRunDestination", { displayTitle: "Apple Watch Ultra 3" });
    expect(originOf(await second.call("RunAllTests"))).toMatchObject({
      scheme: "Watch",
      destination: expect.stringMatching(/^fix: Apple Watch Series 11/),
      testPlan: "Smoke",
    });
  });

  it("goes when its folder does, unlike what the user opened", async () => {
    const { time, simulator, xcode, agentIn, main, worktree } = await serveRepository(list);
    const [ours, users] = [worktree("../ours"), worktree("../users")];
    xcode.openWindow(users.path);
    for (const { folder } of [ours, users]) await (await agentIn(folder)).call("XcodeGlob");
    for (const { folder } of [ours, users]) rmSync(folder, { recursive: true });
    await time.advance(10 * seconds);
    expect(
      simulator
        .workspaces()
        .map(({ path }) => path)
        .sort(),
    ).toEqual([main.path, users.path]);
  });
});

it("asks once to close a window, and lists it while macOS refuses", async () => {
  const { time, settings, programsRun, service, xcode, agentIn, worktree } =
    await serveRepository("window");
  settings.allowsAutomation = false;
  const { folder, path } = worktree("../fix");
  await (await agentIn(folder)).call("XcodeGlob");
  rmSync(folder, { recursive: true });
  await time.advance(1 * minutes);
  expect(programsRun.filter((program) => program === "osascript")).toHaveLength(1);
  expect(service.status().leftOpen).toEqual([path]);
  xcode.closeWindow(path);
  await time.advance(1 * minutes);
  expect(service.status().leftOpen).toBeUndefined();
});

it("opens a worktree in the Xcode that has the user's checkout", async () => {
  const { time, simulator, install, open, xcode, agentIn, worktree } =
    await serveRepository("window");
  open(install("Xcode-beta", { profile: "27.2" }), 10 * minutes, []);
  await time.advance(10 * seconds);
  const { folder, path } = worktree("../fix");
  expect((await builtWith(await agentIn(folder))).workspace).toBe(path);
  expect(simulator.workspaces().map(({ xcodePid }) => xcodePid)).toEqual([xcode.pid, xcode.pid]);
});

describe("a command's switch", () => {
  async function serveScripts() {
    const served = await serveSharedWorktree();
    const run = (script: string[], tool: string, args = {}) =>
      served.service.curl(served.folder, tool, args, [...script, "terminal"]);
    return {
      ...served,
      switchIn: (script, schemeName) => run(script, "XcodeSwitchScheme", { schemeName }),
      builtIn: async (script) => originOf(await run(script, "BuildProject")).scheme,
    };
  }

  it("holds for its script, also from a subshell, and for any other command until the next", async () => {
    const { time, switchIn, builtIn } = await serveScripts();
    await switchIn(["subshell", "one"], "Watch");
    await switchIn(["two"], "Widget");
    await time.advance(20 * minutes);
    expect([await builtIn(["one"]), await builtIn(["two"]), await builtIn(["three"])]).toEqual([
      "Watch",
      "Widget",
      "Widget",
    ]);
  });

  it("gives way to what the user then picks in Xcode", async () => {
    const { xcode, login, switchIn, builtIn } = await serveScripts();
    await switchIn(["one"], "Watch");
    xcode.select(login.path, { scheme: "Widget" });
    expect(await builtIn(["one"])).toBe("Widget");
  });

  it.each([
    ["XcodeSwitchScheme", { schemeName: "Watch" }],
    ["XcodeSwitchTestPlan", { testPlanName: "Smoke" }],
  ])("with %s is refused when its process is unknown", async (tool, args) => {
    const { simulator, service, login } = await serveScripts();
    const refusal = await service.curl(undefined, tool, { ...args, tabIdentifier: login.path });
    expect(textOf(refusal)).toMatch(/not sent.*which process/);
    expect(simulator.calls(tool)).toEqual([]);
  });
});

describe("the user's checkout", () => {
  it.each([
    [
      "a folder of clones",
      ".",
      {
        ...under("ios", { ...repository, ...project("App.xcodeproj") }),
        ...under("api", repository),
      },
    ],
    ["src/ of an app without git", "src", { ...project("ios/App.xcodeproj"), "src/App.tsx": "" }],
  ])("is not written from %s", async (_, folder, files) => {
    const { agentIn, main } = await serveRepository();
    const agent = await agentIn(join(writeAll(scratchFolder(), files), folder));
    await agent.call("XcodeWrite", write);
    expect(existsSync(join(main.folder, write.filePath))).toBe(false);
  });

  it("is not written for a removed worktree with a dot in its name", async () => {
    const { agentIn, main, worktree } = await serveRepository();
    worktree(".worktrees/other");
    const { folder } = worktree(".worktrees/release-2.x");
    const agent = await agentIn(folder);
    rmSync(folder, { recursive: true });
    await agent.call("XcodeWrite", { ...write, tabIdentifier: folder });
    expect(existsSync(join(main.folder, write.filePath))).toBe(false);
  });
});

describe("the first selection", () => {
  it("of a worktree that the agent opens with XcodeOpenWorkspace is the user's", async () => {
    const { xcode, agentIn, main, worktree } = await serveRepository("server");
    xcode.select(main.path, { scheme: "Widget" });
    const { folder, path } = worktree("../fix");
    writeAll(folder, { ".xcode-mcp-bridge.json": '{"scheme":"Widget"}' });
    const agent = await agentIn(folder);
    await agent.call("XcodeOpenWorkspace", { path });
    expect(originOf(await agent.call("BuildProject")).scheme).toBe("Widget");
  });

  it("passes over a scheme that the worktree lacks", async () => {
    const { xcode, agentIn, main, worktree } = await serveRepository();
    xcode.select(main.path, { scheme: "Widget" });
    const { folder } = worktree("../fix", undefined, {
      schemes: [{ name: "Shop", platform: "iOS", testPlans: [] }],
    });
    expect((await builtWith(await agentIn(folder))).scheme).toBe("Shop");
  });

  it("passes over the file's scheme in a package that lacks it", async () => {
    const { agentIn, main } = await serveRepository();
    writeAll(main.folder, {
      ".xcode-mcp-bridge.json": '{"scheme":"Shop"}',
      ...swiftPackage("Server"),
    });
    const folder = join(main.folder, "Server");
    expect((await builtWith(await agentIn(folder))).workspace).toBe(folder);
  });
});
