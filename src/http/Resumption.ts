/** Response streams that a session can pick up again with `Last-Event-ID`. */
import * as Clock from "effect/Clock";
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as Result from "effect/Result";
import { randomBytes } from "node:crypto";
import type { Client } from "../bridge/Client.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Limits from "../protocol/Limits.ts";
import { ReplyStream } from "./ReplyStream.ts";

const keptMillis = 10 * 60_000;
const keptStreams = 10_000;
const longestRequestId = 128;

/** `STREAM.REQUEST.SEQUENCE`. The request's id is in it so that a lost stream can still be answered. */
const eventId = /^([\w-]+\.([\w-]*))\.(\d+)$/;

const lost = JsonRpc.failure(
  JsonRpc.Code.internal,
  "The reply is lost: the bridge restarted, or kept it as long as it could. The call may have taken effect, so check before you repeat it.",
);

export interface Resumed {
  readonly key: string;
  readonly stream: ReplyStream;
  readonly sequence: number;
}

const lostStream = (encodedRequestId: string): Resumed => {
  const id = Result.getOrUndefined(Json.parse(Buffer.from(encodedRequestId, "base64url")));
  const stream = new ReplyStream();
  stream.end(JsonRpc.isId(id) ? JsonRpc.encodeResponse(id, lost) : undefined);
  return { key: "lost.", stream, sequence: 0 };
};

const make = Effect.gen(function* () {
  const clock = yield* Clock.Clock;
  const streams = new Map<string, { readonly client: Client; readonly stream: ReplyStream }>();
  /** Oldest first. Streams that are still running are bounded by the calls in flight. */
  const ended = new Map<string, { readonly at: number; readonly size: number }>();
  let endedBytes = 0;

  const trim = () => {
    const cutoff = clock.currentTimeMillisUnsafe() - keptMillis;
    for (const [key, { at, size }] of ended) {
      if (at > cutoff && endedBytes <= Limits.resumeBytes && ended.size <= keptStreams) break;
      endedBytes -= size;
      ended.delete(key);
      streams.delete(key);
    }
  };
  yield* Effect.sync(trim).pipe(Effect.delay("1 minute"), Effect.forever, Effect.forkScoped);

  /** Gives the stream's key, with which its event ids begin. */
  const keep = (client: Client, stream: ReplyStream, requestId: Json.Json | undefined): string => {
    const request = requestId && requestId.length <= longestRequestId ? requestId : "";
    const key = `${randomBytes(9).toString("base64url")}.${Json.toBytes(request).toString("base64url")}`;
    streams.set(key, { client, stream });
    stream.onEnd = () => {
      ended.set(key, { at: clock.currentTimeMillisUnsafe(), size: stream.size });
      endedBytes += stream.size;
      trim();
    };
    if (stream.isEnded) stream.onEnd();
    return key;
  };

  /** Undefined for an id that is not one of ours. */
  const find = (client: Client, lastEventId: string): Resumed | undefined => {
    const [, key, request = "", sequence] = eventId.exec(lastEventId) ?? [];
    if (key === undefined) return undefined;
    const found = streams.get(key);
    return found?.client === client
      ? { key, stream: found.stream, sequence: Number(sequence) }
      : lostStream(request);
  };

  return { keep, find };
});

export class Resumption extends Context.Service<Resumption, Effect.Success<typeof make>>()(
  "xcode-mcp-bridge/http/Resumption",
) {}

export const layer = Layer.effect(Resumption, make);
