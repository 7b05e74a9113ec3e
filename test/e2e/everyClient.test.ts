import { expect, it } from "vitest";
import { connect, connectV2, textOf, transports } from "../support/clients.ts";
import { startScripted } from "../support/scripted.ts";
import { eventually } from "../support/waiting.ts";

/** The 2.x client has 2026-07-28 on `/mcp` and stdio alone. */
const v2Setups = [
  ...transports.flatMap((transport) => [
    [transport, "legacy"],
    [transport, "auto"],
  ]),
  ["http", "pinned"],
  ["stdio", "pinned"],
];

it("serves every official client at once, through a killed child and a restarted service", async () => {
  const { server, bridge } = await startScripted();
  const [v1, v2] = await Promise.all([
    Promise.all(transports.map((transport) => connect(bridge, transport))),
    Promise.all(v2Setups.map(([transport, mode]) => connectV2(bridge, transport, mode))),
  ]);
  const clients = [...v1, ...v2];
  expect(v2.map((client) => client.getProtocolEra())).toEqual(
    v2Setups.map(([, mode]) => (mode === "legacy" ? "legacy" : "modern")),
  );

  async function expectOwnEcho(client, index) {
    const message = `client ${index}`;
    expect((await client.listTools()).tools.map(({ name }) => name)).toContain("echo");
    expect(textOf(await client.callTool({ name: "echo", arguments: { message } }))).toBe(message);
  }
  await Promise.all(clients.map(expectOwnEcho));
  expect(server.received("initialize")).toHaveLength(1);

  const inFlight = clients.map((client) =>
    client.callTool({ name: "hold", arguments: {} }).catch(String),
  );
  await Promise.all(clients.map(() => server.held()));
  server.crash();
  for (const failure of await Promise.all(inFlight)) expect(failure).toMatch(/killed by SIGKILL/);
  await Promise.all(clients.map(expectOwnEcho));

  await bridge.restart();
  // An SSE client posts to its old endpoint until it has opened a new stream.
  const isOnSse = (client) => client.transport.constructor.name === "SSEClientTransport";
  await Promise.all(
    clients.map((client, index) =>
      isOnSse(client)
        ? eventually(() => expectOwnEcho(client, index))
        : expectOwnEcho(client, index),
    ),
  );
  expect(server.pids).toHaveLength(3);
});
