/** Calls that take turns, first come first served. A turn is held by the call's scope. */
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Latch from "effect/Latch";
import * as Ref from "effect/Ref";
import * as Scope from "effect/Scope";
import { ServerConfig } from "../config/ServerSpec.ts";
import { type Call, type CallEvent, isAbandoned } from "../contract/Call.ts";
import { CallError } from "../contract/CallError.ts";
import type { Upstream } from "../contract/Upstream.ts";

export interface Turn {
  /** Waits for the calls ahead, and keeps the turn until the scope closes. A scope that has it already goes on. */
  readonly take: (call: Call) => Effect.Effect<void, CallError, Scope.Scope>;
  /** Open while no call has the turn. */
  readonly free: Latch.Latch;
}

/** Telling every waiting call of every change would cost the square of the queue's length. */
const callsKeptInformed = 32;

/** `ready` is the server's. When that is down, the queued calls wait for it together, not one after another. */
export const make = (ready: Upstream["ready"]): Turn => {
  /** Each call by its scope, with the signal that its turn has come. The first one has the turn. */
  const queue = new Map<Scope.Scope, { call: Call; granted: Deferred.Deferred<void> }>();
  const free = Latch.makeUnsafe(true);

  const join = (scope: Scope.Scope, call: Call) => {
    const [ahead] = queue.values();
    const granted = Deferred.makeUnsafe<void>();
    queue.set(scope, { call, granted });
    free.closeUnsafe();
    if (ahead === undefined) Deferred.doneUnsafe(granted, Effect.void);
    else call.report?.({ _tag: "Waiting", blocker: ahead.call, queue });
    return granted;
  };

  const leave = (scope: Scope.Scope) => {
    queue.delete(scope);
    const [first] = queue.values();
    if (first === undefined) return void free.openUnsafe();
    const { call: next, granted } = first;
    if (Deferred.isDoneUnsafe(granted)) return;

    let informed = 0;
    for (const { call: waiting } of queue.values()) {
      if (informed++ > callsKeptInformed) break;
      waiting.report?.({ _tag: "Waiting", blocker: waiting === next ? undefined : next, queue });
    }
    Deferred.doneUnsafe(granted, Effect.void);
  };

  const take = Effect.fnUntraced(function* (call: Call) {
    const scope = yield* Effect.scope;
    const granted =
      queue.get(scope)?.granted ??
      (yield* Effect.acquireRelease(
        Effect.sync(() => join(scope, call)),
        () => Effect.sync(() => leave(scope)),
      ));
    while (!Deferred.isDoneUnsafe(granted)) {
      yield* ready;
      // The system gives no notice when the agent's process ends, so look once a second.
      yield* Effect.timeoutOption(Deferred.await(granted), "1 second");
      // When several calls are cancelled at once, let this one's cancellation arrive before it is sent.
      yield* Effect.yieldNow;
      if (yield* isAbandoned(call)) return yield* new CallError({ _tag: "AgentEnded" });
    }
  });

  return { take, free };
};

/**
 * Like `Effect.scoped`, but the scope is closed by a fiber in `background`. So a caller gets its answer
 * at once, while a finalizer keeps the turn until the server has finished. Such a wait has to be interruptible.
 */
export const scopedIn =
  (background: Scope.Scope) =>
  <A, E, R>(work: Effect.Effect<A, E, R>) =>
    Effect.acquireUseRelease(
      Scope.make(),
      (scope) => Scope.provide(work, scope),
      (scope, exit) =>
        Effect.forkIn(Scope.close(scope, exit), background, {
          startImmediately: true,
          uninterruptible: true,
        }),
    );

/** `--serial`: clients' calls go to the server one at a time. */
export const serial = Effect.fnUntraced(function* (next: Upstream) {
  const { policy } = yield* ServerConfig;
  const turn = make(next.ready);

  const inTurn = Effect.fnUntraced(
    function* (call: Call) {
      // A call is dropped if its agent's process ends while it waits, so that process has to be known.
      if (!turn.free.isOpen() && call.caller) {
        const { method, params, caller } = call;
        yield* Effect.forkScoped(
          Effect.flatMap(caller.agent, ({ locate }) => locate({ method, params })),
        );
      }
      yield* turn.take(call);
      // The server may carry on with a cancelled call.
      const finished = Latch.makeUnsafe(true);
      yield* Effect.addFinalizer(() => Effect.interruptible(finished.await));
      const report = (event: CallEvent) => {
        if (event._tag === "Sent") finished.closeUnsafe();
        if (event._tag === "Finished") finished.openUnsafe();
        call.report?.(event);
      };
      return yield* next.request({ ...call, report });
    },
    scopedIn(yield* Effect.scope),
  );

  return {
    ...next,
    request: (call) =>
      // Clients soon give up on a list, and a server asks them nothing while it makes one.
      Ref.getUnsafe(policy).serial && call.caller && call.method !== "tools/list"
        ? inTurn(call)
        : next.request(call),
  } satisfies Upstream;
});
