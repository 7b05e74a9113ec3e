import { describe, expect, it, vi } from "vitest";
import { developerDirOf, mcpbridgeOf } from "../../src/xcode/discovery/Developer.ts";
import { minutes, seconds } from "../stdio/support/time.ts";
import { makeMac } from "./mac.ts";

const unpinned = NaN;
const pidsOf = ({ bridges }) => bridges.map(({ xcodePid }) => xcodePid);

/** Xcode 27 is selected, and its server is enabled. */
async function makeMac27(options = {}) {
  const mac = await makeMac({ profile: "27.0", ...options });
  const app = mac.install("Xcode");
  Object.assign(mac.settings, { selected: developerDirOf(app), headless: true });
  return { ...mac, app };
}

describe("the headless server", () => {
  it("is used once it is switched on, and also when its Xcode opens", async () => {
    const mac = await makeMac27();
    mac.simulator.approveAgent();
    mac.settings.headless = false;
    const service = await mac.serve();
    await mac.time.advance(1 * minutes);
    expect(service.state()).toBe("waiting-for-xcode");

    mac.settings.headless = true;
    await mac.time.advance(65 * seconds);
    expect(service.state()).toBe("ready");
    mac.open(mac.app);
    await mac.time.advance(1 * minutes);
    await service.reconnect();
    await service.until("ready");
    const bridge = { command: mcpbridgeOf(mac.app), xcodePid: unpinned };
    expect(mac.bridges).toMatchObject([bridge, bridge]);
    expect(mac.simulator.dialogs()).toEqual([]);
    expect(service.status().xcodes).toMatchObject([
      { path: mac.app, version: "27.0", pid: undefined },
    ]);
  });

  it.each(["Xcode Service", "XcodeService"])(
    "is no Xcode when it runs as %s, and names its app",
    async (name) => {
      const mac = await makeMac27();
      const beta = mac.install("Xcode-beta");
      mac.startServer(beta, name);
      mac.simulator.approveAgent();
      await (await mac.serve()).until("ready");
      expect(mac.bridges).toMatchObject([{ command: mcpbridgeOf(beta), xcodePid: unpinned }]);
    },
  );

  it("is that of the app in --xcode, or none", async () => {
    const mac = await makeMac27();
    const [beta, old] = [mac.install("Xcode-beta"), mac.install("Old", { profile: "26.6" })];
    mac.startServer(mac.app);
    expect((await mac.serve({ path: old })).state()).toBe("waiting-for-xcode");
    expect((await mac.serve({ path: "/Applications/Mistyped.app" })).state()).toBe("cannot-start");
    await mac.serve({ path: beta });
    expect(mac.bridges).toMatchObject([{ command: mcpbridgeOf(beta), xcodePid: unpinned }]);
  });

  it("serves beside an Xcode 26", async () => {
    const mac = await makeMac27();
    const old = mac.open(mac.install("Old", { profile: "26.6" }), 1 * minutes);
    await mac.serve();
    expect(pidsOf(mac).sort()).toEqual([old.pid, unpinned]);
  });

  it("is passed over for the Xcode in MCP_XCODE_PID", async () => {
    const mac = await makeMac27();
    const { pid } = mac.open(mac.app, 1 * minutes);
    vi.stubEnv("MCP_XCODE_PID", String(pid));
    await mac.serve();
    expect(pidsOf(mac)).toEqual([pid]);
  });

  it("takes over from a working child only at a reconnect, and gives way when it is switched off", async () => {
    const mac = await makeMac27();
    mac.settings.headless = false;
    const { pid } = mac.open(mac.app, 1 * minutes);
    const service = await mac.serve();
    mac.settings.headless = true;
    await mac.time.advance(2 * minutes);
    expect(pidsOf(mac)).toEqual([pid]);

    await service.reconnect();
    mac.settings.headless = false;
    await mac.time.advance(65 * seconds);
    expect(pidsOf(mac)).toEqual([pid, unpinned, pid]);
  });

  it("gives way as well when a later child of it stays silent", async () => {
    const mac = await makeMac27();
    const { pid } = mac.open(mac.app, 1 * minutes);
    await mac.serve();
    await mac.time.advance(1 * minutes);
    mac.settings.unpinned = { slowFirstList: true };
    mac.bridges[0].child.kill("SIGKILL");
    await mac.time.advance(40 * seconds);
    expect(pidsOf(mac)).toEqual([unpinned, unpinned, pid]);
  });

  it.each([{ slowFirstList: true }, { xcode: "unreachable" }])(
    "gives way to the running Xcode in time for a waiting call: %j",
    async (fault) => {
      const mac = await makeMac27();
      mac.settings.unpinned = fault;
      const { pid } = mac.open(mac.app, 1 * minutes);
      const service = await mac.serve();
      const agent = await service.connect();
      expect((await agent.call("XcodeListWorkspaces")).structuredContent.message).toMatch(
        /Weather/,
      );

      await mac.time.advance(5 * minutes);
      expect(pidsOf(mac).slice(-2)).toEqual([unpinned, pid]);
      expect(service.status().xcodes).toMatchObject([{ pid }]);
    },
  );
});

describe("approval by the headless server", () => {
  it("is not claimed until a call gets through, and the call that asks for it is sent", async () => {
    const mac = await makeMac27({ dialog: "manual" });
    const service = await mac.serve();
    const agent = await service.connect();
    expect(await agent.toolNames()).toContain("BuildProject");
    expect((await service.health()).name).toBe("waiting-for-approval");
    expect(service.explanation()).toMatch(/has not approved.*XcodeOpenWorkspace/);
    expect(mac.simulator.dialogs()).toEqual([]);

    const opening = agent.start("XcodeOpenWorkspace", {
      path: mac.simulator.addProject("shop").path,
    });
    await mac.time.advance(1 * minutes);
    mac.simulator.allow();
    expect((await mac.time.finish(opening.outcome)).isError).toBeUndefined();
    expect(service.state()).toBe("ready");
  });

  it("is noticed when it is given or withdrawn from a shell, with no call", async () => {
    const mac = await makeMac27();
    const service = await mac.serve();
    await service.until("waiting-for-approval");
    mac.simulator.approveAgent();
    expect((await service.health()).name).toBe("ready");

    mac.simulator.revokeAgent();
    await mac.time.advance(1 * minutes);
    expect(service.status().xcodes[0].state.name).toBe("waiting-for-approval");
  });
});

it("lists the tools again when a workspace opens", async () => {
  const mac = await makeMac27();
  const agent = await (await mac.serve()).connect();
  expect(await agent.toolNames()).not.toContain("DocumentationSearch");
  await agent.call("XcodeOpenWorkspace", { path: mac.simulator.addProject("shop").path });
  expect(await agent.toolNames()).toContain("DocumentationSearch");
});
