/** One child from start to end: spawned, greeted, asked for its tools, and then in service. */
import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import * as Queue from "effect/Queue";
import type * as Json from "../protocol/Json.ts";
import type * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Mcp from "../protocol/Mcp.ts";
import type { Availability } from "./Availability.ts";
import type { Catalog } from "./Catalog.ts";
import * as Child from "./Child.ts";
import * as Handshake from "./Handshake.ts";
import * as Router from "./Router.ts";
import type { Launch, Rules } from "./Rules.ts";
import * as State from "./State.ts";
import * as Stderr from "./Stderr.ts";
import * as Supervisor from "./Supervisor.ts";
import type { ToolLister } from "./ToolLister.ts";
import type { Event } from "./Upstream.ts";

/** The parts of an upstream that outlive its children. */
export interface Parts {
  readonly rules: Rules;
  readonly capabilities: Json.Json;
  readonly availability: Availability;
  readonly catalog: Catalog;
  readonly lister: ToolLister;
  readonly events: Queue.Enqueue<Event>;
}

export const starting: State.State = {
  name: "starting",
  calls: "wait",
  cause: "The server is starting.",
  nextStep:
    "If this lasts, check that the command is a stdio MCP server, and read `xcode-mcp-bridge logs`.",
};

export const unresponsive = (connection: Handshake.Connection): State.State => ({
  name: "unresponsive",
  calls: "send",
  cause: connection.isBusy()
    ? "The server is not answering other requests while it works on a call."
    : "The server is running but has stopped answering.",
  nextStep: "If this lasts, run `xcode-mcp-bridge reconnect`.",
});

const toolsChanged: Event = {
  _tag: "Notification",
  method: Mcp.listChanged("tools"),
  params: new Map(),
};

/** Returns when the child is due to end. Closing the scope ends it. */
export const live = Effect.fnUntraced(function* (parts: Parts, launch: Launch, child: Child.Child) {
  const { rules, availability, catalog, lister, events } = parts;
  let approval = rules.approval(undefined);
  let readyAt: number | undefined;

  const onNotification = ({ method, params }: JsonRpc.Notification) =>
    method === Mcp.listChanged("tools")
      ? Effect.sync(lister.announce)
      : Effect.asVoid(Queue.offer(events, { _tag: "Notification", method, params }));
  const router = yield* Router.make(child, onNotification);

  const serve = Effect.gen(function* () {
    const connection = yield* Handshake.open(router, rules.revision, parts.capabilities);
    approval = rules.approval(connection.handshake);
    yield* catalog.setHandshake(connection.handshake);
    if (approval !== undefined) yield* availability.set(approval.pending);

    const onAnswer = Effect.fnUntraced(function* (hasTools: boolean) {
      if (!hasTools && approval !== undefined) return yield* availability.set(approval.pending);
      if (readyAt === undefined) yield* Queue.offer(events, { _tag: "Connected" });
      readyAt ??= yield* Clock.currentTimeMillis;
      yield* availability.set(State.ready, connection);
    });
    return yield* lister.run(connection, {
      isAwaitingApproval: () => approval !== undefined && readyAt === undefined,
      onAnswer,
      onSilence: Effect.suspend(() => availability.set(unresponsive(connection), connection)),
      onChange: Effect.asVoid(Queue.offer(events, toolsChanged)),
    });
  });

  // The router is closed before the others are interrupted, so that they send no cancellations.
  const closeRouter = (how: string) => Effect.sync(() => router.close(how));
  const ended = yield* Effect.raceAllFirst([
    Effect.flip(router.run),
    Effect.flip(serve).pipe(Effect.tap(() => (router.isOpen() ? Effect.void : Effect.never))),
    Effect.tap(launch.obsolete, closeRouter),
  ]);

  const wasObsolete = typeof ended === "string";
  const { how, lastWords } = wasObsolete ? { how: ended, lastWords: undefined } : ended;
  // Once calls have been sent, stderr may quote them, and a cause is shown to every client.
  const detail = readyAt === undefined && lastWords ? ` It said: ${lastWords}` : "";
  const ending: Supervisor.Ending = {
    cause: Stderr.redactor(launch.secrets)(`The server ${how}.${detail}`),
    wasObsolete,
    readyAt,
    unapproved: readyAt === undefined ? approval : undefined,
  };
  yield* availability.set(Supervisor.backingOff(ending.cause));
  return ending;
});
