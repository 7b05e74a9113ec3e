import { expect, it } from "@effect/vitest";
import * as Effect from "effect/Effect";
import * as TestClock from "effect/testing/TestClock";
import * as Resumption from "../../src/http/transport/Resumption.ts";
import { ReplyStream } from "../../src/http/transport/Resumption.ts";
import * as Limits from "../../src/protocol/Limits.ts";
import { newSession } from "../server/inMemory.ts";

const lost = [expect.stringContaining("The reply is lost")];

/** A stream that is kept, and what a client that comes back for all of it gets. */
const keepStream = Resumption.Resumption.useSync(({ keep, find }) => {
  const [client, stream] = [newSession(), new ReplyStream()];
  const firstId = Resumption.eventId(keep(client, stream, "1"), 0);

  function resume() {
    const messages = [];
    find(client, firstId).stream.attach({ send: (message) => messages.push(message), end() {} }, 0);
    return messages;
  }
  return { stream, resume };
});

it.effect("keeps a reply for 10 minutes, however long its call ran", () =>
  Effect.gen(function* () {
    const { stream, resume } = yield* keepStream;
    yield* TestClock.adjust("25 minutes");
    stream.end("reply");
    yield* TestClock.adjust("9 minutes");
    expect(resume()).toEqual(["reply"]);
    yield* TestClock.adjust("2 minutes");
    expect(resume()).toEqual(lost);
  }).pipe(Effect.provide(Resumption.layer)),
);

it.effect("keeps the reply and the last 100 messages before it", () =>
  Effect.gen(function* () {
    const { stream, resume } = yield* keepStream;
    const messages = Array.from({ length: 150 }, (_, index) => String(index));
    resume();
    for (const message of messages) stream.push(message);
    stream.end("reply");
    expect(resume()).toEqual([...messages.slice(50), "reply"]);
  }).pipe(Effect.provide(Resumption.layer)),
);

it.effect("lets the oldest replies go for space, but not for one that could never fit", () =>
  Effect.gen(function* () {
    const [oldest, tooLarge, filling] = yield* Effect.all([keepStream, keepStream, keepStream]);
    oldest.stream.end("reply");
    tooLarge.stream.end("x".repeat(Limits.resumeBytes + 1));
    expect([oldest.resume(), tooLarge.resume()]).toEqual([["reply"], lost]);

    filling.stream.end("x".repeat(Limits.resumeBytes));
    expect(oldest.resume()).toEqual(lost);
    expect(filling.resume()[0]).toHaveLength(Limits.resumeBytes);
  }).pipe(Effect.provide(Resumption.layer)),
);
