import { describe, expect, it } from "vitest";
import { withoutEmptyContainers } from "../../../src/xcode/devices/Screen.ts";
import { minutes, seconds } from "../../stdio/support/time.ts";
import { textOf } from "../../support/clients.ts";
import { folderOf, toolLists } from "../worktrees.ts";
import { install, serveTwo, startSession, tap, usersPhone } from "./support.ts";

const end = (agent, interactionSessionKey: string) =>
  agent.call("DeviceInteractionEndSession", { interactionSessionKey });

describe.each(toolLists)("with the %s's tools", (list) => {
  it("gives two agents a session named verify, each showing its own build", async () => {
    const { simulator, login, cart, a, b } = await serveTwo(list);
    simulator.setSimctl({ firstBootMs: 35 * seconds });
    const keys = [await startSession(a), await startSession(b)];
    await install(a, keys[0]);
    await install(b, "verify");

    const seen = await tap(a, keys[0]);
    expect(seen.content.map(({ type }) => type)).toEqual(["text", "image"]);
    expect(seen.structuredContent.hierarchy).toBe(
      `Application, pid: 1, label: 'App'\n Button, {{16.0, 490.0}, {120.0, 20.0}}, label: '${login.path}', hitPoint: {76.0, 500.0}`,
    );
    expect((await tap(b, keys[1])).structuredContent.hierarchy).toContain(cart.path);
  });

  it("lets nobody else drive or end it, nor learn its key", async () => {
    const { simulator, agentIn, login, a } = await serveTwo(list);
    const key = await startSession(a);
    const c = await agentIn(folderOf(login), "C");
    for (const act of [tap, install, end]) {
      expect(textOf(await act(c, key))).toMatch(/not sent.*is A \(shop-login\)'s/);
    }
    const refusal = await startSession(c);
    expect(refusal).toMatch(/this one has A \(shop-login\)'s/);
    expect(refusal).not.toContain(key);
    expect(simulator.openSessions()).toMatchObject([{ key, taps: [] }]);
  });

  it("frees the device when its agent is killed", async () => {
    const { time, simulator, agentIn, login, a } = await serveTwo(list);
    await startSession(a);
    a.process.hasEnded = true;
    await time.advance(2 * seconds);
    expect(simulator.openSessions()).toEqual([]);
    expect(await startSession(await agentIn(folderOf(login)))).toMatch(/^verify /);
  });

  it("takes the usual device's name for the agent's own, and any other for that very one", async () => {
    const { simulator, made, a, b } = await serveTwo(list);
    await b.call("RunProject");
    await startSession(a, { deviceIdentifier: usersPhone }, "StartSession");
    const [users, air] = simulator.simulators();
    await startSession(a, { deviceIdentifier: users.udid });
    const key = await startSession(b, { deviceIdentifier: air.name });
    const devices = simulator.openSessions().map(({ device }) => device);
    expect(devices).toEqual([made()[1].udid, users.udid, air.udid]);
    expect((await install(b, key)).structuredContent.activeDestinationDisplayTitle).toBe(air.name);
    expect(textOf(await tap(a, "verify"))).toMatch(/several sessions/);
  });

  it("says how to go on after a lapse, and repeats no tap", async () => {
    const { time, simulator, a } = await serveTwo(list);
    const key = await startSession(a);
    await time.advance(3 * minutes);
    expect(textOf(await tap(a, key))).toMatch(/has lapsed.*StartWorkspaceSession/);
    expect(simulator.calls("DeviceInteractionSynthesize")).toHaveLength(1);
    expect((await tap(a, await startSession(a))).isError).toBeUndefined();
  });
});

it.each(["StartSession", "StartWorkspaceSession"])(
  "stays with the Xcode in which %s began it",
  async (tool) => {
    const { time, simulator, install: installApp, open, agentIn, a } = await serveTwo("window");
    const project = simulator.addProject("shop-beta", { git: "worktree" });
    const beta = open(installApp("Xcode-beta", { profile: "27.2" }), 10 * minutes, [project.path]);
    await time.advance(30 * seconds);
    const c = await agentIn(folderOf(project));
    for (const agent of [a, c]) await startSession(agent, { deviceIdentifier: usersPhone }, tool);
    expect(simulator.openSessions()[1].xcodePid).toBe(beta.pid);
    for (const agent of [a, c]) {
      expect((await tap(agent, "verify")).isError).toBeUndefined();
      expect(textOf(await end(agent, "verify"))).toMatch(/Session stopped/);
    }
  },
);

it("ends a session that Xcode began on another worktree's simulator", async () => {
  const { simulator, a, b } = await serveTwo("window");
  await b.call("RunProject");
  expect(await startSession(a, { deviceIdentifier: "cart" })).toMatch(/another device/);
  expect(simulator.openSessions()).toEqual([]);
});

it("keeps a session and a console through a restart of the service", async () => {
  const { time, simulator, service, serve, agentIn, login } = await serveTwo("window");
  const own = { adapter: "one" };
  const before = await agentIn(folderOf(login), "C", own);
  const key = await startSession(before);
  await install(before, key);
  await service.stop();

  const restarted = await serve({ home: service.home });
  await restarted.until("ready");
  const after = await agentIn(folderOf(login), "C", own, restarted);
  expect((await tap(after, key)).isError).toBeUndefined();
  expect(textOf(await after.call("GetConsoleOutput"))).toContain(simulator.launches()[0].reference);
  after.process.hasEnded = true;
  await time.advance(2 * seconds);
  expect(simulator.openSessions()).toEqual([]);
});

it("holds a tap back during another's test run, and says whose build is there", async () => {
  const { time, a, b } = await serveTwo("window", { sharedSimulators: true });
  const key = await startSession(a);
  await install(a, key);
  b.start("RunAllTests");
  await time.advance(1 * seconds);
  const start = time.now();
  expect((await tap(a, key)).structuredContent.note).toMatch(/B \(shop-cart\)'s RunAllTests/);
  expect(time.now() - start).toBeGreaterThanOrEqual(9 * seconds);
});

it("drops only empty containers from a hierarchy", () => {
  const [frame, point] = ["{{0.0, 0.0}, {9.0, 9.0}}", "hitPoint: {4.5, 4.5}"];
  const line = (depth: number, type: string, ...rest: string[]) =>
    " ".repeat(depth) + [type, frame, ...rest, point].join(", ");
  const label = `label: 'One\n   Other, ${frame}\nTwo'`;
  const given = [
    "Application, pid: 1, label: 'App'",
    line(1, "Window"),
    line(2, "Other", "identifier: 'card'"),
    line(3, "Other"),
    line(4, "Button"),
    line(4, "StaticText", label),
    line(2, "Other"),
    line(3, "Other", "value: 0%"),
  ];
  expect(withoutEmptyContainers(given.join("\n"))).toBe(
    [
      given[0],
      line(1, "Other", "identifier: 'card'"),
      line(2, "Button"),
      line(2, "StaticText", label),
      line(1, "Other", "value: 0%"),
    ].join("\n"),
  );
});
