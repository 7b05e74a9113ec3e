/** What public reports say that a real Mac does, and a user could meet on the first day. */
import { dirname } from "node:path";
import { describe, expect, it } from "vitest";
import { minutes, seconds } from "../stdio/support/time.ts";
import { textOf } from "../support/clients.ts";
import { originOf } from "../support/simulator.ts";
import { makeMac } from "./mac.ts";
import { folderOf, serveSharedWorktree, serveWorktrees, toolLists } from "./worktrees.ts";

describe("a request that waits in Xcode's menu", () => {
  async function withPendingFolder() {
    const served = await serveWorktrees(
      { serverAsks: "menu" },
      { list: "server", windows: ["login"] },
    );
    const agent = await served.agentIn(folderOf(served.cart));
    return { ...served, agent, refusal: await agent.call("XcodeGlob") };
  }

  it("is a state with its fix, while other projects work, until the call gets through", async () => {
    const { simulator, service, login, cart, agentIn, agent, refusal } = await withPendingFolder();
    expect(textOf(refusal)).toMatch(/menu bar.*allow-folder/);
    expect((await (await agentIn(folderOf(login))).call("XcodeGlob")).isError).toBeUndefined();
    expect((await service.health()).name).toBe("waiting-for-approval");
    expect(service.explanation()).toMatch(/menu bar.*allow-folder/);

    simulator.allowFolder(dirname(folderOf(cart)));
    expect((await agent.call("XcodeGlob")).isError).toBeUndefined();
    expect((await service.health()).name).toBe("ready");
  });

  it("stops being one when nobody asks again", async () => {
    const { time, service } = await withPendingFolder();
    await time.advance(6 * minutes);
    expect((await service.health()).name).toBe("ready");
  });
});

describe("a child that lists its tools and answers no call", () => {
  async function withHungChild(list: string) {
    const served = await serveSharedWorktree({}, { list, policy: { callTimeoutSeconds: 5 } });
    await served.a.call("XcodeGlob");
    const { stdout } = served.bridges[0].child;
    const write = stdout.write.bind(stdout);
    stdout.write = (line) => !String(line).includes('"tools":[') || write(line);
    for (const _ of [1, 2, 3]) await served.a.call("DocumentationSearch", { query: "List" });
    return { ...served, recover: () => (stdout.write = write) };
  }

  it("is unresponsive, and is kept while a new one would cost a dialog", async () => {
    const { time, service, bridges, recover } = await withHungChild("window");
    expect((await service.health()).name).toBe("unresponsive");
    expect(service.explanation()).toMatch(/answers no call.*reconnect/);
    await time.advance(5 * minutes);
    expect(bridges).toHaveLength(1);

    recover();
    await time.advance(2 * seconds);
    expect((await service.health()).name).toBe("ready");
  });

  it("is replaced on the headless server", async () => {
    const { time, simulator, service, bridges, a } = await withHungChild("server");
    expect(service.state()).toBe("unresponsive");
    await time.advance(1 * minutes);
    expect((await a.call("XcodeGlob")).isError).toBeUndefined();
    expect([service.state(), bridges.length, simulator.dialogs()]).toEqual(["ready", 2, []]);
  });

  it("is replaced only once when the server itself is stuck", async () => {
    const { time, service, bridges, settings } = await withHungChild("server");
    settings.unpinned = { hangs: true };
    await time.advance(10 * minutes);
    expect(bridges).toHaveLength(2);
    expect(service.explanation()).toMatch(/answers no call.*mcp-server stop/);
  });

  it.each(toolLists)("is not an Xcode that is silent during a build (%s)", async (list) => {
    const options = { calls: "serial", buildMs: 5 * minutes };
    const { time, service, bridges, a, b } = await serveSharedWorktree(options, { list });
    const build = a.start("BuildProject");
    for (const _ of [1, 2, 3, 4]) {
      await time.advance(5 * seconds);
      const read = b.start("DocumentationSearch", { query: "List" });
      await time.advance(1 * minutes);
      read.cancel();
      expect((await service.health()).name).toBe("ready");
    }
    expect((await time.finish(build.outcome)).isError).toBeUndefined();
    expect(bridges).toHaveLength(1);
  });
});

