/** Everything owed to one POST, numbered, so that it can go out as JSON, as events, or again after a drop. */
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import type * as Json from "../protocol/Json.ts";

export interface Reader {
  readonly send: (message: Json.Json, sequence: number) => void;
  readonly end: () => void;
}

/** Progress, logs and questions that are kept for a reader who comes back. The reply always is. */
const keptMessages = 100;
const keptBytes = 1024 * 1024;

export class ReplyStream {
  /** Completes with the first message, or the end. */
  readonly started = Deferred.makeUnsafe<void>();
  /** Undefined until the end, and after it when the client cancelled. */
  reply: Json.Json | undefined;
  isEnded = false;
  onEnd: (() => void) | undefined;

  private readonly kept: Array<Json.Json> = [];
  private keptSize = 0;
  private count = 0;
  private reader: Reader | undefined;
  private hasBeenRead = false;

  /** Whether the reply is all there is. */
  get isPlain(): boolean {
    return this.isEnded && this.count === 0;
  }

  get size(): number {
    return this.keptSize + (this.reply?.length ?? 0);
  }

  hasNothingAfter(sequence: number): boolean {
    return this.isEnded && sequence >= this.count + (this.reply === undefined ? 0 : 1);
  }

  push(message: Json.Json): boolean {
    if (this.isEnded) return false;
    this.count++;
    this.kept.push(message);
    this.keptSize += message.length;
    if (this.hasBeenRead) this.trim();
    this.reader?.send(message, this.count);
    Deferred.doneUnsafe(this.started, Effect.void);
    return true;
  }

  end(reply: Json.Json | undefined): void {
    this.reply = reply;
    this.isEnded = true;
    this.finishReader(0);
    this.onEnd?.();
    Deferred.doneUnsafe(this.started, Effect.void);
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
    if (this.isEnded) this.finishReader(sequence);
    return () => {
      if (this.reader === reader) this.reader = undefined;
    };
  }

  private finishReader(sequence: number): void {
    if (this.reply !== undefined && sequence <= this.count)
      this.reader?.send(this.reply, this.count + 1);
    this.reader?.end();
  }

  private trim(): void {
    while (this.kept.length > keptMessages || (this.kept.length > 1 && this.keptSize > keptBytes)) {
      this.keptSize -= this.kept.shift()?.length ?? 0;
    }
  }
}
