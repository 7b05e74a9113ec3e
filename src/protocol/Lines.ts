/** Cuts a byte stream into lines, at LF alone, holding no more than a set number of bytes. */
import * as Stream from "effect/Stream";
import * as Json from "./Json.ts";
import * as Outline from "./Outline.ts";

export type Frame =
  /** `text` has one character a byte, as a `Json` does. */
  | { readonly _tag: "Line"; readonly text: string }
  | { readonly _tag: "Oversized"; readonly outline: Buffer; readonly goesOn?: true };

export interface Framer {
  readonly push: (chunk: Uint8Array) => Array<Frame>;
  /** Ends the unfinished line, as when the stream ended without a line feed. */
  readonly finish: () => Array<Frame>;
  /** The unfinished line's length. */
  readonly size: () => number;
  /** The unfinished line, or nothing once it is over the limit. Good until the next push. */
  readonly peek: () => Buffer;
}

const LINE_FEED = 0x0a;

const line = (bytes: Buffer, start?: number, end?: number): Frame => ({
  _tag: "Line",
  text: Json.fromBytes(bytes, start, end),
});

/** With `warnsEarly`, a line is also reported as soon as it passes the limit, with `goesOn`. */
export const makeFramer = (maxBytes: number, warnsEarly = false): Framer => {
  // Shrinking this frees its memory at once, where a list of chunks would wait for the collector.
  const held = new ArrayBuffer(0, { maxByteLength: maxBytes });
  let size = 0;
  let overflow: Outline.Outliner | undefined;

  const append = (part: Buffer) => {
    if (size + part.length <= maxBytes) {
      held.resize(size + part.length);
      new Uint8Array(held).set(part, size);
    } else {
      overflow ??= Outline.make();
      overflow.push(new Uint8Array(held));
      overflow.push(part);
      held.resize(0);
    }
    size += part.length;
  };

  const peek = () => Buffer.from(held, 0, held.byteLength);

  const finish = (): Array<Frame> => {
    if (size === 0) return [];
    const frame: Frame = overflow
      ? { _tag: "Oversized", outline: overflow.finish() }
      : line(peek());
    held.resize(0);
    size = 0;
    overflow = undefined;
    return [frame];
  };

  const push = (chunk: Uint8Array) => {
    const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    const frames: Array<Frame> = [];
    let start = 0;
    for (let end = bytes.indexOf(LINE_FEED); end >= 0; end = bytes.indexOf(LINE_FEED, start)) {
      if (size > 0 || end - start > maxBytes) {
        append(bytes.subarray(start, end));
        frames.push(...finish());
      } else if (end > start) {
        frames.push(line(bytes, start, end));
      }
      start = end + 1;
    }
    const wasWithin = overflow === undefined;
    if (start < bytes.length) append(bytes.subarray(start));
    if (warnsEarly && wasWithin && overflow) {
      frames.push({ _tag: "Oversized", outline: overflow.finish(), goesOn: true });
    }
    return frames;
  };

  return { push, finish, size: () => size, peek };
};

/** Empty lines are skipped. */
export const split = <E, R>(
  chunks: Stream.Stream<Uint8Array, E, R>,
  maxBytes: number,
  warnsEarly = false,
) =>
  Stream.mapAccumArray(
    chunks,
    () => makeFramer(maxBytes, warnsEarly),
    (framer, arrived) => [framer, arrived.flatMap(framer.push)],
    { onHalt: (framer) => framer.finish() },
  );
