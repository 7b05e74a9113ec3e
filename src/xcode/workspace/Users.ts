/** The agents that share something. Each holds it in its own scope, and so lets go when it goes. */
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as FiberHandle from "effect/FiberHandle";
import * as Scope from "effect/Scope";
import type { Agent, Caller } from "../../contract/Call.ts";

export interface Users {
  /** Does not wait for the caller's agent to be found. */
  readonly join: (caller: Caller) => Effect.Effect<unknown>;
  /** Gives the agents that remain. */
  readonly leave: (agent: Agent) => Effect.Effect<ReadonlyArray<Agent>>;
}

/** A one-shot caller is gone at once, but its next command may want this one's build log or scheme. */
const keptForOneShot = "10 minutes";

export const make = Effect.fnUntraced(function* (hold: Effect.Effect<unknown, never, Scope.Scope>) {
  const scope = yield* Effect.scope;
  const holds = new Map<Agent, Scope.Closeable>();
  const oneShots = yield* FiberHandle.make();
  const holdForOneShot = Effect.scoped(Effect.andThen(hold, Effect.sleep(keptForOneShot)));

  const add = Effect.fnUntraced(function* (agent: Agent) {
    if (agent.isOneShot) return yield* FiberHandle.run(oneShots, holdForOneShot);
    const agentsScope = yield* agent.scope;
    if (holds.has(agent)) return;
    const held = Scope.forkUnsafe(agentsScope);
    holds.set(agent, held);
    yield* Scope.provide(hold, held);
    yield* Scope.addFinalizer(
      held,
      Effect.sync(() => holds.delete(agent)),
    );
  }, Effect.uninterruptible);

  return {
    join: ({ client, agent }) =>
      client.agent && holds.has(client.agent)
        ? Effect.void
        : hold.pipe(
            Effect.andThen(Effect.flatMap(agent, add)),
            Effect.scoped,
            Effect.forkIn(scope, { startImmediately: true }),
          ),
    leave: Effect.fnUntraced(function* (agent) {
      const held = holds.get(agent);
      if (held !== undefined) yield* Scope.close(held, Exit.void);
      return [...holds.keys()].filter((other) => !other.isGone());
    }),
  } satisfies Users;
});
