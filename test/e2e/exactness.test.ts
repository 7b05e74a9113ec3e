import { expect, it } from "vitest";
import { transports } from "../support/clients.ts";
import { call, cancel, echo, request, textIn, withProgress } from "../support/messages.ts";
import { drain, openPeer, openPeers, openSession } from "../support/peers.ts";
import { finalMessage, post } from "../support/raw.ts";
import { shareScripted } from "../support/scripted.ts";
import { until } from "../support/waiting.ts";

const { server, bridge } = shareScripted(["--deny-tool", "return"]);

const callLine = (id: string, params: string) =>
  `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":${params}}`;

/** What the server reads when a client posts `body`. */
const upstreamLine = async (body) => textIn((await post(`${bridge.url}/mcp`, body)).json);

it("gives back each id as it was written, and sends integers of its own upstream", async () => {
  const ids = ["0", "1", '"1"', '""', "-7", "9007199254740993", "9007199254740992", '"\\u00e9 é"'];
  for (const peer of await openPeers(bridge)) {
    for (const id of ids) peer.send(callLine(id, JSON.stringify(echo(id).params)));

    for (const id of ids) {
      const reply = await until(() =>
        peer.inbox.messages.find((m) => m.result?.content?.[0].text === id),
      );
      expect(peer.inbox.lines[peer.inbox.messages.indexOf(reply)]).toContain(`"id":${id},`);
    }
  }
  await server.settle();
  const upstreamIds = server.received("tools/call").map(({ id }) => id);
  expect(upstreamIds.every(Number.isSafeInteger)).toBe(true);
  expect(new Set(upstreamIds).size).toBe(ids.length * transports.length);
});

it("leaves numbers, escapes and unknown fields alone in both directions", async () => {
  const payload = '{"big":18446744073709551615,"real":1.10,"huge":1e400,"text":"\\ud83d 😀 \\/"}';
  expect(await upstreamLine(callLine("1", `{"name":"raw","x":${payload}}`))).toContain(payload);

  for (const peer of await openPeers(bridge)) {
    peer.send(call("hold", {}, 5));
    server.send(`{"jsonrpc":"2.0","id":${(await server.held()).id},"result":${payload}}`);
    await peer.inbox.replyTo(5);
    expect(peer.inbox.lines).toContain(`{"jsonrpc":"2.0","id":5,"result":${payload}}`);
  }
});

it("carries text whose characters are split between reads", async () => {
  const message = "😀你é".repeat(60_000);
  for (const peer of await openPeers(bridge)) {
    expect(textIn(await peer.ask(echo(message))) === message).toBe(true);
  }
});

it("escapes the characters at which Swift ends a line", async () => {
  const line = await upstreamLine(call("raw", { text: "a\u0085b\u2028c\u2029d" }));
  expect(line).toContain(String.raw`"a\u0085b\u2028c\u2029d"`);
});

it("takes a pretty-printed body with CRLF and a byte order mark", async () => {
  const message = { jsonrpc: "2.0", ...call("raw", { lines: ["one\r\ntwo"] }) };
  const body = `\ufeff${JSON.stringify(message, null, "\t").replaceAll("\n", "\r\n")}\r\n`;
  expect(JSON.parse(await upstreamLine(body)).params).toEqual(message.params);
});

it("sends upstream only the method, id, name and token that it routed on", async () => {
  const line = await upstreamLine(
    String.raw`{"jsonrpc":"2.0","id":"mine","\u0069d":"mine too","method":"ping","m\u0065thod":"tools/call",` +
      String.raw`"params":{"name":"return","n\u0061me":"raw","_meta":{"progressToken":"a","progress\u0054oken":"b"}}}`,
  );
  const { id } = JSON.parse(line);
  expect(line).toBe(callLine(id, `{"name":"raw","_meta":{"progressToken":${id}}}`));
});

