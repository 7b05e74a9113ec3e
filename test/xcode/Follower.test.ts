import { describe, expect, it } from "vitest";
import { mcpbridgeOf } from "../../src/xcode/discovery/Developer.ts";
import { textOf } from "../support/clients.ts";
import { minutes, seconds } from "../stdio/support/time.ts";
import { makeMac, serveApprovedXcode, weather } from "./mac.ts";

const servedPids = (bridges) => bridges.map(({ xcodePid }) => xcodePid);
const runsOf = (mac, program: string) => mac.programsRun.filter((run) => run === program).length;

describe("with no Xcode running", () => {
  it("starts no child, looks seldom, and fails a call at once", async () => {
    const mac = await makeMac();
    const service = await mac.serve();
    await mac.time.advance(10 * minutes - 1);
    expect([runsOf(mac, "ps"), runsOf(mac, "xcrun")]).toEqual([31, 2]);

    const agent = await service.connect();
    const { value, took } = await mac.time.timed(agent.start("BuildProject").outcome);
    expect(value.isError).toBe(true);
    expect(textOf(value)).toMatch(/Xcode is not running\. Open your project/);
    expect(took).toBeLessThan(1 * seconds);
    expect(mac.bridges).toEqual([]);
  });

  it("looks again for a call, which then waits for an Xcode that has just opened", async () => {
    const mac = await makeMac();
    const agent = await (await mac.serve()).connect();
    mac.open();
    expect((await agent.call("XcodeListWindows")).isError).toBeUndefined();
  });

  it("gives an agent the stored tools at once", async () => {
    const mac = await serveApprovedXcode();
    const tools = await mac.agent.listTools();
    await mac.service.stop();
    mac.xcode.quit();

    const startedAt = mac.time.now();
    const agent = await (await mac.serve({ home: mac.service.home })).connect();
    expect(await agent.listTools()).toEqual(tools);
    expect(agent.client.getInstructions()).toMatch(/simulated Xcode/);
    expect(mac.time.now()).toBe(startedAt);
  });
});

describe("a newly launched Xcode", () => {
  it.each([0, 100, 2_100, 3_100, 3_999])("gets 5 seconds, when launched at %i ms", async (at) => {
    const mac = await makeMac();
    const service = await mac.serve();
    await mac.time.advance(at);
    const xcode = mac.open();
    await service.until("ready");

    expect(mac.bridges).toMatchObject([{ command: mcpbridgeOf(xcode.path), xcodePid: xcode.pid }]);
    expect(mac.bridges[0].at - at).toBeGreaterThanOrEqual(5 * seconds);
    expect(mac.bridges[0].at - at).toBeLessThanOrEqual(6 * seconds);
  });

  it("gets no child if it quits within them", async () => {
    const mac = await makeMac();
    const xcode = mac.open();
    await mac.serve();
    await mac.time.advance(4 * seconds);
    xcode.quit();
    await mac.time.advance(1 * minutes);
    expect(mac.bridges).toEqual([]);
  });
});

describe.each(["mute", "exit"])("when Xcode quits and its child goes %s", (xcodeQuits) => {
  it("fails the call in flight, ends the child, and starts one for the next launch", async () => {
    const { time, simulator, bridges, service, agent, xcode, open } = await serveApprovedXcode({
      xcodeQuits,
    });
    simulator.holdBuilds();
    const build = agent.start("BuildProject", weather);
    await time.advance(1 * seconds);
    xcode.quit();

    const { value, took } = await time.timed(build.outcome);
    expect(value.message).toMatch(/before it answered.*not sent again/);
    expect(took).toBeLessThanOrEqual(1 * seconds);
    await service.until("waiting-for-xcode");
    expect(simulator.events("exit")).toHaveLength(1);

    const duringRestart = agent.start("XcodeListWindows");
    await time.advance(10 * seconds);
    const next = open();
    expect((await time.finish(duringRestart.outcome)).isError).toBeUndefined();
    expect(servedPids(bridges)).toEqual([xcode.pid, next.pid]);
    expect(simulator.calls("BuildProject")).toHaveLength(1);
  });

  it("stops making calls wait once Xcode has stayed away, also after a reconnect", async () => {
    const { time, service, agent, xcode } = await serveApprovedXcode({ xcodeQuits });
    xcode.quit();
    await time.advance(1 * minutes);
    await service.reconnect();
    const { value, took } = await time.timed(agent.start("XcodeListWindows").outcome);
    expect(textOf(value)).toMatch(/Xcode is not running/);
    expect(took).toBeLessThan(1 * seconds);
  });
});

it("keeps its child while `ps` fails", async () => {
  const { time, settings, bridges, service } = await serveApprovedXcode();
  settings.psFails = true;
  await time.advance(1 * minutes);
  expect([service.state(), bridges.length]).toEqual(["ready", 1]);
});
