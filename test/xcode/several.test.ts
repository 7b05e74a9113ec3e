import { symlinkSync } from "node:fs";
import { describe, expect, it, vi } from "vitest";
import { developerDirOf, mcpbridgeOf } from "../../src/xcode/discovery/Developer.ts";
import { minutes, seconds } from "../stdio/support/time.ts";
import { originOf } from "../support/simulator.ts";
import { textOf } from "../support/clients.ts";
import { makeMac } from "./mac.ts";

const statesIn = (service) => service.status().xcodes.map(({ state }) => state.name);

/** 26 is the preferred one, with the shop open. 27 has the blog. */
async function serveBoth(optionsOf26 = {}, optionsOf27 = {}) {
  const mac = await makeMac({ calls: "concurrent" });
  const [shop, blog] = [
    mac.simulator.addProject("shop"),
    mac.simulator.addProject("blog", { name: "Blog" }),
  ];
  const install = (name, profile, options) => mac.install(name, { profile, ...options });
  const release = mac.open(install("Xcode", "26.6", optionsOf26), 1 * minutes, [shop.path]);
  const beta = mac.open(install("Xcode-beta", "27.0", optionsOf27), 2 * minutes, [blog.path]);
  const service = await mac.serve();
  await mac.time.advance(1 * seconds);
  return { ...mac, shop, blog, release, beta, service, agent: await service.connect() };
}

describe("with 26 and 27 running", () => {
  it("each has one child and one dialog, and is named in the status", async () => {
    const { time, simulator, bridges, service, release, beta } = await serveBoth();
    await time.advance(2 * minutes);
    expect(bridges).toMatchObject(
      [release, beta].map(({ pid, path }) => ({ xcodePid: pid, command: mcpbridgeOf(path) })),
    );
    expect(simulator.dialogs()).toHaveLength(2);
    expect(service.status().xcodes).toMatchObject([
      { path: release.path, version: "26.6", pid: release.pid, state: { name: "ready" } },
      { path: beta.path, version: "27.0", child: { pid: bridges[1].child.pid } },
    ]);
  });

  it("the tools of both are offered, as the newer defines them, and reach an Xcode that has them", async () => {
    const { agent } = await serveBoth();
    const tools = new Map((await agent.listTools()).map((tool) => [tool.name, tool]));
    expect([...tools.keys()]).toEqual(
      expect.arrayContaining(["XcodeListWindows", "XcodeListTemplates"]),
    );
    expect(tools.get("BuildProject").inputSchema.properties).toHaveProperty("buildForTesting");
    expect((await agent.call("XcodeListTemplates", { kind: "project" })).isError).toBeUndefined();
  });

  it("one that waits for approval holds up no other", async () => {
    const { time, service, agent } = await serveBoth({ dialog: "manual" });
    const { value, took } = await time.timed(
      agent.start("DocumentationSearch", { query: "List" }).outcome,
    );
    expect([value.isError, took]).toEqual([undefined, 0]);
    expect((await service.health()).name).toBe("ready");
    expect(statesIn(service)).toEqual(["waiting-for-approval", "ready"]);
  });

  it("a call goes to whichever is approved first, and the state names the one that it is of", async () => {
    const { time, service, agent } = await serveBoth(
      { dialog: "manual" },
      { dialogMs: 20 * seconds },
    );
    expect(service.explanation()).toMatch(/^Xcode 26\.6 at .*Xcode\.app: Waiting for approval/);
    expect((await agent.call("DocumentationSearch", { query: "List" })).isError).toBeUndefined();
    expect(time.now()).toBeLessThan(21 * seconds);
  });

  it("one that quits keeps its tools through a relaunch, and loses them when it stays away", async () => {
    const { time, bridges, service, agent, beta, open } = await serveBoth();
    beta.quit();
    await time.advance(20 * seconds);
    expect(statesIn(service)).toEqual(["ready", "waiting-for-xcode"]);
    const waiting = agent.start("XcodeListTemplates", { kind: "project" });
    const again = open(beta.path);
    expect((await time.finish(waiting.outcome)).isError).toBeUndefined();
    expect(agent.listChanges()).toBe(0);

    again.quit();
    await time.advance(1 * minutes);
    expect(statesIn(service)).toEqual(["ready"]);
    expect(await agent.toolNames()).not.toContain("XcodeListTemplates");
    expect([agent.listChanges(), bridges.length]).toEqual([1, 3]);
  });
});

