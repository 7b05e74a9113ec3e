/** A raw client on each transport, all with one shape: `send`, `ask` and an `inbox`. */
import { createInterface } from "node:readline";
import { launch, type RunningBridge } from "./bridge.ts";
import { type Transport, transports } from "./clients.ts";
import { initialize, request, toLine } from "./messages.ts";
import { http, Inbox, post, postModern } from "./raw.ts";
import { until } from "./waiting.ts";

export interface PeerOptions {
  revision?: string;
  capabilities?: object;
  /** `/NAME`, for a server other than the default one. */
  prefix?: string;
}

function peerOf(inbox: Inbox, send) {
  const ask = (message) => {
    send(message);
    return inbox.replyTo(message.id);
  };
  return { inbox, send, ask };
}

async function shakeHands(peer, { revision, capabilities }: PeerOptions) {
  await peer.ask(initialize(revision, capabilities));
  await peer.send({ method: "notifications/initialized" });
  return peer;
}

/** A Streamable HTTP session with no GET stream until `openStream` is called. */
export async function openSession(bridge: RunningBridge, options: PeerOptions = {}) {
  const url = `${bridge.url}${options.prefix ?? ""}/mcp`;
  const inbox = new Inbox();
  const onLine = (line: string) => inbox.add(line);
  const opened = await post(url, initialize(options.revision, options.capabilities), {}, onLine);
  const headers = { "mcp-session-id": opened.headers["mcp-session-id"] };

  return {
    ...peerOf(inbox, (message, extra = {}) => post(url, message, { ...headers, ...extra }, onLine)),
    headers,
    openStream: (lastEventId?: string) =>
      http(url, { headers: { ...headers, "last-event-id": lastEventId }, onLine }),
    close: () => http(url, { method: "DELETE", headers }),
  };
}

/** An HTTP+SSE session that has sent nothing yet. */
export async function openSse(bridge: RunningBridge, { prefix = "" }: PeerOptions = {}) {
  const stream = await http(`${bridge.url}${prefix}/sse`);
  const endpoint = await until(() => stream.events.find(({ event }) => event === "endpoint"));
  const send = (message) => post(bridge.url + endpoint.data, message);
  return { ...peerOf(stream.inbox, send), stream, close: stream.hangUp };
}

/** The `stdio` command, which has been sent nothing yet. A line on its stdout that is not JSON throws. */
export function openStdio({ port, home }: { port: number; home?: string }, args = [], env = {}) {
  const running = launch(["stdio", "--port", String(port), ...args], { home, env });
  const { stdin, stdout } = running.child;
  const inbox = new Inbox();
  createInterface({ input: stdout }).on("line", (line) => inbox.add(line));
  const send = (message) => void stdin.write(`${toLine(message)}\n`);
  return { ...running, ...peerOf(inbox, send), close: () => running.stop() };
}

/** A 2026-07-28 client over HTTP. */
export function openModern(bridge: RunningBridge) {
  const inbox = new Inbox();
  return peerOf(inbox, (message, headers = {}) =>
    postModern(`${bridge.url}/mcp`, message, headers, (line) => inbox.add(line)),
  );
}

/** Past the handshake, and with a stream open. */
export async function openPeer(
  bridge: RunningBridge,
  transport: Transport,
  options: PeerOptions = {},
) {
  if (transport === "sse") return shakeHands(await openSse(bridge, options), options);
  if (transport === "stdio") return shakeHands(openStdio(bridge), options);
  const session = await openSession(bridge, options);
  return { ...session, stream: await session.openStream() };
}

export const openPeers = (bridge: RunningBridge, options: PeerOptions = {}) =>
  Promise.all(transports.map((transport) => openPeer(bridge, transport, options)));

/** A round trip, so that whatever the bridge had for these clients has had its chance to arrive. */
export const drain = (...peers) => Promise.all(peers.map((peer) => peer.ask(request("ping"))));
