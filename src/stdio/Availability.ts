/** A stdio server's current state, and the calls that wait for it to improve. */
import * as Clock from "effect/Clock";
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Latch from "effect/Latch";
import * as Layer from "effect/Layer";
import * as Option from "effect/Option";
import * as Stream from "effect/Stream";
import * as SubscriptionRef from "effect/SubscriptionRef";
import { CallError } from "../contract/CallError.ts";
import * as State from "../contract/State.ts";
import type { Connection } from "./Router.ts";

export interface Current {
  readonly state: State.State;
  readonly since: number;
  /** Present in the states that send calls. */
  readonly connection: Connection | undefined;
}

export interface Availability {
  readonly current: () => Current;
  /** The current one, and each that follows. */
  readonly changes: Stream.Stream<Current>;
  /** Unlike `connection`, this does not count as wanting the server. */
  readonly until: (isReached: (state: State.State) => boolean) => Effect.Effect<void>;
  readonly set: (state: State.State, connection?: Connection) => Effect.Effect<void>;
  /** Waits, for a bounded time, for a child that takes calls. */
  readonly connection: Effect.Effect<Connection, CallError>;
  /** Tells whoever waits on `wanted` that a client wants the server. */
  readonly want: Effect.Effect<void>;
  readonly wanted: Effect.Effect<void>;
}

export const Availability = Context.Service<Availability>("xcode-mcp-bridge/Availability");

const longestWait = "45 seconds";
/** A call makes the supervisor look for the server again, so it waits this long before it is failed. */
const secondLook = "500 millis";

const usable = ({ connection }: Current) => (connection?.isOpen() ? connection : undefined);

const make = Effect.gen(function* () {
  const clock = yield* Clock.Clock;
  const demand = yield* Latch.make();
  const ref = yield* SubscriptionRef.make<Current>({
    state: State.starting,
    since: clock.currentTimeMillisUnsafe(),
    connection: undefined,
  });
  const current = () => SubscriptionRef.getUnsafe(ref);

  const set = Effect.fnUntraced(function* (state: State.State, connection?: Connection) {
    const before = current();
    const since = state.name === before.state.name ? before.since : clock.currentTimeMillisUnsafe();
    yield* SubscriptionRef.set(ref, { state, since, connection });
    if (State.describe(state) !== State.describe(before.state)) {
      yield* Effect.logInfo(`${state.name}: ${State.describe(state)}`);
    }
  });

  const first = (predicate: (current: Current) => boolean) =>
    SubscriptionRef.changes(ref).pipe(Stream.filter(predicate), Stream.runHead);

  const awaitConnection = Effect.gen(function* () {
    yield* demand.release;
    const mayImprove = first(({ state }) => state.calls !== "fail");
    const isDecided = first((now) => now.state.calls === "fail" || usable(now) !== undefined);
    const outcome = yield* Effect.timeoutOption(mayImprove, secondLook).pipe(
      Effect.andThen(isDecided),
      Effect.timeoutOption(longestWait),
    );
    const now = Option.getOrElse(Option.flatten(outcome), current);
    return usable(now) ?? (yield* new CallError({ _tag: "Unavailable", state: now.state }));
  });

  return {
    current,
    changes: SubscriptionRef.changes(ref),
    until: (isReached: (state: State.State) => boolean) =>
      Effect.asVoid(first(({ state }) => isReached(state))),
    set,
    connection: Effect.suspend(() => {
      const connection = usable(current());
      return connection === undefined ? awaitConnection : Effect.succeed(connection);
    }),
    want: Effect.asVoid(demand.release),
    wanted: demand.await,
  };
});

export const layer = Layer.effect(Availability, make);