describe("a call to a workspace, with 26 and 27 running", () => {
  const buildsIn = (simulator) => simulator.calls("BuildProject").map(({ pid }) => pid);
  const openPaths = (simulator) =>
    simulator
      .workspaces()
      .map(({ path }) => path)
      .sort();

  it("reaches the Xcode that has it, under either name of the argument", async () => {
    const { simulator, bridges, agent, shop, blog } = await serveBoth();
    await agent.listTools();
    const { message } = (await agent.call("XcodeListWindows")).structuredContent;
    const identifierOf = ({ path }) =>
      new RegExp(`: (\\S+), workspacePath: ${path}`).exec(message)[1];

    const ofShop = await agent.call("BuildProject", { workspaceIdentifier: identifierOf(shop) });
    const ofBlog = await agent.call("BuildProject", { tabIdentifier: identifierOf(blog) });
    expect([ofShop, ofBlog].map((result) => originOf(result).workspace)).toEqual([
      shop.path,
      blog.path,
    ]);
    expect(buildsIn(simulator)).toEqual(bridges.map(({ child }) => child.pid));
    expect(
      textOf(await agent.call("XcodeListSchemes", { workspaceIdentifier: shop.path })),
    ).toMatch(/open in Xcode 26\.6, which has no XcodeListSchemes/);
  });

  it("is refused when both have its path, with a choice that works", async () => {
    const { simulator, bridges, agent, shop, beta } = await serveBoth();
    beta.openWindow(shop.path);
    const refusal = textOf(await agent.call("BuildProject", { workspaceIdentifier: shop.path }));
    const [, choice] = /\* (\S+): .* in Xcode-beta/.exec(refusal);
    await agent.call("BuildProject", { workspaceIdentifier: choice });
    expect(buildsIn(simulator)).toEqual([bridges[1].child.pid]);
  });

  it("waits for the dialog of the Xcode that may have it, and opens it in no other", async () => {
    const { time, simulator, agent, shop, blog } = await serveBoth({ dialog: "manual" });
    const ofShop = () => agent.start("BuildProject", { workspaceIdentifier: shop.path }).outcome;
    const tooEarly = ofShop();
    const ofBlog = await time.timed(
      agent.start("XcodeLS", { workspaceIdentifier: blog.path, path: "" }).outcome,
    );
    expect([ofBlog.value.isError, ofBlog.took]).toEqual([undefined, 0]);
    expect(textOf(await time.finish(tooEarly))).toMatch(/may be open in .*Xcode\.app.*Click Allow/);

    const inTime = ofShop();
    await time.advance(10 * seconds);
    simulator.allow();
    expect(originOf(await time.finish(inTime)).workspace).toBe(shop.path);
    expect(openPaths(simulator)).toEqual([blog.path, shop.path]);
  });

  it.each(["its path", "an identifier"])(
    "waits for its own Xcode to relaunch, given %s",
    async (way) => {
      const { time, simulator, bridges, agent, shop, blog, release, open } = await serveBoth();
      await agent.call("XcodeListWindows");
      const tabIdentifier = way === "its path" ? shop.path : release.identifierOf(shop.path);
      release.quit();
      await time.advance(5 * seconds);
      const build = agent.start("BuildProject", { tabIdentifier });
      await time.advance(10 * seconds);
      open(release.path);

      expect(originOf(await time.finish(build.outcome)).workspace).toBe(shop.path);
      expect(buildsIn(simulator)).toEqual([bridges[2].child.pid]);
      expect(openPaths(simulator)).toEqual([blog.path, shop.path]);
    },
  );

  it("moves to the other once its own Xcode has stayed away", async () => {
    const { simulator, bridges, time, agent, shop, release } = await serveBoth();
    await agent.call("XcodeListWindows");
    release.quit();
    await time.advance(5 * seconds);
    await agent.call("BuildProject", { tabIdentifier: shop.path });
    expect(buildsIn(simulator)).toEqual([bridges[1].child.pid]);
  });

  it.each([0, 10, 70])("is not held up by the other, which hung %i s ago", async (ago) => {
    const { time, bridges, service, agent, blog } = await serveBoth();
    bridges[0].child.xcodeQuit();
    await time.advance(ago * seconds);
    const { value, took } = await time.timed(
      agent.start("BuildProject", { workspaceIdentifier: blog.path }).outcome,
    );
    expect(originOf(value).workspace).toBe(blog.path);
    expect(took).toBeLessThan(2 * seconds);
    expect((await service.health()).name).toBe("ready");
    expect(statesIn(service)).toEqual(["unresponsive", "ready"]);
  });
});

it("a waiting call is sent to an Xcode that opens meanwhile", async () => {
  const mac = await makeMac();
  mac.open(mac.install("Xcode", { dialog: "manual" }), 1 * minutes);
  const call = (await (await mac.serve()).connect()).start("DocumentationSearch", {
    query: "List",
  });
  await mac.time.advance(10 * seconds);
  mac.open(mac.install("Xcode-beta"));
  expect((await mac.time.finish(call.outcome)).isError).toBeUndefined();
});

it("prefers MCP_XCODE_PID, then DEVELOPER_DIR or xcode-select, then the newest", async () => {
  const mac = await makeMac();
  const [named, inVariable, selected, newest] = ["A", "B", "C", "D"].map((name, index) =>
    mac.open(mac.install(name), (9 - index) * minutes),
  );
  const order = async () => (await mac.serve()).status().xcodes.map(({ pid }) => pid);

  expect(await order()).toEqual([newest, selected, inVariable, named].map(({ pid }) => pid));
  mac.settings.selected = developerDirOf(selected.path);
  expect((await order())[0]).toBe(selected.pid);
  vi.stubEnv("DEVELOPER_DIR", developerDirOf(inVariable.path));
  vi.stubEnv("MCP_XCODE_PID", String(named.pid));
  expect((await order()).slice(0, 2)).toEqual([named.pid, inVariable.pid]);
});

it("waits for the app in `path`, even by a link, and attaches to no other", async () => {
  const mac = await makeMac();
  mac.open(mac.install("Xcode"), 1 * minutes);
  const beta = mac.install("Xcode-beta");
  const link = beta.replace("Xcode-beta", "Link");
  symlinkSync(beta, link);
  const service = await mac.serve({ path: `${link}/` });
  const refusal = await (await service.connect()).call("XcodeListWindows");
  expect(textOf(refusal)).toContain(`Xcode is not running from ${link}`);

  const { pid } = mac.open(beta);
  await service.until("ready");
  expect(mac.bridges).toMatchObject([{ xcodePid: pid }]);
});

it("passes over an Xcode that is too old to have an mcpbridge", async () => {
  const mac = await makeMac();
  const old = mac.open(mac.install("Xcode 16", { hasBridge: false }), 1 * minutes);
  mac.settings.selected = developerDirOf(old.path);
  const service = await mac.serve();
  expect(service.explanation()).toMatch(/not found.*Xcode 26\.3 and later/);

  const { pid } = mac.open();
  await service.until("ready");
  expect(mac.bridges).toMatchObject([{ xcodePid: pid }]);
});
