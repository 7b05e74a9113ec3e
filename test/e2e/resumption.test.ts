import { once } from "node:events";
import { connect as connectSocket, createServer } from "node:net";
import { expect, it, onTestFinished } from "vitest";
import { connect, connectV2, textOf } from "../support/clients.ts";
import { call, cancel, textIn, withProgress } from "../support/messages.ts";
import { openSession } from "../support/peers.ts";
import { finalMessage } from "../support/raw.ts";
import { shareScripted, startScripted } from "../support/scripted.ts";
import { until } from "../support/waiting.ts";

const { server, bridge } = shareScripted();

/** Starts a call, reads its first progress, and drops the stream. */
async function dropAfterProgress(session, scripted = server) {
  const pending = session.send(withProgress(call("hold", {}, "build")));
  const held = await scripted.held();
  held.progress(1);
  const { inbox, events, hangUp } = await pending;
  await inbox.first("notifications/progress");
  hangUp();
  return { held, events, lastEventId: events.at(-1).id };
}

it("replays what a dropped stream missed, on that stream alone", async () => {
  const session = await openSession(bridge);
  const standalone = await session.openStream();
  const { held, lastEventId } = await dropAfterProgress(session);
  held.progress(2);
  held.release("built");
  await server.settle();
  expect(server.cancelledIds()).toEqual([]);

  const resumed = await session.openStream(lastEventId);
  await resumed.ended;
  const [progress, reply, ...more] = resumed.inbox.messages;
  expect([progress.params.progress, reply.id, textIn(reply), more]).toEqual([
    2,
    "build",
    "built",
    [],
  ]);
  // A server that has just started announces its lists there.
  const isOfTheCall = ({ method }) => !method?.endsWith("list_changed");
  expect(standalone.inbox.messages.filter(isOfTheCall)).toEqual([]);
  expect((await session.openStream(resumed.events.at(-1).id)).status).toBe(204);
});

it.each([
  ["2025-11-25", 1],
  ["2025-06-18", 0],
])("gives a %s stream %i empty events", async (revision, count) => {
  const { events } = await dropAfterProgress(await openSession(bridge, { revision }));
  expect(events.filter(({ data }) => data === "")).toHaveLength(count);
});

it("gives another session nothing of the stream", async () => {
  const { held, lastEventId } = await dropAfterProgress(await openSession(bridge));
  held.release("private");
  await server.settle();

  const other = await openSession(bridge);
  expect((await finalMessage(other.openStream(lastEventId))).error.message).toMatch(/lost/);
  expect(other.inbox.lines.join()).not.toContain("private");
});

it("has nothing more for a call that was cancelled", async () => {
  const session = await openSession(bridge);
  const { lastEventId } = await dropAfterProgress(session);
  await session.send(cancel("build"));
  await expect.poll(server.cancelledIds).toHaveLength(1);
  expect((await session.openStream(lastEventId)).status).toBe(204);
});

it("says after a restart that a reply is lost, unless it was delivered", async () => {
  const { server, bridge } = await startScripted();
  const session = await openSession(bridge);
  const failed = await dropAfterProgress(session, server);
  failed.held.fail({ code: 1, message: "No" });
  const delivered = await session.openStream(failed.lastEventId);
  await delivered.ended;
  const running = await dropAfterProgress(session, server);

  await bridge.restart("SIGKILL");
  const { id, error } = await finalMessage(session.openStream(running.lastEventId));
  expect([id, error.message]).toEqual(["build", expect.stringContaining("The reply is lost")]);
  expect((await session.openStream(delivered.events.at(-1).id)).status).toBe(204);
});

/** The service behind a relay whose connections can be cut. */
async function behindUnsteadyLink() {
  const sockets = [];
  let resumedStreams = 0;
  const relay = createServer((near) => {
    const far = connectSocket(bridge.port, "127.0.0.1");
    let isResuming = false;
    near.on("data", (bytes) => (isResuming ||= bytes.includes("last-event-id")));
    far.on("data", (bytes) => (resumedStreams += isResuming && bytes.includes("200 OK") ? 1 : 0));
    near.pipe(far).pipe(near);
    sockets.push(...[near, far].map((socket) => socket.on("error", () => {})));
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  const cut = () => sockets.splice(0).forEach((socket) => socket.end());
  onTestFinished(() => void relay.close());
  onTestFinished(cut);
  return {
    url: `http://127.0.0.1:${relay.address().port}`,
    cut,
    resumedStreams: () => resumedStreams,
  };
}

it("gets a result to both official clients through two drops", async () => {
  const link = await behindUnsteadyLink();
  const [v1, v2] = [await connect(link), await connectV2(link, "http", "legacy")];
  let progressCount = 0;
  const options = { onprogress: () => progressCount++ };
  const params = { name: "hold", arguments: {} };
  const results = [v1.callTool(params, undefined, options), v2.callTool(params, options)];
  const calls = [await server.held(), await server.held()];
  for (const held of calls) held.progress(1);
  await until(() => progressCount === 2);

  link.cut();
  await until(() => link.resumedStreams() === 2);
  link.cut();
  for (const held of calls) held.release("built");
  expect((await Promise.all(results)).map(textOf)).toEqual(["built", "built"]);
  expect(server.received("tools/call")).toHaveLength(2);
});
