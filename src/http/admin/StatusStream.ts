/**
 * The status as server-sent events, one for each change.
 *
 * The status is polled, so calls do no work for this stream. Polling happens only when the reader
 * asks for more, so nothing queues up for a stalled reader, and it resumes with the current status.
 */
import * as Effect from "effect/Effect";
import * as Stream from "effect/Stream";
import * as HttpServerResponse from "effect/http/HttpServerResponse";
import type { Status } from "../../contract/Status.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import { HttpError } from "../HttpError.ts";

const maxStreams = 16;
const lookInterval = "250 millis";
/** Lets a reader tell a quiet service from one that hangs. */
const heartbeatInterval = "5 seconds";

export const make = Effect.fnUntraced(function* (status: Effect.Effect<Status>) {
  const serialized = Effect.map(status, (current) => ({
    event: `data: ${JSON.stringify(current)}\n\n`,
    // The time always differs, and is no change.
    content: JSON.stringify({ ...current, now: undefined }),
  }));
  const look = yield* AwakeClock.cached(serialized, () => lookInterval);
  let streamCount = 0;

  const events = () => {
    let sent: string | undefined;
    const nextChange = Effect.gen(function* () {
      let { event, content } = yield* look;
      while (content === sent) ({ event, content } = yield* Effect.delay(look, lookInterval));
      sent = content;
      return event;
    });
    return Stream.fromEffectRepeat(
      Effect.timeoutOrElse(nextChange, {
        duration: heartbeatInterval,
        orElse: () => Effect.succeed(":\n\n"),
      }),
    );
  };

  const takePlace = Effect.acquireRelease(
    Effect.suspend(() =>
      streamCount < maxStreams
        ? Effect.succeed(streamCount++)
        : Effect.fail(new HttpError({ _tag: "TooManyWatchers", limit: maxStreams })),
    ),
    () => Effect.sync(() => streamCount--),
  );

  return Effect.map(takePlace, () =>
    HttpServerResponse.stream(Stream.encodeText(events()), { contentType: "text/event-stream" }),
  );
});
