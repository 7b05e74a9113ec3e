/**
 * Keeps the catalog in step with one child, with at most one `tools/list` outstanding.
 * An answered list is also the only proof that Xcode is there, so health checks go through here.
 */
import * as Clock from "effect/Clock";
import * as Deferred from "effect/Deferred";
import * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import * as Latch from "effect/Latch";
import * as Option from "effect/Option";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Limits from "../protocol/Limits.ts";
import * as Mcp from "../protocol/Mcp.ts";
import type { Catalog } from "./Catalog.ts";
import type { Connection } from "./Handshake.ts";

export interface Listener {
  /** While it is, a list waits on the dialog, for as long as that takes. */
  readonly isAwaitingApproval: () => boolean;
  /** The child answered, with tools or without. */
  readonly onAnswer: (hasTools: boolean) => Effect.Effect<void>;
  readonly onSilence: Effect.Effect<void>;
  readonly onChange: Effect.Effect<void>;
}

const silenceLimit = "30 seconds";
const oldAfterMillis = 30_000;
/** Gathers a burst of announcements into one refresh. */
const shortestGap = "50 millis";

/** At most 4 seconds apart for the first five minutes or so, and then once a minute. */
const retryDelay = (emptyAnswers: number) =>
  Duration.millis(emptyAnswers > 75 ? 60_000 : Math.min(125 * 2 ** emptyAnswers, 4_000));

/** Empty unless every page arrives, since part of a list would pass for the whole. */
const listEveryPage = Effect.fnUntraced(function* (connection: Connection) {
  const pages: Array<ReadonlyArray<Json.Json>> = [];
  let size = 0;
  let cursor: Json.Json | undefined;
  do {
    const reply = yield* connection.request({
      method: "tools/list",
      params: JsonRpc.params({ cursor }),
    });
    if (reply._tag === "Error") return [];

    size += reply.result.length;
    if (size > Limits.upstreamMessageBytes || pages.length === Limits.toolPages) {
      yield* Effect.logWarning("Ignoring a tool list that is over the limit in size or pages.");
      return [];
    }
    const page = Json.members(reply.result);
    pages.push(Json.elements(page.get("tools")));
    cursor = page.get("nextCursor");
  } while (Json.isString(cursor));
  return pages.flat().filter((tool) => Json.isString(Json.at(tool, "name")));
});

export const make = Effect.fnUntraced(function* (catalog: Catalog) {
  const clock = yield* Clock.Clock;
  const wanted = yield* Latch.make();
  /** Completes with the first round that starts from now on. */
  let nextRound = Deferred.makeUnsafe<void>();
  let announced: Deferred.Deferred<void> | undefined;
  let listedAt = 0;

  const refresh = Effect.suspend(() => {
    wanted.openUnsafe();
    return Deferred.await(nextRound);
  });

  const run = Effect.fnUntraced(function* (connection: Connection, listener: Listener) {
    const offersTools = Mcp.offers(connection.handshake, "tools");
    const ask = Effect.orElseSucceed(
      offersTools
        ? listEveryPage(connection)
        : Effect.as(connection.request({ method: "ping", params: Json.noMembers }), []),
      () => [],
    );
    let emptyAnswers = 0;

    if (!offersTools) yield* listener.onAnswer(false);
    while (true) {
      const round = nextRound;
      nextRound = Deferred.makeUnsafe();
      wanted.closeUnsafe();
      const wasAnnounced = announced === round;

      const answer = yield* listener.isAwaitingApproval()
        ? Effect.asSome(ask)
        : Effect.timeoutOption(ask, silenceLimit);
      if (!connection.isOpen()) return yield* Effect.never;

      const definitions = Option.getOrElse(answer, () => []);
      const hasTools = definitions.length > 0;
      const changed = hasTools && (yield* catalog.setTools(definitions));
      listedAt = clock.currentTimeMillisUnsafe();

      yield* Option.isSome(answer) ? listener.onAnswer(hasTools) : listener.onSilence;
      if (changed || wasAnnounced) yield* listener.onChange;
      yield* Deferred.succeed(round, undefined);

      const isSettled = offersTools ? hasTools : Option.isSome(answer);
      emptyAnswers = isSettled ? 0 : emptyAnswers + 1;
      yield* Effect.sleep(shortestGap);
      yield* isSettled
        ? wanted.await
        : Effect.timeoutOption(wanted.await, retryDelay(emptyAnswers));
    }
  });

  return {
    run,
    refresh,
    /** The child said that its list changed. */
    announce: () => {
      announced = nextRound;
      wanted.openUnsafe();
    },
    /** Waits out a change that the child announced, and has an old list refreshed behind the scenes. */
    catchUp: Effect.suspend(() => {
      if (clock.currentTimeMillisUnsafe() - listedAt > oldAfterMillis) wanted.openUnsafe();
      return announced === undefined || Deferred.isDoneUnsafe(announced)
        ? Effect.void
        : Effect.asVoid(Effect.timeoutOption(Deferred.await(announced), "1 second"));
    }),
  };
});

export type ToolLister = Effect.Success<ReturnType<typeof make>>;
