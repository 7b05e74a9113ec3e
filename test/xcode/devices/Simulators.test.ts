import { rmSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { minutes, seconds } from "../../stdio/support/time.ts";
import { originOf } from "../../support/simulator.ts";
import { folderOf, toolLists } from "../worktrees.ts";
import { serveTwo, testedOn, usersPhone } from "./support.ts";

const testTogether = (time, ...agents) =>
  time.timed(Promise.all(agents.map((agent) => agent.start("RunAllTests").outcome)));
const failures = (results) => results.map((result) => result.structuredContent.counts.failed);
const isBooted = ({ bootedAt }) => bootedAt !== null;

describe.each(toolLists)("with the %s's tools", (list) => {
  it("has two worktrees take turns on a shared simulator, and build side by side", async () => {
    const { time, simulator, service, a, b } = await serveTwo(list, { sharedSimulators: true });
    const runs = [a, b].map((agent) => agent.start("RunAllTests"));
    await time.advance(5 * seconds);
    const [waiting] = service.status().active.filter(({ behind }) => behind);
    expect(waiting).toMatchObject({
      device: usersPhone,
      behind: expect.stringMatching(/RunAllTests/),
    });
    const results = await time.finish(Promise.all(runs.map(({ outcome }) => outcome)));
    expect(failures(results)).toEqual([0, 0]);
    expect(simulator.events("simctl")).toEqual([]);

    const both = [a.start("RunAllTests").outcome, b.start("BuildProject").outcome];
    expect((await time.timed(Promise.all(both))).took).toBeLessThan(11 * seconds);
  });

  it("tests two worktrees at once, each on its own simulator", async () => {
    const { time, simulator, service, made, a, b } = await serveTwo(list);
    const { value, took } = await testTogether(time, a, b);
    expect(failures(value)).toEqual([0, 0]);
    expect(took).toBeLessThan(11 * seconds);

    const [users] = simulator.simulators();
    const { deviceTypeIdentifier, runtime } = users;
    const own = made().find(({ name }) => name.startsWith("shop-login: iPhone 17 Pro "));
    expect(own).toMatchObject({ deviceTypeIdentifier, runtime });
    expect(value[0].structuredContent).toMatchObject({
      activeDestinationDisplayTitle: own.name,
      note: expect.stringContaining(own.udid),
    });
    await a.call("BuildProject");
    expect(service.status().clients[0].device).toBe(own.name);

    expect((await a.call("RunAllTests")).structuredContent.note).toBeUndefined();
    expect(made()).toHaveLength(2);
    await time.advance(3 * seconds);
    expect(simulator.workspaces().map((each) => each.destination)).toEqual([
      usersPhone,
      usersPhone,
    ]);
  });

  it("leaves each worktree's app running", async () => {
    const { simulator, a, b } = await serveTwo(list);
    for (const agent of [a, b]) await agent.call("RunProject");
    expect(simulator.launches().map(({ isRunning }) => isRunning)).toEqual([true, true]);
  });

  it("keeps the user's simulator for the user's checkout, but not for a second clone", async () => {
    const { simulator, xcode, agentIn, made } = await serveTwo(list);
    const [clone, users, unrelated] = [
      ["clone", "https://example.com/team/shop"],
      ["shop", "git@example.com:team/shop.git"],
      ["other", "git@example.com:team/other.git"],
    ].map(([folder, url]) => {
      const project = simulator.addProject(folder, { git: "repository" });
      project.write(".git/config", `[core]\n[remote "origin"]\n\turl = ${url}\n`);
      return project;
    });
    for (const { path } of [users, unrelated]) xcode.openWindow(path);
    for (const project of [users, unrelated]) {
      expect(await testedOn(await agentIn(folderOf(project)))).toBe(usersPhone);
    }
    expect(made()).toEqual([]);
    expect(await testedOn(await agentIn(folderOf(clone)))).toMatch(/^clone: iPhone/);
    expect(await testedOn(await agentIn(folderOf(users)))).toBe(usersPhone);
  });

  it("takes a chosen destination for that very device", async () => {
    const { made, cart, a, b } = await serveTwo(list);
    expect(await testedOn(a, { destination: usersPhone })).toBe(usersPhone);
    await a.call("XcodeSwitchRunDestination", { displayTitle: usersPhone });
    await a.call("XcodeSwitchScheme", { schemeName: "Shop" });
    await a.call("XcodeSwitchTestPlan", { testPlanName: "Smoke" });
    expect(await testedOn(a)).toBe(usersPhone);
    cart.write(".xcode-mcp-bridge.json", JSON.stringify({ destination: usersPhone }));
    expect(await testedOn(b)).toBe(usersPhone);
    expect(made()).toEqual([]);

    await a.call("XcodeSwitchScheme", { schemeName: "Watch" });
    expect(await testedOn(a)).toMatch(/^shop-login: Apple Watch Series 11/);
  });

  it("waits for a slow first boot and for Xcode's list, with progress", async () => {
    const { time, simulator, a } = await serveTwo(list);
    simulator.setSimctl({ listedMs: 8 * seconds, firstBootMs: 45 * seconds });
    const run = a.start("RunAllTests");
    expect(originOf(await time.finish(run.outcome)).destination).toMatch(/^shop-login/);
    expect(run.progress.map(({ message }) => message).join()).toMatch(/Making.*Booting/);
  });

  it.each([
    [{ broken: ["list"] }, /`simctl list` failed: CoreSimulator/],
    [{ broken: ["create"] }, /`simctl create` failed/],
    [{ broken: ["bootstatus"] }, /`simctl bootstatus` failed/],
    [{ listedMs: 60 * minutes }, /Xcode did not list/],
  ])("falls back to turns with %j, and says so", async (fault, cause) => {
    const { time, simulator, a, b } = await serveTwo(list);
    simulator.setSimctl(fault);
    const { value } = await testTogether(time, a, b);
    expect(failures(value)).toEqual([0, 0]);
    const again = await time.timed(a.start("RunAllTests").outcome);
    expect(again.took).toBeLessThan(11 * seconds);
    for (const result of [...value, again.value]) {
      expect(result.structuredContent.note).toMatch(cause);
      expect(originOf(result).destination).toBe(usersPhone);
    }
  });
});

it("asks nothing of simctl for My Mac", async () => {
  const { simulator, xcode, agentIn, made } = await serveTwo("window");
  const schemes = [{ name: "Shop", platform: "macOS", testPlans: ["Full"] }];
  const project = simulator.addProject("desk", { git: "worktree", schemes });
  xcode.openWindow(project.path);
  expect(await testedOn(await agentIn(folderOf(project)))).toBe("My Mac");
  expect([made(), simulator.events("simctl")]).toEqual([[], []]);
});

it("copies the runtime that the title names", async () => {
  const { simulator, xcode, login, made, a } = await serveTwo("window");
  simulator.addSimulator(usersPhone, "26.4.1");
  xcode.select(login.path, { destination: `${usersPhone} (26.4.1)` });
  await a.call("RunAllTests");
  expect(made().at(-1)).toMatchObject({ version: "26.4.1" });
  expect(made()).toHaveLength(2);
});

it("runs the agent's scheme although the user picked another during its wait", async () => {
  const { time, xcode, cart, a, b } = await serveTwo("window", { sharedSimulators: true });
  a.start("RunAllTests");
  await time.advance(1 * seconds);
  const { outcome } = b.start("RunProject");
  await time.advance(3 * seconds);
  xcode.select(cart.path, { scheme: "Watch" });
  expect(originOf(await time.finish(outcome))).toMatchObject({
    scheme: "Shop",
    destination: usersPhone,
  });
});

it("queues beyond the cap, and shuts down only its own to make room", async () => {
  const { time, settings, service, made, simctl, a, b } = await serveTwo("window");
  settings.gigabytes = 8;
  const first = a.start("RunAllTests");
  await time.advance(1 * seconds);
  const second = b.start("RunAllTests");
  await time.advance(5 * seconds);
  expect(made().map(isBooted)).toEqual([true, false]);
  expect(service.status().active[1].behind).toBe("A (shop-login)'s RunAllTests");

  expect(failures(await time.finish(Promise.all([first.outcome, second.outcome])))).toEqual([0, 0]);
  expect(made().map(isBooted)).toEqual([false, true]);
  expect(simctl("shutdown").map(({ args }) => args)).toEqual([[made()[0].udid]]);
});

it("shuts down an idle one, and deletes it with its worktree, but no namesake", async () => {
  const { time, simulator, login, made, simctl, a } = await serveTwo("window");
  const name = await testedOn(a);
  const namesake = simulator.addSimulator(name, "27.0");
  const [own] = made();
  await time.advance(11 * minutes);
  expect(made().map(isBooted)).toEqual([false, false]);
  expect(simctl("shutdown")).toHaveLength(1);

  rmSync(folderOf(login), { recursive: true });
  await time.advance(31 * seconds);
  expect(made().map(({ udid }) => udid)).toEqual([namesake]);
  const touched = [...simctl("shutdown"), ...simctl("delete")].map(({ args }) => args[0]);
  expect(new Set(touched)).toEqual(new Set([own.udid]));
});

it("leaks none when the service ends while one is being made", async () => {
  const { time, simulator, service, serve, login, made, a } = await serveTwo("window");
  simulator.setSimctl({ stalled: ["create"] });
  a.start("RunAllTests");
  await time.advance(1 * seconds);
  await service.stop();
  expect(made()).toHaveLength(1);

  await serve({ home: service.home });
  rmSync(folderOf(login), { recursive: true });
  await time.advance(61 * seconds);
  expect(made()).toEqual([]);
});

it("makes none that it cannot record, and another when the user has deleted one", async () => {
  const { simulator, service, made, a, b } = await serveTwo("window");
  const first = await testedOn(a);
  simulator.simctl(["delete", made()[0].udid]);
  expect(await testedOn(a)).toBe(made()[0].name);
  expect(made()[0].name).not.toBe(first);

  service.disk.isFull = true;
  expect(await testedOn(b)).toBe(usersPhone);
  expect(made()).toHaveLength(1);
});
