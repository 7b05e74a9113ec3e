import { expect, it } from "@effect/vitest";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as TestClock from "effect/testing/TestClock";
import * as Json from "../../src/protocol/Json.ts";
import * as JsonRpc from "../../src/protocol/JsonRpc.ts";
import * as Limits from "../../src/protocol/Limits.ts";
import { call, withProgress } from "../support/messages.ts";
import { makeBridge, members, newSession } from "./inMemory.ts";

it.effect("sends progress after each 10 s of silence, and none after the reply", () =>
  Effect.gen(function* () {
    const { start, notices } = yield* makeBridge();
    const { reply, held } = yield* start(withProgress(call("build"), "mine"));

    yield* TestClock.adjust("9 seconds");
    expect(notices).toEqual([]);
    yield* TestClock.adjust("11 seconds");
    expect(notices).toMatchObject([
      { progressToken: "mine", message: "Still running after 10 s." },
      { progressToken: "mine", message: "Still running after 20 s." },
    ]);

    yield* held.finish;
    yield* Fiber.join(reply);
    yield* TestClock.adjust("1 minute");
    expect(notices).toHaveLength(2);
  }),
);

it.effect("keeps values rising when its own mix with the server's", () =>
  Effect.gen(function* () {
    const { start, notices } = yield* makeBridge();
    const { held } = yield* start(withProgress(call("build")));

    for (const progress of [0, 1, 1, 0.5, 4]) {
      yield* TestClock.adjust("10 seconds");
      held.report({ _tag: "Progress", params: members({ progress, total: 4 }) });
    }
    yield* TestClock.adjust("10 seconds");

    const values = notices.map(({ progress }) => progress);
    expect(values).toHaveLength(11);
    expect(values).toEqual([...new Set(values)].sort((a, b) => a - b));
    expect(values).toEqual(expect.arrayContaining([1, 4]));
    expect(notices.filter(({ progress, total }) => progress > total)).toEqual([]);
  }),
);

it.effect("adds nothing while the server reports, or for a call with no token", () =>
  Effect.gen(function* () {
    const { start, notices } = yield* makeBridge();
    const { held } = yield* start(withProgress(call("build")));
    yield* start(call("build"));

    for (const progress of [1, 2, 3]) {
      yield* TestClock.adjust("8 seconds");
      held.report({ _tag: "Progress", params: members({ progress }) });
    }
    expect(notices.map(({ progress }) => progress)).toEqual([1, 2, 3]);
  }),
);

it.effect("cancels a call at its deadline, progress or not, and no other", () =>
  Effect.gen(function* () {
    const { bridge, start } = yield* makeBridge({ callTimeoutSeconds: 60 });
    const early = yield* start(withProgress(call("build")));
    yield* TestClock.adjust("59 seconds");
    early.held.report({ _tag: "Progress", params: members({ progress: 1 }) });
    const late = yield* start(call("build"));
    expect(early.held.isCancelled).toBe(false);

    yield* TestClock.adjust("1 second");
    const { error } = yield* Fiber.join(early.reply);
    expect(error.message).toMatch(/timed out after 60 s.*may still have taken effect/);
    expect([early.held.isCancelled, late.held.isCancelled]).toEqual([true, false]);
    expect(bridge.status(0).recent.map(({ outcome }) => outcome)).toEqual(["timed-out"]);
  }),
);

it.effect(
  "gives each queued call its whole timeout, and fails one unsent that waits for five",
  () =>
    Effect.gen(function* () {
      const { ask, nextCall, methods } = yield* makeBridge({
        callTimeoutSeconds: 60,
        serial: true,
      });
      const replies = yield* Effect.forEach(Array.from({ length: 7 }), () =>
        Effect.forkChild(ask(newSession(), call("build"))),
      );
      for (let build = 0; build < 6; build++) {
        const held = yield* nextCall;
        yield* TestClock.adjust("55 seconds");
        yield* held.finish;
      }

      const outcomes = yield* Fiber.joinAll(replies);
      expect(outcomes.filter(({ result }) => result)).toHaveLength(6);
      expect(outcomes[6].error.message).toMatch(/waiting 300 s for test's build.*never sent/);
      expect(methods).toHaveLength(6);
    }),
);

it.effect(
  "refuses a call while those in flight hold too many bytes, and takes it once one has ended",
  () =>
    Effect.gen(function* () {
      const { bridge, nextCall } = yield* makeBridge();
      const client = newSession();
      // Every call shares the one text, so the test needs little memory.
      const text = Json.encode("x".repeat(Limits.inFlightBytes / 64 - 100));
      const params = JsonRpc.params({ name: Json.encode("write"), arguments: text });
      const request = { _tag: "Request", id: Json.encode(1), method: "tools/call", params };
      const send = client.fork(bridge.answer(request, { client, send: () => false }));

      yield* Effect.replicateEffect(send, 64);
      const [first] = yield* Effect.replicateEffect(nextCall, 64);
      const refused = Json.decode(yield* Effect.flatMap(send, Fiber.join));
      expect(refused.error.message).toMatch(/512 MiB of their arguments, so this one was not sent/);

      yield* first.finish;
      yield* send;
      expect((yield* nextCall).tool).toBe("write");
    }),
);

it.effect("sends no call that its own batch cancels, and answers the rest", () =>
  Effect.gen(function* () {
    const { ask, methods } = yield* makeBridge();
    const cancel = (requestId) => ({ method: "notifications/cancelled", params: { requestId } });
    const batch = [{ ...call("XcodeRM"), id: 7 }, { id: 8, method: "ping" }, cancel(7)];
    expect(yield* ask(newSession(), batch)).toEqual([{ jsonrpc: "2.0", id: 8, result: {} }]);
    expect(methods).toEqual([]);
  }),
);
