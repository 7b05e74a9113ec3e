/** One child from start to end: its handshake, its tool list, and then clients' calls. */
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Queue from "effect/Queue";
import { isDeepStrictEqual } from "node:util";
import { ChildEnded, describeEnd } from "../contract/CallError.ts";
import * as State from "../contract/State.ts";
import type { Event } from "../contract/Upstream.ts";
import * as AwakeClock from "../platform/AwakeClock.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Mcp from "../protocol/Mcp.ts";
import { Availability } from "./Availability.ts";
import { Catalog } from "./Catalog.ts";
import type { Child } from "./Child.ts";
import { Handshake } from "./Handshake.ts";
import { type Launch, Launcher } from "./Launcher.ts";
import { type Connection, Router } from "./Router.ts";
import * as Supervisor from "./Supervisor.ts";
import { ToolLister } from "./ToolLister.ts";

export const unresponsive = (connection: Connection): State.State => ({
  name: "unresponsive",
  calls: "send",
  cause: connection.isBusy()
    ? "The server is not answering other requests while it works on a call."
    : "The server is running but has stopped answering.",
  nextStep: "If this lasts, run `xcode-mcp-bridge reconnect`.",
});

const cannotList = (error: string): State.State => ({
  name: "unresponsive",
  calls: "send",
  cause: `The server cannot list its tools.${State.quote(error)}`,
  nextStep:
    "It is asked again by itself; after a change to its settings, run `xcode-mcp-bridge reconnect`.",
});

const toolsChanged = JsonRpc.notification(Mcp.listChanged("tools"));

/** Returns when the child is due to end. Closing the scope ends it. */
export const live = Effect.fnUntraced(function* (
  launch: Launch,
  child: Child,
  events: Queue.Enqueue<Event>,
) {
  const launcher = yield* Launcher;
  const availability = yield* Availability;
  const catalog = yield* Catalog;
  const lister = yield* ToolLister;
  let approval = launcher.approval(undefined);
  let readyAt: number | undefined;

  const router = yield* (yield* Router).connect(child, (notification) =>
    notification.method === Mcp.listChanged("tools")
      ? Effect.sync(lister.announce)
      : Effect.asVoid(Queue.offer(events, notification)),
  );

  const takeCalls = Effect.fnUntraced(function* (state: State.State, connection: Connection) {
    if (readyAt === undefined) yield* Queue.offer(events, { _tag: "Connected" });
    readyAt ??= yield* AwakeClock.millis;
    yield* availability.set(state, connection);
  });

  const serve = Effect.gen(function* () {
    const known = catalog.current().tools;
    const connection = yield* (yield* Handshake).open(router);
    const { handshake, tools } = catalog.current();
    // The handshake may have named another version, which has other tools.
    if (!isDeepStrictEqual(tools, known)) yield* Queue.offer(events, toolsChanged);
    approval = launcher.approval(handshake);
    if (approval !== undefined) yield* availability.set(approval.pending);

    return yield* lister.run(connection, {
      offersTools: Mcp.offers(handshake, "tools"),
      isAwaitingApproval: () => availability.current().state === approval?.pending,
      onAnswer: Effect.fnUntraced(function* (listing, wasAnnounced) {
        const changed = yield* catalog.setTools(listing);
        const hasFailed = "error" in listing;
        if (approval !== undefined && (hasFailed || listing.length === 0)) {
          yield* availability.set(approval.pending);
        } else if (hasFailed) {
          const error = child.excerpt(JsonRpc.errorMessage(listing.error));
          yield* takeCalls(cannotList(error), connection);
        } else {
          yield* takeCalls(State.ready, connection);
        }
        if (changed || wasAnnounced) yield* Queue.offer(events, toolsChanged);
      }),
      // An idle child that used to answer has hung, and a call sent to it would hang unexplained.
      onSilence: (hasAnswered) =>
        hasAnswered && !connection.isBusy()
          ? availability.set({ ...unresponsive(connection), calls: "wait" })
          : takeCalls(unresponsive(connection), connection),
    });
  });

  let wasObsolete = false;
  const serving = yield* Effect.forkScoped(Effect.flip(serve));
  const ended = yield* Effect.raceAllFirst([
    Effect.flip(router.run),
    // A child's exit also fails the handshake. Let the router report that, as it has the exit status.
    Effect.tap(Fiber.join(serving), () => (router.isOpen() ? Effect.void : Effect.never)),
    Effect.map(launch.obsolete, (reason) => {
      wasObsolete = true;
      router.close(reason);
      return new ChildEnded({ reason });
    }),
  ]).pipe(
    // Closed before our own requests are interrupted, so that no cancellations go to an ending child.
    Effect.ensuring(Effect.sync(() => router.close({ _tag: "Stopped" }))),
  );
  yield* Fiber.interrupt(serving);

  const { reason, lastWords = "" } = ended;
  // Once calls have been sent, stderr may quote them, and a cause is shown to every client.
  const said = readyAt === undefined ? child.excerpt(lastWords) : "";
  const ending: Supervisor.Ending = {
    cause: `The server ${describeEnd(reason)}.${State.quote(said)}`,
    wasObsolete,
    readyAt,
    unapproved: readyAt === undefined ? approval : undefined,
  };
  yield* availability.set(Supervisor.backingOff(ending));
  return ending;
});
