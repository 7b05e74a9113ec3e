import { expect, it } from "vitest";
import { startBridge } from "../support/bridge.ts";
import { connect, connectV2, transports } from "../support/clients.ts";
import { makeSimulator } from "../support/simulator.ts";

const namesOf = async (client) => (await client.listTools()).tools.map(({ name }) => name);

it("lists the core tools on every transport, also across a restart", async () => {
  const bridge = await startBridge(["--", ...makeSimulator({ profile: "27.0" }).command]);
  const options = { tools: "core" };
  const clients = await Promise.all([
    ...transports.map((transport) => connect(bridge, transport, options)),
    connectV2(bridge, "http", "pinned", options),
  ]);
  const [core, ...others] = await Promise.all(clients.map(namesOf));
  expect(core).toContain("BuildProject");
  expect(core).not.toContain("AddEntitlement");
  expect(others).toEqual([core, core, core]);
  expect(await namesOf(await connect(bridge))).toContain("AddEntitlement");
  await expect(connect(bridge, "http", { tools: "cor" })).rejects.toThrow(/core or all/);

  await bridge.stop();
  expect(await namesOf(await connect(bridge, "stdio", options))).toEqual(core);
  await bridge.restart();
  expect(await namesOf(clients[0])).toEqual(core);
});
