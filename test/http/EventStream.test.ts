import { expect, it } from "@effect/vitest";
import * as Effect from "effect/Effect";
import * as Stream from "effect/Stream";
import * as TestClock from "effect/testing/TestClock";
import * as OpenResponses from "../../src/http/transport/OpenResponses.ts";
import * as Limits from "../../src/protocol/Limits.ts";

/** Stands for the connection, which is only ever touched to drop it. */
function makeRequest() {
  const socket = { isDestroyed: false, destroy: () => (socket.isDestroyed = true) };
  return { incoming: { socket } };
}

const bodyOf = ({ response }) => response.body.stream.pipe(Stream.decodeText(), Stream.mkString);

it.effect("sends a comment at once and every 15 s", () =>
  Effect.gen(function* () {
    const events = yield* OpenResponses.events(makeRequest());
    yield* TestClock.adjust("44 seconds");
    events.send("{}", "7");
    events.end();
    expect(yield* bodyOf(events)).toBe(":\n\n:\n\n:\n\nid: 7\nevent: message\ndata: {}\n\n");
  }).pipe(Effect.provide(OpenResponses.layer)),
);

it.effect("keeps slow JSON warm with white space", () =>
  Effect.gen(function* () {
    const body = yield* OpenResponses.slowJson(makeRequest());
    yield* TestClock.adjust("30 seconds");
    body.send("{}");
    body.end();
    expect(yield* bodyOf(body)).toBe("   {}");
  }).pipe(Effect.provide(OpenResponses.layer)),
);

it.effect("drops a client for a backlog, but not for one large message", () =>
  Effect.gen(function* () {
    const request = makeRequest();
    const events = yield* OpenResponses.events(request);
    const large = "x".repeat(Limits.clientBacklogBytes + 1);

    events.send(large);
    events.send("{}");
    expect(request.incoming.socket.isDestroyed).toBe(false);
    events.send(large);
    events.send("{}");
    expect(request.incoming.socket.isDestroyed).toBe(true);
  }).pipe(Effect.provide(OpenResponses.layer)),
);

it.effect(
  "drops the first clients to stall when together they hold too much, but no slow one",
  () =>
    Effect.gen(function* () {
      const message = "x".repeat(Limits.clientBacklogBytes / 2 - 100);
      const open = Effect.gen(function* () {
        const request = makeRequest();
        const events = yield* OpenResponses.events(request);
        events.send(message);
        yield* TestClock.adjust("1 second");
        return { socket: request.incoming.socket, body: events.response.body.stream };
      });
      const slow = yield* open;
      yield* Effect.forkChild(Stream.runForEach(slow.body, () => Effect.sleep("1 second")));
      const stalled = yield* Effect.all([open, open, open, open]);

      yield* TestClock.adjust("10 seconds");
      const dropped = [slow, ...stalled].map(({ socket }) => socket.isDestroyed);
      expect(dropped).toEqual([false, true, false, false, false]);
    }).pipe(Effect.provide(OpenResponses.layer)),
);
