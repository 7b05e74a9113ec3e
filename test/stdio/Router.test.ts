/** Random traffic through the router, checked against a model of what each call should come to. */
import * as Cause from "effect/Cause";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Random from "effect/Random";
import { ChildProcessSpawner } from "effect/process/ChildProcessSpawner";
import { expect, it } from "vitest";
import { defaultPolicy } from "../support/policy.ts";
import { layerConfig } from "../../src/config/ServerSpec.ts";
import * as Json from "../../src/protocol/Json.ts";
import * as JsonRpc from "../../src/protocol/JsonRpc.ts";
import { ChildSpawner } from "../../src/stdio/Child.ts";
import { Router } from "../../src/stdio/Router.ts";
import { layerProcesses } from "../../src/stdio/StdioUpstream.ts";
import { scriptedServer, spawnerOf } from "./support/processes.ts";
import { makeTime, seconds } from "./support/time.ts";

const outcomeOf = (exit) => {
  if (Exit.isSuccess(exit)) return Json.decode(exit.value.result ?? exit.value.error);
  return Cause.hasInterruptsOnly(exit.cause) ? "cancelled" : Cause.squash(exit.cause).reason._tag;
};

function makeWorld(time, server, router) {
  const calls = [];
  const advance = (millis: number) => Effect.promise(() => time.advance(millis));
  const settle = advance(0);
  const wireIdOf = (call) => server.received("work").find(({ params }) => params.n === call.n)?.id;
  let hasExited = false;

  const request = Effect.fnUntraced(function* () {
    const n = calls.length;
    const actual = { outcomes: [], progress: [] };
    const fiber = yield* Effect.forkChild(
      router.request({
        method: "work",
        params: JsonRpc.params({
          n: Json.encode(n),
          _meta: Json.encode({ progressToken: "same" }),
        }),
        wantsProgress: true,
        report: ({ _tag, params }) =>
          _tag === "Progress" && actual.progress.push(Json.number(params.get("progress"))),
      }),
      { startImmediately: true },
    );
    fiber.addObserver((exit) => actual.outcomes.push(outcomeOf(exit)));
    calls.push({
      n,
      fiber,
      actual,
      expected: { outcomes: hasExited ? ["ServerEnded"] : [], progress: [] },
    });
  });

  const isOpen = ({ expected }) => expected.outcomes.length === 0;
  /** The first end stands. */
  const end = (call, outcome) => isOpen(call) && call.expected.outcomes.push(outcome);

  /** The child can only speak of a call that it has read. */
  const fromChild = (act) => (call, step: number) =>
    Effect.sync(() => {
      const id = hasExited ? undefined : wireIdOf(call);
      if (id !== undefined) act(server.child(), id, call, step);
    });

  const brokenReply = (id) => `{"jsonrpc":"2.0","id":${id},"result":{"a":oops}}`;

  const actions = [
    request,
    request,
    () => settle,
    () => advance(20 * seconds),
    Effect.fnUntraced(function* (call) {
      // What the child has written must arrive first. A call that it has not read can go at once.
      if (wireIdOf(call) !== undefined) yield* settle;
      end(call, "cancelled");
      call.fiber.interruptUnsafe();
    }),
    fromChild((child, id, call, step) => {
      end(call, { step });
      child.send({ id, result: { step } });
    }),
    fromChild((child, id, call, step) => {
      end(call, { code: step, message: "no" });
      child.send({ id, error: { code: step, message: "no" } });
    }),
    (call, step) =>
      fromChild((child, id) => {
        end(call, "UnreadableReply");
        child.write(brokenReply(id));
      })(call, step).pipe(Effect.andThen(settle), Effect.andThen(advance(1 * seconds))),
    fromChild((child, id, call, step) => {
      end(call, { step });
      child.write(brokenReply(id));
      child.send({ id, result: { step } });
    }),
    fromChild((child, progressToken, call, progress) => {
      if (isOpen(call)) call.expected.progress.push(progress);
      child.send({ method: "notifications/progress", params: { progressToken, progress } });
    }),
    fromChild((child, id) => child.write(`junk ${id}`)),
    fromChild((child, id) => child.send({ id: String(id), result: { stray: true } })),
    fromChild((child, id) => child.send({ id, method: "ping" })),
  ];

  const exit = Effect.gen(function* () {
    hasExited = true;
    for (const call of calls) end(call, "ServerEnded");
    server.child().exit({ code: 1 });
    yield* settle;
  });

  return { calls, request, actions, exit };
}

const steps = 150;

const play = Effect.fnUntraced(function* (time, server) {
  const child = yield* (yield* ChildSpawner).spawn({
    command: "server",
    args: [],
    env: {},
    secrets: [],
  });
  const router = yield* (yield* Router)
    .connect(child, () => Effect.void)
    .pipe(Effect.provide(layerConfig({ policy: defaultPolicy })));
  yield* Effect.forkScoped(Effect.flip(router.run));
  const { calls, request, actions, exit } = makeWorld(time, server, router);

  yield* request();
  const exitStep = yield* Random.nextIntBetween(steps / 2, steps - 1);
  for (let step = 0; step < steps; step++) {
    const action = yield* Random.choice(actions);
    yield* step === exitStep ? exit : action(yield* Random.choice(calls.slice(-6)), step);
  }
  return calls;
}, Effect.scoped);

it("ends each call once, with its own reply and progress, and sends none twice", async () => {
  const time = await makeTime();
  for (let seed = 1; seed <= 40; seed++) {
    const server = scriptedServer(time);
    const calls = await time.run(
      play(time, server).pipe(
        Random.withSeed(seed),
        Effect.provide(layerProcesses),
        Effect.provideService(ChildProcessSpawner, spawnerOf(server.spawn)),
      ),
    );
    for (const { n, actual, expected } of calls) {
      expect(actual, `seed ${seed}, call ${n}`).toEqual(expected);
    }

    const sent = server.received("work");
    expect(new Set(sent.map(({ params }) => params.n)).size).toBe(sent.length);
    expect(new Set(sent.map(({ id }) => id)).size).toBe(sent.length);
    for (const { params } of server.received("notifications/cancelled")) {
      const { n } = sent.find(({ id }) => id === params.requestId).params;
      expect(calls[n].expected.outcomes).toEqual(["cancelled"]);
    }
  }
});
