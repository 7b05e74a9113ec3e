/** What becomes of a workspace's turn and selection when Xcode, mcpbridge or the disk fails. */
import { readdirSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { minutes, seconds } from "../stdio/support/time.ts";
import { textOf } from "../support/clients.ts";
import { originOf } from "../support/simulator.ts";
import { makeMac } from "./mac.ts";
import { folderOf, serveSharedWorktree, serveWorktrees } from "./worktrees.ts";

const users = { scheme: "Shop", destination: "iPhone 17 Pro" };
const switchToWatch = (agent) => agent.call("XcodeSwitchScheme", { schemeName: "Watch" });
const builtWith = async (agent) => originOf(await agent.call("BuildProject"));
const windowOf = ({ simulator, login }) =>
  simulator.workspaces().find(({ path }) => path === login.path);

/** The child carries out the next call of this tool, and its reply never arrives. */
function loseNextReply({ bridges }, tool: string) {
  const { stdin, stdout } = bridges.at(-1).child;
  const write = stdout.write.bind(stdout);
  let lostId;
  stdin.prependListener("data", (lines) => {
    const requests = String(lines)
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    lostId ??= requests.find(({ params }) => params?.name === tool)?.id;
  });
  stdout.write = (line) => (lostId && JSON.parse(line).id === lostId) || write(line);
}

describe("a request of the service's own that gets no answer", () => {
  it("to open one project does not hold up the session's build of another", async () => {
    const served = await serveWorktrees({}, { windows: ["login"], list: "server" });
    const agent = await served.agentIn(folderOf(served.cart));
    loseNextReply(served, "XcodeOpenWorkspace");
    agent.start("BuildProject");
    const other = agent.start("BuildProject", { workspaceIdentifier: served.login.path });

    const { value, took } = await served.time.timed(other.outcome);
    expect(originOf(value).workspace).toBe(served.login.path);
    expect(took).toBeLessThan(11 * seconds);
  });

  it("to read the scheme ends with the call that it is for", async () => {
    const served = await serveSharedWorktree();
    loseNextReply(served, "XcodeListRunDestinations");
    const { cancel } = served.a.start("BuildProject");
    await served.time.advance(1 * seconds);
    cancel();
    expect((await served.time.timed(served.b.start("BuildProject").outcome)).took).toBe(
      10 * seconds,
    );
  });

  it.each(["XcodeListRunDestinations", "XcodeListSchemes", "XcodeSwitchScheme"])(
    "such as %s fails the call in time, and frees the turn",
    async (tool) => {
      const policy = { callTimeoutSeconds: 3 };
      const served = await serveSharedWorktree({ buildMs: 1 * seconds }, { policy });
      await switchToWatch(served.a);
      await served.time.advance(5 * seconds);
      loseNextReply(served, tool);

      const { value, took } = await served.time.timed(served.a.start("BuildProject").outcome);
      expect(textOf(value)).toMatch(new RegExp(`not sent.*${tool}.*no answer in 3 s`));
      expect(took).toBe(3 * seconds);
      expect(await builtWith(served.b)).toMatchObject(users);
    },
  );

  it.each([
    ["XcodeListRunDestinations", "window"],
    ["XcodeListWindows", "window"],
    ["XcodeListWorkspaces", "server"],
  ])("such as %s is asked again, long before the call would time out", async (tool, list) => {
    const served = await serveSharedWorktree({}, { list });
    loseNextReply(served, tool);
    const { value, took } = await served.time.timed(served.a.start("BuildProject").outcome);
    expect(originOf(value)).toMatchObject(users);
    expect(took).toBeLessThan(1 * minutes);
  });
});

describe.each(["BuildProject", "RunAllTests"])("while Xcode goes on with %s", (tool) => {
  async function duringIt() {
    const served = await serveSharedWorktree({ buildMs: 60 * seconds });
    served.a.start(tool);
    await served.time.advance(5 * seconds);
    return served;
  }

  function expectNothingSentIntoIt({ simulator }) {
    const [first] = simulator.calls(tool);
    const later = [...simulator.calls("XcodeSwitchScheme"), simulator.calls("BuildProject").at(-1)];
    for (const { at } of later) expect(at - first.at).toBeGreaterThanOrEqual(60 * seconds);
  }

  it("and mcpbridge dies, the next agent waits for its end", async () => {
    const served = await duringIt();
    served.bridges[0].child.kill("SIGKILL");
    const switching = served.b.start("XcodeSwitchScheme", { schemeName: "Watch" });
    await served.time.advance(20 * seconds);
    expect(switching.progress.at(-1).message).toContain(`Waiting for A (shop-login)'s ${tool}`);
    expect((await builtWith(served.b)).scheme).toBe("Watch");
    expectNothingSentIntoIt(served);
  });

  it("and the service is restarted, the next agent waits for its end", async () => {
    const served = await duringIt();
    await served.service.stop();
    const restarted = await served.serve({ home: served.service.home });
    const agent = await served.agentIn(served.folder, "B", {}, restarted);
    await switchToWatch(agent);
    await agent.call("BuildProject");
    expectNothingSentIntoIt(served);
  });
});

describe("when mcpbridge dies during a switch", () => {
  async function killDuringSwitch() {
    const served = await serveSharedWorktree();
    loseNextReply(served, "XcodeSwitchScheme");
    served.a.start("XcodeSwitchScheme", { schemeName: "Watch" });
    await served.time.advance(1 * seconds);
    served.bridges[0].child.kill("SIGKILL");
    return served;
  }

  it("what the user picks afterwards is the user's", async () => {
    const served = await killDuringSwitch();
    served.xcode.select(served.login.path, { scheme: "Widget" });
    expect((await builtWith(served.b)).scheme).toBe("Widget");
    await served.time.advance(10 * seconds);
    expect(windowOf(served).scheme).toBe("Widget");
  });

  it("the scheme that it switched to is not", async () => {
    const served = await killDuringSwitch();
    expect(windowOf(served).scheme).toBe("Watch");
    await served.time.advance(10 * seconds);
    expect(windowOf(served)).toMatchObject(users);
  });
});

describe("the user's window", () => {
  it("returns to their scheme, destination and plans soon after an agent's turn", async () => {
    const served = await serveSharedWorktree();
    const { time, xcode, login, a } = served;
    await a.call("XcodeSwitchTestPlan", { testPlanName: "Smoke" });
    await switchToWatch(a);
    await a.call("XcodeSwitchTestPlan", { testPlanName: "Smoke" });
    await a.call("RunAllTests");
    await a.client.close();
    await time.advance(3 * seconds);
    expect(windowOf(served)).toMatchObject({ ...users, testPlan: "Full" });
    xcode.select(login.path, { scheme: "Watch" });
    expect(windowOf(served).testPlan).toBe("Watch");
  });

  it("is not switched back between calls that wait, and costs nothing once it has been", async () => {
    const { time, simulator, a } = await serveSharedWorktree({}, { list: "window" });
    await switchToWatch(a);
    await time.finish(Promise.all([1, 2, 3].map(() => a.start("BuildProject").outcome)));
    expect(simulator.calls("XcodeSwitchScheme")).toHaveLength(1);
    await time.advance(3 * seconds);
    const callCount = simulator.calls().length;
    await time.advance(5 * minutes);
    expect(simulator.calls()).toHaveLength(callCount);
  });

  it("returns when the service stops right after a build", async () => {
    const served = await serveSharedWorktree();
    await switchToWatch(served.a);
    await served.service.stop();
    expect(windowOf(served)).toMatchObject(users);
  });

  it.each([
    [{ scheme: "Watch" }, { destination: "Apple Watch Ultra 3" }, users],
    [{ scheme: "Widget" }, { destination: "iPhone Air" }, { ...users, destination: "iPhone Air" }],
    [{ destination: "iPhone Air" }, { scheme: "Widget" }, { ...users, scheme: "Widget" }],
    [{ destination: "iPhone Air" }, { scheme: "Watch" }, { scheme: "Watch" }],
  ])("with an agent's %j, where they pick %j, becomes %j", async (agents, picked, expected) => {
    const served = await serveSharedWorktree();
    const { time, xcode, login, a, b } = served;
    if (agents.scheme) await a.call("XcodeSwitchScheme", { schemeName: agents.scheme });
    else await a.call("XcodeSwitchRunDestination", { displayTitle: agents.destination });
    a.start("BuildProject");
    await time.advance(5 * seconds);
    xcode.select(login.path, picked);

    await time.advance(10 * seconds);
    expect(windowOf(served)).toMatchObject(expected);
    expect(await builtWith(b)).toMatchObject(expected);
  });
});

describe("what is stored of a headless copy's selection", () => {
  async function withSwitchedCopy(before = (_service) => {}) {
    const served = await serveSharedWorktree({}, { windows: ["cart"], list: "server" });
    const agentAt = (service, name) =>
      served.agentIn(served.folder, name, { adapter: name }, service);
    const a = await agentAt(served.service, "a");
    await a.call("XcodeOpenWorkspace", { path: served.login.path });
    before(served.service);
    const restart = () => served.serve({ home: served.service.home });
    return { ...served, agentAt, restart, switched: await switchToWatch(a) };
  }

  it("is written once a full disk has room, and the agent is told meanwhile", async () => {
    const { time, service, agentAt, restart, switched } = await withSwitchedCopy(
      ({ disk }) => (disk.isFull = true),
    );
    expect(switched.structuredContent.note).toMatch(/disk is full.*restart/);
    service.disk.isFull = false;
    await time.advance(2 * seconds);
    // As after a crash, which leaves no time to write.
    service.disk.isFull = true;
    await service.stop();

    const restarted = await restart();
    expect((await builtWith(await agentAt(restarted, "b"))).scheme).toBe("Shop");
    expect((await builtWith(await agentAt(restarted, "a"))).scheme).toBe("Watch");
  });

  it.each([
    ["agents", ["a"], /record of your scheme.*damaged/],
    ["workspaces", ["a", "b"], /record of the user's scheme.*damaged/],
  ])("is said to be lost, once, when a file in %s is cut short", async (folder, told, words) => {
    const { service, agentAt, restart } = await withSwitchedCopy();
    await service.stop();
    const files = join(service.home, folder, "default");
    for (const name of readdirSync(files)) truncateSync(join(files, name), 20);

    const restarted = await restart();
    for (const name of told) {
      const agent = await agentAt(restarted, name);
      expect((await agent.call("BuildProject")).structuredContent.note).toMatch(words);
      expect((await agent.call("BuildProject")).structuredContent.note).toBeUndefined();
    }
  });
});

it("refuses a tab's number once, when the record of what it meant is damaged", async () => {
  const { service, serve, agentIn, xcode, login, folder } = await serveSharedWorktree({
    profile: "26.6",
  });
  await (await agentIn(folder, "A", { adapter: "a" })).call("XcodeListWindows");
  await service.stop();
  const files = join(service.home, "agents/default");
  for (const name of readdirSync(files)) truncateSync(join(files, name));

  const agent = await agentIn(folder, "A", { adapter: "a" }, await serve({ home: service.home }));
  const refusal = await agent.call("XcodeRM", {
    tabIdentifier: xcode.identifierOf(login.path),
    path: "Weather",
  });
  expect(textOf(refusal)).toMatch(/not sent.*damaged.*may mean another project/);
});

it.each([
  [{ allowTools: ["BuildProject"] }, ["XcodeConnectionStatus"]],
  [{ denyTools: ["Xcode*"] }, ["XcodeConnectionStatus"]],
  [{ denyTools: ["XcodeConnectionStatus"] }, []],
])("with Xcode closed, the filter %j leaves %j", async (policy, names) => {
  const agent = await (await (await makeMac()).serve({ policy })).connect();
  expect(await agent.toolNames()).toEqual(names);
  for (const name of names) expect(textOf(await agent.call(name))).toMatch(/not running/);
});

async function hasEnded(time, { outcome }, wait: number) {
  let ended = false;
  outcome.then(() => (ended = true));
  await time.advance(wait);
  return ended;
}

describe("a turn", () => {
  it.each(["XcodeListRunDestinations", "GetTestList"])(
    "%s, retried after the window is reopened, does not wait for itself",
    async (tool) => {
      const { a, b, time, xcode, login } = await serveSharedWorktree(
        {},
        { policy: { callTimeoutSeconds: 30 } },
      );
      await a.call("XcodeSwitchScheme", { schemeName: "Watch" });
      a.start("BuildProject");
      await time.advance(1 * seconds);
      b.start(tool);
      await time.advance(1 * seconds);
      xcode.closeWindow(login.path);
      xcode.openWindow(login.path);
      await time.advance(15 * seconds);
      const build = a.start("BuildProject");
      expect(await hasEnded(time, build, 1 * minutes)).toBe(true);
    },
  );

  it.each(["XcodeListRunDestinations", "XcodeRefreshCodeIssuesInFile"])(
    "%s is answered when mcpbridge dies while it is queued",
    async (tool) => {
      const { a, b, time, bridges } = await serveSharedWorktree(
        {},
        { policy: { callTimeoutSeconds: 30 } },
      );
      await a.call("XcodeSwitchScheme", { schemeName: "Watch" });
      a.start("BuildProject");
      await time.advance(1 * seconds);
      const list = b.start(tool, tool.includes("File") ? { filePath: "Shop/ShopApp.swift" } : {});
      await time.advance(1 * seconds);
      bridges[0].child.kill("SIGKILL");
      expect(await hasEnded(time, list, 2 * minutes)).toBe(true);
    },
  );

  it.each(["BuildProject", "RunAllTests", "RenderPreview"])(
    "lasts while %s outlives --call-timeout",
    async (tool) => {
      const { a, b, time, simulator } = await serveSharedWorktree(
        { buildMs: 45 * seconds },
        { policy: { callTimeoutSeconds: 30 } },
      );
      a.start(tool, tool === "RenderPreview" ? { sourceFilePath: "Shop/ContentView.swift" } : {});
      await time.advance(1 * seconds);
      await b.call("XcodeSwitchScheme", { schemeName: "Watch" });
      expect(
        simulator.calls("XcodeSwitchScheme")[0].at - simulator.calls(tool)[0].at,
      ).toBeGreaterThanOrEqual(45 * seconds);
    },
  );
});

describe("a headless copy", () => {
  it("is not closed under a build that outlived mcpbridge", async () => {
    const { time, simulator, agentIn, cart, bridges } = await serveWorktrees(
      { buildMs: 60 * seconds },
      { windows: ["login"], list: "server" },
    );
    const agent = await agentIn(cart.folder);
    agent.start("BuildProject");
    await time.advance(5 * seconds);
    bridges.at(-1).child.kill("SIGKILL");
    await time.advance(2 * seconds);
    await agent.client.close();
    await time.advance(20 * seconds);
    expect(simulator.calls("XcodeCloseWorkspace")).toEqual([]);
  });

  it("is closed when its agent does not come back after a restart", async () => {
    const { time, simulator, agentIn, cart, service, serve } = await serveWorktrees(
      {},
      { windows: ["login"], list: "server" },
    );
    await (await agentIn(cart.folder)).call("XcodeGlob");
    await service.stop();
    await (await serve({ home: service.home })).until("ready");
    await time.advance(20 * minutes);
    expect(simulator.workspaces().map(({ path }) => path)).not.toContain(cart.path);
  });
});

describe("the user's selection", () => {
  it("returns after the service is restarted during an agent's build", async () => {
    const { a, time, service, serve, simulator, login } = await serveSharedWorktree();
    await a.call("XcodeSwitchScheme", { schemeName: "Watch" });
    a.start("BuildProject");
    await time.advance(1 * seconds);
    await service.stop();
    await (await serve({ home: service.home })).until("ready");
    await time.advance(5 * minutes);
    expect(simulator.workspaces().find(({ path }) => path === login.path).scheme).toBe("Shop");
  });

  it("returns when mcpbridge dies during the return", async () => {
    const { a, time, simulator, login, bridges } = await serveSharedWorktree();
    await a.call("XcodeSwitchScheme", { schemeName: "Watch" });
    const { child } = bridges[0];
    child.stdin.prependListener("data", (lines) => {
      if (String(lines).includes("XcodeListRunDestinations")) child.kill("SIGKILL");
    });
    await time.advance(5 * minutes);
    expect(simulator.workspaces().find(({ path }) => path === login.path).scheme).toBe("Shop");
  });
});