it.each([
  '{"name":"echo","name":"return"}',
  String.raw`{"name":"r\u0065turn"}`,
  '{"name":"echo","Name":"return"}',
])("does not let %s past the tool filter", async (params) => {
  const { json } = await post(`${bridge.url}/mcp`, callLine("1", params));
  expect(json.error.code).toBe(-32602);
  await server.settle();
  expect(server.received("tools/call")).toEqual([]);
});

it("keeps apart the replies and progress of clients that use one id and one token", async () => {
  const peers = await openPeers(bridge);
  const calls = [];
  for (const peer of peers) {
    peer.send(withProgress(call("hold", {}, 1), 1));
    calls.push(await server.held());
  }
  for (const [index, held] of [...calls.entries()].toReversed()) {
    held.progress(index + 10);
    held.release(`for ${index}`);
    held.progress(99);
  }
  await server.settle();

  for (const [index, peer] of peers.entries()) {
    expect(textIn(await peer.inbox.replyTo(1))).toBe(`for ${index}`);
    await drain(peer);
    expect(peer.inbox.messages.filter(({ id }) => id === 1)).toHaveLength(1);
    expect(peer.inbox.paramsOf("notifications/progress")).toEqual([
      { progressToken: 1, progress: index + 10 },
    ]);
  }
});

it("cancels only the call that a client names, and drops its late reply", async () => {
  const bystander = await openSession(bridge);
  bystander.send(call("hold", {}, 1));
  const untouched = await server.held();

  const cancelled = [];
  for (const peer of await openPeers(bridge)) {
    peer.send(call("hold", {}, 1));
    const target = await server.held();
    peer.send(call("hold", {}, "1"));
    const namesake = await server.held();

    await peer.send(cancel("nothing"));
    await peer.send(cancel(1));
    cancelled.push(target.id);
    await expect.poll(server.cancelledIds).toEqual(cancelled);
    target.release("late");
    namesake.release("kept");
    expect(textIn(await peer.inbox.replyTo("1"))).toBe("kept");
    expect(peer.inbox.messages.filter(({ id }) => id === 1)).toEqual([]);
  }
  untouched.release("kept");
  expect(textIn(await bystander.inbox.replyTo(1))).toBe("kept");
  expect(server.pids).toHaveLength(1);
});

it("ends the POST of a cancelled request, whatever it was waiting for", async () => {
  const session = await openSession(bridge);
  const pending = session.send(request("resources/subscribe", { uri: "hold:slow" }, 1));
  await server.held("hold:slow");
  await session.send(cancel(1));
  expect(await finalMessage(pending)).toBeUndefined();
  expect(await pending).toMatchObject({ status: 200, type: "text/event-stream" });
});

it("lets no one cancel a call without its session", async () => {
  const owner = await openSession(bridge);
  owner.send(call("hold", {}, 1));
  const { id } = await server.held();

  const url = `${bridge.url}/mcp`;
  expect((await post(url, cancel(1))).status).toBe(202);
  expect((await post(url, cancel(id))).status).toBe(202);
  const disguised = await post(url, { id: 2, ...cancel(id) });
  expect(disguised.json.error.code).toBe(-32601);
  await server.settle();
  expect(server.cancelledIds()).toEqual([]);
});

it("answers two POSTs with one id each on its own, and cancels neither", async () => {
  const session = await openSession(bridge);
  const firstPost = session.send(call("hold", {}, 7));
  const first = await server.held();
  const secondPost = session.send(call("hold", {}, 7));
  const second = await server.held();

  await session.send(cancel(7));
  second.release("second");
  first.release("first");
  expect(textIn(await finalMessage(firstPost))).toBe("first");
  expect(textIn(await finalMessage(secondPost))).toBe("second");
});

it("refuses an id that is still in use on an SSE session", async () => {
  const peer = await openPeer(bridge, "sse");
  peer.send(call("hold", {}, 7));
  const held = await server.held();

  expect((await peer.send(echo("again", 7))).status).toBe(409);
  held.release("first");
  expect(textIn(await peer.inbox.replyTo(7))).toBe("first");
  expect((await peer.send(echo("again", 7))).status).toBe(202);
});
