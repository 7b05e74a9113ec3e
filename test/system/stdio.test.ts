import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { expect, it, onTestFinished } from "vitest";
import * as Product from "../../src/platform/Product.ts";
import { launch, startBridge } from "../support/bridge.ts";
import { suspend } from "../support/faults.mjs";
import {
  call,
  cancel,
  echo,
  initialize,
  listen,
  metaKey,
  modern,
  request,
  textIn,
  toLine,
} from "../support/messages.ts";
import { drain, openPeer, openStdio } from "../support/peers.ts";
import { shareScripted, startScripted } from "../support/scripted.ts";

const { server, bridge } = shareScripted();

const acknowledged = "notifications/subscriptions/acknowledged";
const updated = "notifications/resources/updated";

it("answers what was piped in, writes nothing else, and exits", async () => {
  const peer = openStdio(bridge);
  const lines = [
    `\ufeff${toLine(initialize())}`,
    "",
    "not JSON",
    '{"id":1}',
    toLine(call("fill", { bytes: 2_000_000 }, 2)),
  ];
  peer.child.stdin.end(lines.join("\r\n"));

  expect(await peer.exited).toMatchObject({ code: 0, stderr: "" });
  expect(peer.inbox.messages).toHaveLength(4);
  expect((await peer.inbox.replyTo(null)).error).toEqual({
    code: -32700,
    message: expect.stringMatching(/not valid JSON.*one message a line/),
  });
  expect((await peer.inbox.replyTo(1)).error.code).toBe(-32600);
  expect(textIn(await peer.inbox.replyTo(2))).toHaveLength(2_000_000);
  expect(server.pids).toHaveLength(1);
});

it("speaks 2026-07-28, and then sends only what was listened for", async () => {
  const peer = openStdio(bridge);
  const witness = await openPeer(bridge, "sse");
  const isConnected = async () =>
    (await bridge.status()).clients.some(({ transport }) => transport === "stdio");
  await expect.poll(isConnected).toBe(true);
  server.notify("notifications/resources/list_changed");
  await witness.inbox.first("notifications/resources/list_changed");

  expect((await peer.ask(modern(request("server/discover")))).result.ttlMs).toBe(0);
  expect((await peer.ask(modern(request("ping")))).error.code).toBe(-32601);
  peer.send(listen({ resourceSubscriptions: ["test://a"] }, "mine"));
  await peer.inbox.first(acknowledged);
  server.notify(updated, { uri: "test://a" });
  await peer.inbox.first(updated);
  expect(peer.inbox.messages.flatMap(({ method }) => method ?? [])).toEqual([
    acknowledged,
    updated,
  ]);

  peer.send(cancel("mine"));
  await expect.poll(() => server.received("resources/unsubscribe")).toHaveLength(1);
});

it("refuses all of a batch that repeats a running id, and cancels its calls when it is stopped", async () => {
  const peer = await openPeer(bridge, "stdio");
  peer.send(call("hold", {}, 1));
  const held = await server.held();
  peer.send([echo("again", 1), echo("other", 2)]);
  const refusal = { code: -32600, message: expect.stringContaining("the id 1 is still running") };
  for (const id of [1, 2]) expect((await peer.inbox.replyTo(id)).error).toEqual(refusal);

  expect((await peer.stop()).code).toBe(0);
  await expect.poll(server.cancelledIds).toEqual([held.id]);
});

it("refuses a request that is past a limit under its own id", async () => {
  const manyArguments = Object.fromEntries(Array.from({ length: 100_000 }, (_, at) => [at, 0]));
  const { error } = await openStdio(bridge).ask(call("echo", manyArguments));
  expect(error.message).toContain("more than 100000");
});

it.each([
  ["first", '{"jsonrpc":"2.0","id":7,"method":"ping","params":{"text":"', '"}}', [7]],
  ["last", '{"jsonrpc":"2.0","method":"ping","params":{"text":"', '\\\\\\""},"id":7}', [null, 7]],
])("refuses a line as it passes the limit, whose id comes %s", async (_, start, end, ids) => {
  const peer = openStdio(bridge);
  peer.child.stdin.write(start + "x".repeat(33 * 2 ** 20));
  expect((await peer.inbox.replyTo(ids[0])).error.message).toContain("32 MiB");
  peer.child.stdin.write(`${end}\n`);
  expect(textIn(await peer.ask(echo("next", "next")))).toBe("next");
  expect(peer.inbox.messages.map(({ id }) => id)).toEqual([...ids, "next"]);
});

it("sends nothing to a listener that only looks like the service, and nor does call", async () => {
  const requests: string[] = [];
  const impostor = createHttpServer(({ method, url, headers }, response) => {
    requests.push(`${method} ${url} ${headers.authorization} ${headers["x-wikijs-token"]}`);
    response.writeHead(204, { [Product.versionHeader]: "0.3.0", [Product.proofHeader]: "x" }).end();
  });
  await once(impostor.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void impostor.close());
  const { port } = impostor.address();
  const [home, env] = [bridge.home, { WIKIJS_TOKEN: "key" }];

  const { error } = await openStdio({ port, home }, [], env).ask(echo("private"));
  expect(error.message).toContain("did not prove");
  const called = await launch(["call", "echo", `--port=${port}`], { home, env }).exited;
  expect(called).toMatchObject({ code: 4, stderr: expect.stringContaining("did not prove") });
  expect(new Set(requests)).toEqual(new Set(["OPTIONS /healthz undefined undefined"]));
});

