/** Messages on their way to a child. Until one is written, it can be taken back. */
import * as Effect from "effect/Effect";
import * as Queue from "effect/Queue";
import * as Stream from "effect/Stream";
import * as Json from "../protocol/Json.ts";
import * as Limits from "../protocol/Limits.ts";

/** Emptied when it is written, so that a call in flight does not hold on to its arguments. */
export interface Outgoing {
  /** Bytes, because text would sit on the heap. */
  line: Buffer;
}

const taken = Buffer.alloc(0);

export interface Outbox {
  /** Undefined when the child has left too much unread. */
  readonly send: (line: string) => Outgoing | undefined;
  /** Writes now. Otherwise the lines of one turn of the event loop go out together. */
  readonly flush: () => void;
  /** False when the line has been written already. */
  readonly withdraw: (outgoing: Outgoing) => boolean;
}

export const make = Effect.gen(function* () {
  const unwritten = new Set<Outgoing>();
  const wakeUps = yield* Queue.dropping<void>(1);
  let backlog = 0;

  const send: Outbox["send"] = (line) => {
    if (backlog > Limits.childBacklogBytes) return undefined;
    const outgoing = { line: Json.toBytes(line) };
    backlog += outgoing.line.length;
    unwritten.add(outgoing);
    Queue.offerUnsafe(wakeUps, undefined);
    return outgoing;
  };

  const take = (outgoing: Outgoing) => {
    const { line } = outgoing;
    outgoing.line = taken;
    backlog -= line.length;
    unwritten.delete(outgoing);
    return line;
  };

  const outbox: Outbox = {
    send,
    flush: () => Queue.flushUnsafe(wakeUps),
    withdraw: (outgoing) => take(outgoing) !== taken,
  };
  const takeAll = () => Buffer.concat([...unwritten].map(take));
  return { outbox, bytes: Stream.map(Stream.fromQueue(wakeUps), takeAll) };
});
