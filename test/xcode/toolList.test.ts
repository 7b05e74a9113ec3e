import { describe, expect, it } from "vitest";
import { instructions } from "../../src/xcode/Definitions.ts";
import { textOf } from "../support/clients.ts";
import { minutes, seconds } from "../stdio/support/time.ts";
import { makeMac, serveXcode } from "./mac.ts";

const statusTool = "XcodeConnectionStatus";

describe("the first list", () => {
  it.each([6, 24])("waits for an Allow that takes %i s", async (delay) => {
    const { agent } = await serveXcode({ dialogMs: delay * seconds });
    expect(await agent.toolNames()).toContain("BuildProject");
  });

  it.each([
    ["codex-mcp-client", 30],
    ["opencode", 5],
    ["gemini-cli-mcp-client", 5],
  ])("comes before %s gives up", async (name, limit) => {
    const { time, service } = await serveXcode({ dialog: "manual" });
    const { took } = await time.timed((await service.connect(name)).client.listTools());
    expect(took).toBeLessThan(limit * seconds);
  });
});

it("keeps a list for each build, and serves no other once the handshake has named one", async () => {
  const mac = await makeMac({ dialog: "manual" });
  const launch = (profile: string) => mac.open(mac.install("Xcode", { profile }), 1 * minutes);
  const before = launch("26.6");
  mac.simulator.allow();
  const service = await mac.serve();
  const agent = await service.connect();
  const of26 = await agent.toolNames();
  await mac.time.advance(1 * seconds);
  const changes = agent.listChanges();

  before.quit();
  const upgraded = launch("27.0");
  await service.until("waiting-for-approval");
  expect(await agent.toolNames()).toEqual([statusTool]);
  expect(agent.listChanges()).toBe(changes + 1);
  mac.simulator.allow();
  expect(await agent.toolNames()).toContain("XcodeListSchemes");

  await service.stop();
  upgraded.quit();
  const toolsOnRestart = async () =>
    (await (await mac.serve({ home: service.home })).connect()).toolNames();
  expect(await toolsOnRestart()).toContain("XcodeListSchemes");
  // It is still launching when the client asks, and is never approved.
  mac.open(mac.install("Xcode", { profile: "26.6" }), 4 * seconds);
  expect(await toolsOnRestart()).toEqual(of26);
});

describe("while no tools are known", () => {
  it("one of our own says why, and still answers a client that keeps that list", async () => {
    const { simulator, service, agent } = await serveXcode({ dialog: "manual" });
    expect(await agent.toolNames()).toEqual([statusTool]);
    expect(textOf(await agent.call(statusTool))).toMatch(/Click Allow/);

    simulator.allow();
    await service.until("ready");
    expect(textOf(await agent.call(statusTool))).toMatch(
      /connected now.*reconnect this MCP server/,
    );
    expect(await agent.toolNames()).not.toContain(statusTool);
    expect(simulator.received("tools/call")).toEqual([]);
  });

  it("a client that comes before Xcode ever has gets that tool, and the instructions", async () => {
    const agent = await (await (await makeMac()).serve()).connect();
    expect(agent.client.getInstructions()).toBe(instructions);
    expect(await agent.toolNames()).toEqual([statusTool]);
    expect(textOf(await agent.call(statusTool))).toMatch(/Xcode is not running/);
  });
});