it("ignores proxy variables", async () => {
  let proxied = 0;
  const proxy = createServer((socket) => socket.destroy()).on("connection", () => proxied++);
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());

  const url = `http://127.0.0.1:${proxy.address().port}`;
  const env = {
    HTTP_PROXY: url,
    http_proxy: url,
    NO_PROXY: "",
    no_proxy: "",
    NODE_USE_ENV_PROXY: "1",
  };
  expect(textIn(await openStdio(bridge, [], env).ask(echo("direct")))).toBe("direct");
  expect(proxied).toBe(0);
});

it("explains while the service is down, and sets its client up again when it is back", async () => {
  const { server, bridge } = await startScripted();
  const [legacy, stateless] = [await openPeer(bridge, "stdio"), openStdio(bridge)];
  await legacy.ask(request("resources/subscribe", { uri: "test://legacy" }));
  await legacy.ask(request("logging/setLevel", { level: "notice" }));
  stateless.send(
    listen({ toolsListChanged: true, resourceSubscriptions: ["test://modern"] }, "mine"),
  );
  await stateless.inbox.first(acknowledged);
  await server.reset();
  const inFlight = legacy.ask(call("hold"));
  await server.held();

  await bridge.stop("SIGKILL");
  expect((await inFlight).error.message).toMatch(/lost before it answered/);
  expect((await legacy.ask(echo("anyone?"))).error.message).toMatch(
    /not running.*xcode-mcp-bridge start/,
  );

  await startBridge(["--", ...server.command], bridge);
  expect(textIn(await legacy.ask(echo("back")))).toBe("back");
  expect(textIn(await stateless.ask(modern(echo("back"))))).toBe("back");
  for (const peer of [legacy, stateless]) {
    await peer.inbox.first("notifications/tools/list_changed");
  }
  const sent = (method: string) => server.received(method).map(({ params }) => params);
  await expect.poll(() => sent("resources/subscribe")).toContainEqual({ uri: "test://legacy" });
  await expect.poll(() => sent("resources/subscribe")).toContainEqual({ uri: "test://modern" });
  await expect.poll(() => sent("logging/setLevel")).toContainEqual({ level: "notice" });

  for (const uri of ["test://legacy", "test://modern"]) server.notify(updated, { uri });
  expect((await legacy.inbox.first(updated)).params).toEqual({ uri: "test://legacy" });
  expect((await stateless.inbox.first(updated)).params._meta).toEqual({
    [metaKey("subscriptionId")]: "mine",
  });
  expect(stateless.inbox.paramsOf(acknowledged)).toHaveLength(1);
  expect(legacy.inbox.lines.join()).not.toContain("replay");
  expect(server.received("tools/call").filter(({ params }) => params.name === "hold")).toHaveLength(
    1,
  );
});

it("gives a client that comes before the service its stored tools, and tells it when the service comes", async () => {
  const flags = ["--deny-tool", "hold"];
  const { server, bridge } = await startScripted(flags);
  const online = openStdio(bridge);
  const greet = async (peer) => [
    (await peer.ask(initialize("2025-06-18"))).result,
    (await peer.ask(request("tools/list"))).result,
  ];
  const expected = await greet(online);
  await online.close();
  await bridge.stop();

  const [legacy, stateless] = [openStdio(bridge), openStdio(bridge)];
  const stranger = openStdio({ port: bridge.port });
  expect(await greet(legacy)).toEqual(expected);
  expect((await legacy.ask(echo("early"))).error.message).toMatch(/not running/);
  expect((await greet(stranger))[1]).toEqual({ tools: [] });
  expect((await stateless.ask(modern(request("server/discover")))).result).toMatchObject({
    resultType: "complete",
    capabilities: expected[0].capabilities,
  });
  stateless.send(listen({ toolsListChanged: true }, "mine"));
  expect((await stateless.inbox.first(acknowledged)).params.notifications).toEqual({
    toolsListChanged: true,
  });
  expect((await stateless.ask(modern(request("tools/list")))).result).toMatchObject(expected[1]);

  const back = await startBridge([...flags, "--", ...server.command], bridge);
  for (const peer of [legacy, stateless]) {
    await peer.inbox.first("notifications/tools/list_changed");
  }
  expect(textIn(await legacy.ask(echo("now")))).toBe("now");
  expect((await back.status()).clients).toContainEqual(
    expect.objectContaining({ name: "raw client", revision: "2025-06-18" }),
  );
  expect(stateless.inbox.paramsOf(acknowledged)).toHaveLength(1);
});

it("gives one reply to a call that it sends while the service is frozen for 17 s", async () => {
  const { bridge } = await startScripted();
  const peer = await openPeer(bridge, "stdio");
  await drain(peer);
  const frozen = suspend([bridge.child.pid], 17_000);
  peer.send(echo("patient", "once"));
  await frozen;
  expect(textIn(await peer.inbox.replyTo("once"))).toBe("patient");
  await drain(peer);
  expect(peer.inbox.messages.filter(({ id }) => id === "once")).toHaveLength(1);
});
