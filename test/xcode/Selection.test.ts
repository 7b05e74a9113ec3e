import { describe, expect, it } from "vitest";
import { seconds } from "../stdio/support/time.ts";
import { textOf } from "../support/clients.ts";
import { originOf, payloadOf } from "../support/simulator.ts";
import * as Worktrees from "./worktrees.ts";

/** Tests run on the very destination that is owed. */
const serveSharedWorktree = (options = {}, setUp = {}) =>
  Worktrees.serveSharedWorktree(options, { policy: { sharedSimulators: true }, ...setUp });

const users = { scheme: "Shop", destination: "iPhone 17 Pro", testPlan: "Full" };
const watch = { scheme: "Watch", destination: "Apple Watch Series 11", testPlan: "Watch" };

const testedWith = async (agent) => originOf(await agent.call("RunAllTests"));
const switchScheme = (agent, schemeName) => agent.call("XcodeSwitchScheme", { schemeName });

it.each(["27-beta", "27.0"])(
  "on %s, a queued build has its own agent's scheme, and says so",
  async (profile) => {
    const { time, a, b } = await serveSharedWorktree({ profile });
    await switchScheme(a, "Watch");
    b.start("BuildProject");
    const build = a.start("BuildProject");
    b.start("XcodeSwitchScheme", { schemeName: "Shop" });

    const result = await time.finish(build.outcome);
    expect(originOf(result)).toMatchObject(watch);
    for (const copy of [result.structuredContent, payloadOf(result)]) {
      expect(copy).toMatchObject({
        activeSchemeName: "Watch",
        activeDestinationDisplayTitle: watch.destination,
      });
    }
  },
);

it("has a switch wait for the build that is running", async () => {
  const { time, simulator, a, b } = await serveSharedWorktree();
  a.start("BuildProject");
  await time.advance(1 * seconds);
  const { progress } = b.start("XcodeSwitchScheme", { schemeName: "Watch" });
  await time.advance(1 * seconds);
  expect(simulator.calls("XcodeSwitchScheme")).toEqual([]);
  expect(progress.at(-1).message).toBe("Waiting for A (shop-login)'s BuildProject to finish.");
});

describe("an agent that chose nothing", () => {
  it("gets what the user chose, before or after another's switches", async () => {
    const { xcode, login, a, b } = await serveSharedWorktree();
    await a.call("XcodeSwitchTestPlan", { testPlanName: "Smoke" });
    await a.call("XcodeSwitchRunDestination", { displayTitle: "iPhone Air" });
    expect(await testedWith(b)).toMatchObject(users);
    expect(await testedWith(a)).toMatchObject({
      scheme: "Shop",
      destination: "iPhone Air",
      testPlan: "Smoke",
    });

    xcode.select(login.path, { scheme: "Watch" });
    expect(await testedWith(a)).toMatchObject({ scheme: "Shop", testPlan: "Smoke" });
    expect(await testedWith(b)).toMatchObject(watch);
  });

  it("follows a switch by curl, as the user's", async () => {
    const { service, folder, a, b } = await serveSharedWorktree();
    await switchScheme(a, "Mac");
    await service.curl(folder, "XcodeSwitchScheme", { schemeName: "Watch" });
    await service.curl(folder, "XcodeSwitchTestPlan", { testPlanName: "Smoke" });
    expect(originOf(await a.call("BuildProject")).scheme).toBe("Mac");
    expect(await testedWith(b)).toMatchObject({ ...watch, testPlan: "Smoke" });
  });

  it("is not given the scheme of another's new target", async () => {
    const { a, b } = await serveSharedWorktree();
    const created = await a.call("XcodeNewTarget", {
      productName: "Clip",
      templateIdentifier: "app",
    });
    expect(await testedWith(b)).toMatchObject(users);
    expect(originOf(await a.call("BuildProject")).scheme).toBe(
      created.structuredContent.activeSchemeName,
    );
  });
});

it("keeps both the agent's choice and the user's through a restart of the service", async () => {
  const { service, serve, folder, agentIn } = await serveSharedWorktree();
  await switchScheme(await agentIn(folder, "A", { adapter: "a" }), "Watch");
  await service.stop();

  const restarted = await serve({ home: service.home, policy: { sharedSimulators: true } });
  expect(await testedWith(await agentIn(folder, "B", {}, restarted))).toMatchObject(users);
  expect(await testedWith(await agentIn(folder, "A", { adapter: "a" }, restarted))).toMatchObject(
    watch,
  );
});

it("fails a call whose scheme is gone, and lets its agent switch to another", async () => {
  const { simulator, login, a, b } = await serveSharedWorktree();
  await switchScheme(a, "Watch");
  await b.call("BuildProject");
  simulator.addProject(login.folder, {
    git: "worktree",
    schemes: [{ name: "Shop", platform: "iOS", testPlans: ["Full"] }],
  });

  expect(textOf(await a.call("BuildProject"))).toMatch(
    /not sent.*the scheme 'Watch'.*No scheme named/,
  );
  expect(simulator.calls("BuildProject")).toHaveLength(1);
  await switchScheme(a, "Shop");
  expect(await testedWith(a)).toMatchObject(users);
});

it("restores and switches while Xcode has no active scheme", async () => {
  const { simulator, login, a, b } = await serveSharedWorktree();
  const keepOnly = (...names) =>
    simulator.addProject(login.folder, {
      git: "worktree",
      schemes: names.map((name) => ({ name, platform: "iOS", testPlans: ["Full"] })),
    });
  await switchScheme(a, "Watch");
  keepOnly("Shop", "Widget", "Clip");
  expect(await testedWith(b)).toMatchObject(users);

  await switchScheme(a, "Widget");
  keepOnly("Shop", "Clip");
  await switchScheme(a, "Clip");
  expect((await testedWith(b)).scheme).toBe("Shop");
  expect((await testedWith(a)).scheme).toBe("Clip");
});