describe("when `mcp-server status` stalls", () => {
  async function withStalls(stalls: number) {
    const mac = await makeMac({ profile: "27.0" });
    const app = mac.install("Xcode");
    mac.enableServer(app);
    mac.settings.stalls = stalls;
    return { ...mac, app };
  }

  it("once, a call waits for the next answer, and is never told that Xcode is not running", async () => {
    const { time, serve } = await withStalls(1);
    const service = await serve();
    await time.advance(11 * seconds);
    expect(service.explanation()).toMatch(/status` does not answer/);
    expect((await (await service.connect()).call("XcodeListWorkspaces")).isError).toBeUndefined();
    expect(time.now()).toBeLessThan(20 * seconds);
  });

  it("for good, a server that is running is tried all the same", async () => {
    const { time, app, serve, startServer } = await withStalls(Infinity);
    startServer(app);
    const service = await serve();
    await time.advance(11 * seconds);
    expect(service.state()).toBe("ready");
  });
});

describe.each([
  ["27.0", "window"],
  ["27.0", "server"],
  ["27.2", "server"],
])("a preview on %s, with the %s's tools", (profile, list) => {
  async function previewAfterOpening(packagesMs: number) {
    const served = await serveSharedWorktree({ profile, packagesMs }, { list, windows: ["cart"] });
    return served.a.call("RenderPreview", { sourceFilePath: "Shop/ContentView.swift" });
  }

  it("waits for the packages of a project that was just opened", async () => {
    const { content } = await previewAfterOpening(40 * seconds);
    expect(content.map(({ type }) => type)).toEqual(["text", "image"]);
  });

  it("ends with Xcode's words if they never load", async () => {
    expect(textOf(await previewAfterOpening(Infinity))).toMatch(/Waiting for packages/);
  });
});

it("counts a preview that 27.2 renders on another destination as a success", async () => {
  const { service, a } = await serveSharedWorktree({ profile: "27.2" });
  const { structuredContent } = await a.call("RenderPreview", {
    sourceFilePath: "Shop/ContentView.swift",
    preferredRenderDestination: "iPhone 4",
  });
  expect(structuredContent.errors).toHaveLength(1);
  expect(service.status().recent).toMatchObject([{ outcome: "ok" }]);
});

describe.each(toolLists)("crash and performance reports, with the %s's tools", (list) => {
  const args = { signature_name: "a", diagnostic_type: "hangs", app_version: "1" };
  const appOf = async (agent, tool: string) => {
    const { inputSchema } = (await agent.listTools()).find(({ name }) => name === tool);
    const needed = inputSchema.required.map((name) => [name, args[name]]);
    return (await agent.call(tool, Object.fromEntries(needed))).structuredContent.bundleId;
  };

  it.each([
    "GetTopCrashIssues",
    "GetCrashIssueLogs",
    "GetTopFieldPerformanceIssues",
    "GetFieldPerformanceIssueLogs",
  ])("%s is of the app of the agent's own scheme", async (tool) => {
    const { a, b } = await serveSharedWorktree({}, { list });
    await a.call("XcodeSwitchScheme", { schemeName: "Watch" });
    expect(await appOf(b, tool)).toBe("com.example.Shop");
    expect(await appOf(a, tool)).toBe("com.example.Watch");
  });

  it("wait for no build when they name their app, or nobody has switched", async () => {
    const { time, a, b } = await serveSharedWorktree({}, { list });
    const during = async (args) => {
      const build = a.start("BuildProject");
      await time.advance(1 * seconds);
      const { took } = await time.timed(b.start("GetTopCrashIssues", args).outcome);
      await time.finish(build.outcome);
      return took;
    };
    expect(await during({})).toBe(0);
    await a.call("XcodeSwitchScheme", { schemeName: "Watch" });
    expect(await during({ bundle_id: "com.example.Shop", platform: "iOS" })).toBe(0);
  });
});

describe("at rest", () => {
  async function expectFourProgramsAMinuteAtMost({ time, programsRun }) {
    for (let minute = 0; minute < 10; minute++) {
      const before = programsRun.length;
      await time.advance(1 * minutes);
      expect(programsRun.length - before).toBeLessThanOrEqual(4);
    }
  }

  it.each(toolLists)("few programs are run, with the %s's tools", async (list) => {
    await expectFourProgramsAMinuteAtMost(await serveWorktrees({}, { list }));
  });

  it("few are run with Xcode closed", async () => {
    const mac = await makeMac({ profile: "27.0" });
    mac.enableServer(mac.install("Xcode"));
    mac.settings.headless = false;
    await mac.serve();
    await mac.time.advance(1 * minutes);
    await expectFourProgramsAMinuteAtMost(mac);
  });

  it("a project in an Xcode that was launched since the last look is opened in no other", async () => {
    const mac = await serveWorktrees({ profile: "26.6" }, { windows: ["login"] });
    await mac.time.advance(65 * seconds);
    mac.open(mac.install("Xcode-beta"), 0, [mac.cart.path]);
    const result = await (await mac.agentIn(folderOf(mac.cart))).call("BuildProject");
    expect(originOf(result).workspace).toBe(mac.cart.path);
    expect(mac.simulator.events("open")).toEqual([]);
  });
});
