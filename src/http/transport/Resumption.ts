/** The messages owed to each POST, and how a session picks them up again with `Last-Event-ID`. */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import { randomBytes } from "node:crypto";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Limits from "../../protocol/Limits.ts";
import type { Client } from "../../server/session/Client.ts";

/** Messages are counted from 1. The reply comes after them all. */
export type Place = number | "reply";

interface Reader {
  readonly send: (message: Json.Json, at: Place) => void;
  readonly end: () => void;
}

/** Progress, logs and questions that are kept for a reader who comes back. The reply always is. */
const keptMessages = 100;
const keptBytes = 1024 * 1024;

/** Everything owed to one POST, numbered, so that it can go out as JSON, as events, or again after a drop. */
export class ReplyStream {
  /** Undefined until the end, and after it when the client cancelled. */
  reply: Json.Json | undefined;
  isEnded = false;
  /** Whether the client was given an id to come back with. */
  isResumable = false;
  /** Whether a reader may come back for it. If not, the reply is let go once it has been sent. */
  isKept = false;
  /** Called when there is something to send: a message, or the end. */
  onStart: (() => void) | undefined;
  onEnd: (() => void) | undefined;

  private kept: Array<Json.Json> = [];
  private keptSize = 0;
  private count = 0;
  private reader: Reader | undefined;
  private hasBeenRead = false;
  private isAbandoned = false;

  /** Whether the reply is all there is. */
  get isPlain(): boolean {
    return this.isEnded && this.count === 0;
  }

  get hasStarted(): boolean {
    return this.isEnded || this.count > 0;
  }

  get size(): number {
    return this.keptSize + (this.reply?.length ?? 0);
  }

  hasNothingAfter(sequence: number): boolean {
    return this.isEnded && this.reply === undefined && sequence >= this.count;
  }

  /** False when the message could never reach the client this way. */
  push(message: Json.Json): boolean {
    if (this.isEnded || this.isAbandoned) return false;
    this.count++;
    this.kept.push(message);
    this.keptSize += message.length;
    if (this.hasBeenRead) this.trim();
    this.reader?.send(message, this.count);
    this.onStart?.();
    return true;
  }

  end(reply: Json.Json | undefined): void {
    this.reply = reply;
    this.isEnded = true;
    this.finishReader();
    this.onEnd?.();
    this.onStart?.();
  }

  /** Sends what follows `sequence`, and then whatever comes. Gives back the function that detaches. */
  attach(reader: Reader, sequence: number): () => void {
    this.reader?.end();
    this.reader = reader;
    this.hasBeenRead = true;
    const first = this.count - this.kept.length + 1;
    for (const [offset, message] of this.kept.entries()) {
      if (first + offset > sequence) reader.send(message, first + offset);
    }
    if (this.isEnded) this.finishReader();
    return () => {
      if (this.reader === reader) this.reader = undefined;
    };
  }

  /** Copies the messages for keeping. They hold slices of their request, such as its id, which would keep all of it in memory. */
  compact(): void {
    this.kept = this.kept.map(Json.copy);
    this.reply &&= Json.copy(this.reply);
  }

  /** The POST's own connection has closed. */
  hangUp(): void {
    this.isAbandoned = !this.isResumable;
  }

  private finishReader(): void {
    if (this.reader === undefined) return;
    if (this.reply !== undefined) this.reader.send(this.reply, "reply");
    this.reader.end();
    if (!this.isKept) this.reply = undefined;
  }

  private trim(): void {
    while (this.kept.length > keptMessages || (this.kept.length > 1 && this.keptSize > keptBytes)) {
      this.keptSize -= this.kept.shift()?.length ?? 0;
    }
  }
}

const keptMillis = 10 * 60_000;
const keptStreams = 10_000;
const longestRequestId = 128;

/** `STREAM.REQUEST.PLACE`. The request's id is in it so that a lost stream can still be answered. */
const eventIdParts = /^([\w-]+\.([\w-]*))\.(\d+|reply)$/;

export const eventId = (key: string, at: Place) => `${key}.${at}`;

const lost = JsonRpc.failure(
  JsonRpc.Code.internal,
  "The reply is lost: the bridge restarted, or kept it as long as it could. The call may have taken effect, so check before you repeat it.",
);

export interface Resumed {
  readonly key: string;
  readonly stream: ReplyStream;
  readonly sequence: number;
}

export interface Resumption {
  /** Returns the stream's key, with which its event ids begin. */
  readonly keep: (client: Client, stream: ReplyStream, requestId: Json.Json | undefined) => string;
  /** Undefined for an event id that is not one of ours. */
  readonly find: (client: Client, lastEventId: string) => Resumed | undefined;
  /** For a session that was deleted, and so cannot come back. */
  readonly forget: (client: Client) => void;
}

export const Resumption = Context.Service<Resumption>("xcode-mcp-bridge/Resumption");

const endedWith = (key: string, reply: Json.Json | undefined): Resumed => {
  const stream = new ReplyStream();
  stream.end(reply);
  return { key, stream, sequence: 0 };
};

const lostReply = (encodedRequestId: string) => {
  const id = Json.parse(Buffer.from(encodedRequestId, "base64url"));
  return JsonRpc.isId(id) ? JsonRpc.encodeResponse(id, lost) : undefined;
};

const make = Effect.gen(function* () {
  const awakeMillis = yield* AwakeClock.reader;
  const streams = new Map<string, { readonly client: Client; readonly stream: ReplyStream }>();
  /** Oldest first. Streams that are still running are bounded by the calls in flight. */
  const ended = new Map<string, { readonly at: number; readonly size: number }>();
  let endedBytes = 0;

  const drop = (key: string) => {
    endedBytes -= ended.get(key)?.size ?? 0;
    ended.delete(key);
    streams.delete(key);
  };

  const trim = () => {
    const cutoff = awakeMillis() - keptMillis;
    for (const [key, { at }] of ended) {
      if (at > cutoff && endedBytes <= Limits.resumeBytes && ended.size <= keptStreams) break;
      drop(key);
    }
  };
  yield* Effect.sync(trim).pipe(Effect.delay("1 minute"), Effect.forever, Effect.forkScoped);

  const keep: Resumption["keep"] = (client, stream, requestId) => {
    const request = requestId && requestId.length <= longestRequestId ? requestId : "";
    const key = `${randomBytes(9).toString("base64url")}.${Json.toBytes(request).toString("base64url")}`;
    stream.isKept = true;
    streams.set(key, { client, stream });
    stream.onEnd = () => {
      // One that is too large would push out every other stream, and then itself.
      if (!streams.has(key) || stream.size > Limits.resumeBytes) return drop(key);
      stream.compact();
      ended.set(key, { at: awakeMillis(), size: stream.size });
      endedBytes += stream.size;
      trim();
    };
    if (stream.isEnded) stream.onEnd();
    return key;
  };

  const find: Resumption["find"] = (client, lastEventId) => {
    const [, key, request = "", place] = eventIdParts.exec(lastEventId) ?? [];
    if (key === undefined) return undefined;
    // The official clients also come back after a reply, when it was an error.
    if (place === "reply") return endedWith(key, undefined);

    const found = streams.get(key);
    return found?.client === client
      ? { key, stream: found.stream, sequence: Number(place) }
      : endedWith(key, lostReply(request));
  };

  const forget = (client: Client) => {
    for (const [key, kept] of streams) if (kept.client === client) drop(key);
  };

  return { keep, find, forget };
});

export const layer = Layer.effect(Resumption, make);