it("sees what the user chooses after a switch was cancelled halfway", async () => {
  const { time, bridges, xcode, login, a, b } = await serveSharedWorktree();
  const { stdin, stdout } = bridges[0].child;
  const holdReply = (line) => String(line).includes("XcodeSwitchScheme") && stdout.cork();
  stdin.prependListener("data", holdReply);
  const { cancel } = a.start("XcodeSwitchScheme", { schemeName: "Watch" });
  await time.advance(1 * seconds);
  cancel();
  await time.advance(1 * seconds);
  stdin.off("data", holdReply);
  stdout.uncork();
  await time.advance(1 * seconds);

  xcode.select(login.path, { scheme: "Widget" });
  expect(originOf(await b.call("BuildProject")).scheme).toBe("Widget");
});

it("shows no other agent's choice in the result of a switch or of opening", async () => {
  const { login, a, b } = await serveSharedWorktree({}, { windows: ["cart"], list: "server" });
  await a.call("XcodeSwitchTestPlan", { testPlanName: "Smoke" });
  await switchScheme(a, "Watch");
  const opened = await b.call("XcodeOpenWorkspace", { path: login.path });
  expect(opened.structuredContent.activeScheme).toBe("Shop");
  expect((await switchScheme(b, "Shop")).structuredContent.activeTestPlanName).toBe("Full");
  expect((await switchScheme(a, "Shop")).structuredContent.activeTestPlanName).toBe("Smoke");
});

it("forgets a switch that Xcode refused", async () => {
  const { a, xcode, login } = await serveSharedWorktree();
  expect((await a.call("XcodeSwitchRunDestination", { displayTitle: "Old iPhone" })).isError).toBe(
    true,
  );
  xcode.select(login.path, { scheme: "Watch" });
  expect(await testedWith(a)).toMatchObject(watch);
});

describe("lists", () => {
  const list = async (agent, tool) => (await agent.call(tool)).structuredContent;
  const active = (items) =>
    items.filter(({ isActive }) => isActive).map((item) => item.name ?? item.displayTitle);

  it("show each agent its own choice", async () => {
    const { a, b } = await serveSharedWorktree();
    await switchScheme(a, "Watch");
    for (const [agent, own] of [
      [b, users],
      [a, watch],
    ]) {
      const schemes = await list(agent, "XcodeListSchemes");
      expect([schemes.activeSchemeName, ...active(schemes.schemes)]).toEqual([
        own.scheme,
        own.scheme,
      ]);
      expect(active((await list(agent, "XcodeListRunDestinations")).destinations)).toEqual([
        own.destination,
      ]);
      expect(active((await list(agent, "XcodeListTestPlans")).testPlans)).toEqual([own.testPlan]);
      expect(await list(agent, "GetTestList")).toMatchObject({
        schemeName: own.scheme,
        activeTestPlanName: own.testPlan,
      });
    }
  });

  it("do not wait for another's build on the same scheme", async () => {
    const { time, a, b } = await serveSharedWorktree();
    await a.call("XcodeSwitchRunDestination", { displayTitle: "iPhone Air" });
    await a.call("XcodeSwitchTestPlan", { testPlanName: "Smoke" });
    a.start("RunAllTests");
    await time.advance(1 * seconds);

    const startedAt = time.now();
    expect((await list(b, "XcodeListRunDestinations")).activeDestinationDisplayTitle).toBe(
      users.destination,
    );
    expect((await list(b, "XcodeListTestPlans")).activeTestPlanName).toBe(users.testPlan);
    expect(time.now()).toBe(startedAt);
  });
});

it.each(["26.6", "27.0"])(
  "on %s, GetBuildLog says when the log is of another's build",
  async (profile) => {
    const { login, a, b } = await serveSharedWorktree({ profile });
    await a.call("BuildProject");
    expect((await a.call("GetBuildLog")).structuredContent.note).toBeUndefined();
    login.breakCode();
    await b.call("BuildProject");

    const log = await a.call("GetBuildLog");
    for (const { note } of [log.structuredContent, payloadOf(log)]) {
      expect(note).toMatch(/not of your build, but of B \(shop-login\)'s BuildProject/);
    }
    expect((await b.call("GetBuildLog")).structuredContent.note).toBeUndefined();
    await a.call("RenderPreview", { sourceFilePath: "Shop/ContentView.swift" });
    expect((await b.call("GetBuildLog")).structuredContent.note).toMatch(/may be of A/);
  },
);

describe.each(["26.3", "26.6", "27.0"])(
  "on %s, the log after an agent's own test run",
  (profile) => {
    const noteOn = async (agent) => (await agent.call("GetBuildLog")).structuredContent.note;

    it.each([false, true])("is its own, with a broken build: %s", async (isBroken) => {
      const { login, a, b } = await serveSharedWorktree({ profile });
      await b.call("BuildProject");
      if (isBroken) login.breakCode();
      await a.call("RunAllTests");
      expect(await noteOn(a)).toBeUndefined();
      expect(await noteOn(b)).toMatch(/not of your build, but of A/);
    });
  },
);

it("says so when the log contradicts the agent's own test run", async () => {
  const { login, a, b } = await serveSharedWorktree({ profile: "26.6", testBuilds: "unlogged" });
  await b.call("BuildProject");
  login.breakCode();
  await a.call("RunAllTests");
  expect((await a.call("GetBuildLog")).structuredContent.note).toMatch(/not of your test run/);
});
