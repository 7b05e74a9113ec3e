/**
 * Keeps the catalog in step with one child, with at most one `tools/list` outstanding.
 * An answered list is also the only proof that a server works, so health checks go through here.
 */
import * as Context from "effect/Context";
import * as Deferred from "effect/Deferred";
import * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import * as Latch from "effect/Latch";
import * as Layer from "effect/Layer";
import * as Option from "effect/Option";
import * as AwakeClock from "../platform/AwakeClock.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Limits from "../protocol/Limits.ts";
import type { Connection } from "./Router.ts";

export const isTool = (tool: Json.Json) => Json.isString(Json.at(tool, "name"));

export type Listing = ReadonlyArray<Json.Json> | JsonRpc.Failure;

const overLimit = JsonRpc.failure(
  JsonRpc.Code.internal,
  `The tool list is over the limit of ${Limits.upstreamMessageBytes / Limits.MiB} MiB or ${Limits.toolPages} pages.`,
);

/** An error unless every page arrives, since part of a list would pass for the whole. */
const listAll = Effect.fnUntraced(function* (connection: Connection) {
  const pages = new Set<Json.Json>();
  let size = 0;
  let cursor: Json.Json | undefined;
  do {
    const reply = yield* connection.request({
      method: "tools/list",
      params: JsonRpc.params({ cursor }),
    });
    if (reply._tag === "Error") return reply;
    // Some servers end with an empty cursor, which only leads back to the first page.
    if (pages.has(reply.result)) break;

    size += reply.result.length;
    if (size > Limits.upstreamMessageBytes || pages.size === Limits.toolPages) return overLimit;
    pages.add(reply.result);
    cursor = Json.at(reply.result, "nextCursor");
  } while (Json.isString(cursor));
  return [...pages].flatMap((page) => Json.elements(Json.at(page, "tools"))).filter(isTool);
});

export interface ToolLister {
  readonly run: (connection: Connection, listener: Listener) => Effect.Effect<never>;
  /** Waits for a fresh list, sharing a request that is already under way. */
  readonly refresh: Effect.Effect<void>;
  /** The child said that its list changed. */
  readonly announce: () => void;
  /** Waits briefly for a change that the child announced, and has an old list refreshed in the background. */
  readonly catchUp: Effect.Effect<void>;
}

export const ToolLister = Context.Service<ToolLister>("xcode-mcp-bridge/ToolLister");

export interface Listener {
  /** A child that offers none is pinged instead. */
  readonly offersTools: boolean;
  /** A request that waits for the user to approve the server has no time limit. */
  readonly isAwaitingApproval: () => boolean;
  /** The child answered, with its tools or an error. `wasAnnounced` when it had said that they changed. */
  readonly onAnswer: (listing: Listing, wasAnnounced: boolean) => Effect.Effect<void>;
  /** `hasAnswered` when this child answered such a request before. */
  readonly onSilence: (hasAnswered: boolean) => Effect.Effect<void>;
}

/** Completes when one request for the list has ended, whether or not it was answered. */
type Round = Deferred.Deferred<void>;

const isPending = (round: Round | undefined): round is Round =>
  round !== undefined && !Deferred.isDoneUnsafe(round);

const silenceLimit = "30 seconds";
/** A first list can be slow, and asking again would only start it over. */
const firstListLimit = "5 minutes";
const oldAfterMillis = 30_000;
/** Gathers a burst of announcements into one refresh. */
const shortestGap = "50 millis";

/** At most 4 seconds apart for the first five minutes or so, and then once a minute. */
const retryDelay = (emptyAnswers: number) =>
  Duration.millis(emptyAnswers > 75 ? 60_000 : Math.min(125 * 2 ** emptyAnswers, 4_000));

/** None when the child stayed silent for so long that the request is taken to be lost. */
const askPatiently = (ask: Effect.Effect<Listing>, listener: Listener, hasAnswered: boolean) => {
  if (listener.isAwaitingApproval()) return Effect.asSome(ask);
  if (hasAnswered) return Effect.timeoutOption(ask, silenceLimit);

  const reportSilence = Effect.sleep(silenceLimit).pipe(
    Effect.andThen(() => listener.onSilence(false)),
    Effect.andThen(Effect.never),
  );
  return Effect.timeoutOption(Effect.raceFirst(ask, reportSilence), firstListLimit);
};

const make = Effect.gen(function* () {
  const awakeMillis = yield* AwakeClock.reader;
  const wanted = yield* Latch.make();
  let nextRound: Round = Deferred.makeUnsafe();
  let latestRound: Round | undefined;
  /** The round that will bring in a change which the child announced. */
  let announced: Round | undefined;
  let listedAt = 0;

  const refresh = Effect.suspend(() => {
    if (isPending(latestRound)) return Deferred.await(latestRound);
    wanted.openUnsafe();
    return Deferred.await(nextRound);
  });

  const inRound = <A>(work: (wasAnnounced: boolean) => Effect.Effect<A>) =>
    Effect.suspend(() => {
      const round = nextRound;
      latestRound = round;
      nextRound = Deferred.makeUnsafe();
      wanted.closeUnsafe();
      return Effect.ensuring(work(announced === round), Deferred.succeed(round, undefined));
    });

  const run = Effect.fnUntraced(function* (connection: Connection, listener: Listener) {
    const { offersTools } = listener;
    const ask = offersTools
      ? Effect.catch(listAll(connection), ({ reply }) => Effect.succeed(reply))
      : Effect.as(
          Effect.ignore(connection.request({ method: "ping", params: Json.noMembers })),
          [],
        );
    let hasAnswered = false;

    /** False when the child must be asked again, because it was silent or listed no tools. */
    const askOnce = Effect.fnUntraced(function* (wasAnnounced: boolean) {
      const answer = yield* askPatiently(ask, listener, hasAnswered);
      if (!connection.isOpen()) return yield* Effect.never;
      if (Option.isNone(answer)) return yield* Effect.as(listener.onSilence(hasAnswered), false);

      hasAnswered = true;
      listedAt = awakeMillis();
      yield* listener.onAnswer(answer.value, wasAnnounced);
      return !offersTools || (!("error" in answer.value) && answer.value.length > 0);
    });

    if (!offersTools) yield* listener.onAnswer([], false);
    let emptyAnswers = 0;
    while (true) {
      emptyAnswers = (yield* inRound(askOnce)) ? 0 : emptyAnswers + 1;
      const pause = emptyAnswers === 0 ? Duration.infinity : retryDelay(emptyAnswers);
      yield* Effect.timeoutOption(Effect.delay(wanted.await, shortestGap), pause);
    }
  });

  return {
    run,
    refresh,
    announce: () => {
      announced = nextRound;
      wanted.openUnsafe();
    },
    catchUp: Effect.suspend(() => {
      if (awakeMillis() - listedAt > oldAfterMillis) wanted.openUnsafe();
      return isPending(announced)
        ? Effect.asVoid(Effect.timeoutOption(Deferred.await(announced), "1 second"))
        : Effect.void;
    }),
  };
});

export const layer = Layer.effect(ToolLister, make);
