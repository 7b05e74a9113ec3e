/** A stdio MCP server as an upstream: one supervised child, with its tools kept in a catalog. */
import * as Clock from "effect/Clock";
import type * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import * as Latch from "effect/Latch";
import * as Layer from "effect/Layer";
import * as Queue from "effect/Queue";
import * as Stream from "effect/Stream";
import { CallError } from "../contract/CallError.ts";
import * as State from "../contract/State.ts";
import { type Event, type Health, Upstream } from "../contract/Upstream.ts";
import * as AwakeClock from "../platform/AwakeClock.ts";
import * as Availability from "./Availability.ts";
import * as Catalog from "./Catalog.ts";
import * as CatalogWaits from "./CatalogWaits.ts";
import * as Child from "./Child.ts";
import * as ChildLife from "./ChildLife.ts";
import * as Codec from "./Codec.ts";
import * as Handshake from "./Handshake.ts";
import type { Launch } from "./Launcher.ts";
import * as Router from "./Router.ts";
import * as Supervisor from "./Supervisor.ts";
import * as ToolLister from "./ToolLister.ts";

const keptRestarts = 20;
/** An answer this recent is proof enough for a health check. */
const freshMillis = 1_000;
const probeWait = "2 seconds";
/** A child that has been quiet for this long is checked, though nobody asks. */
const quietMillis = 20_000;
const quietWait = "5 seconds";

const make = Effect.gen(function* () {
  const clock = yield* Clock.Clock;
  const spawner = yield* Child.ChildSpawner;
  const availability = yield* Availability.Availability;
  const catalog = yield* Catalog.Catalog;
  const lister = yield* ToolLister.ToolLister;
  const events = yield* Queue.bounded<Event>(1_024);
  const reconnecting = yield* Latch.make();

  let running: Health["child"];
  let childCount = 0;
  let restarts: Health["restarts"] = [];
  /** Why the last child ended. It counts as a restart once the next has started. */
  let lastEnd: string | undefined;

  const recordStart = (pid: number) => {
    const at = clock.currentTimeMillisUnsafe();
    running = { pid, startedAt: at };
    childCount++;
    if (lastEnd === undefined) return;
    restarts = [...restarts, { at, reason: lastEnd }].slice(-keptRestarts);
  };

  const runChild = Effect.fnUntraced(
    function* (launch: Launch) {
      const child = yield* spawner.spawn(launch);
      recordStart(child.pid);
      yield* Effect.logInfo(`Started ${launch.command} (pid ${child.pid}).`);
      yield* availability.set(State.starting);

      const ending = yield* ChildLife.live(launch, child, events);
      lastEnd = ending.cause;
      return ending;
    },
    Effect.scoped,
    Effect.ensuring(Effect.sync(() => (running = undefined))),
  );

  // Requests to reconnect that come while the old child is being ended count as one.
  yield* reconnecting.close.pipe(
    Effect.andThen(Effect.raceFirst(Supervisor.run(runChild), reconnecting.await)),
    Effect.forever,
    Effect.forkScoped,
  );

  const reconnect = Effect.gen(function* () {
    if (reconnecting.isOpen()) return;
    if (running !== undefined) lastEnd = "The user asked for a reconnect.";
    availability.current().connection?.close({ _tag: "Reconnected" });
    yield* reconnecting.open;
    yield* availability.set(State.starting);
  });

  /** Asks the child something unless it has just spoken, and marks it when it says nothing in time. */
  const check = Effect.fnUntraced(function* (patience: Duration.Input) {
    const { connection } = availability.current();
    const recently = (yield* AwakeClock.millis) - freshMillis;
    const isSilent = () => connection?.isOpen() && connection.lastHeardAt() < recently;

    if (isSilent()) yield* Effect.timeoutOption(lister.refresh, patience);
    if (connection !== undefined && isSilent()) {
      yield* availability.set(ChildLife.unresponsive(connection), connection);
    }
    return availability.current().state;
  });

  const checkWhenQuiet = Effect.gen(function* () {
    const { state, connection } = availability.current();
    const heardAt = state.name === "ready" ? connection?.lastHeardAt() : undefined;
    if (heardAt === undefined) return yield* Effect.sleep(quietMillis);
    const left = heardAt + quietMillis - (yield* AwakeClock.millis);
    yield* left > 0
      ? Effect.sleep(left)
      : Effect.andThen(check(quietWait), Effect.sleep(freshMillis));
  });
  yield* checkWhenQuiet.pipe(Effect.forever, Effect.forkScoped);

  return Upstream.of({
    handshake: () => catalog.current().handshake,
    tools: () => catalog.current().tools,
    health: () => ({
      state: availability.current().state,
      stateSince: availability.current().since,
      child: running,
      restartCount: Math.max(0, childCount - 1),
      restarts,
    }),
    ...(yield* CatalogWaits.make),
    ready: Effect.asVoid(availability.connection),
    request: (call) =>
      Effect.flatMap(availability.connection, ({ request }) =>
        call.onlyToChild === undefined || call.onlyToChild === running?.pid
          ? request(call)
          : Effect.fail(new CallError({ _tag: "ChildReplaced" })),
      ),
    events: Stream.fromQueue(events),
    probe: check(probeWait),
    reconnect,
  });
});

export const layer = Layer.effect(Upstream, make).pipe(
  Layer.provide(Handshake.layer),
  Layer.provide([Availability.layer, Catalog.layer, ToolLister.layer]),
);

/** What `layer` needs in order to run real processes. */
export const layerProcesses = Layer.mergeAll(
  Child.layer,
  Layer.provide(Router.layer, Codec.layer),
  Supervisor.layerRestartPolicy,
);
