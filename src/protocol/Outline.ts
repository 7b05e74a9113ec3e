/**
 * The top level of a JSON text, with long strings and everything nested left out: `{"result":{},"id":7}`.
 * It tells which call a message answers when the message itself is too large or too broken to read.
 */

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const OPEN_BRACKET = 0x5b;
const OPEN_BRACE = 0x7b;
const maxBytes = 4_096;
const maxStringBytes = 1_024;

const opens = (byte: number) => byte === OPEN_BRACE || byte === OPEN_BRACKET;
const closes = (byte: number) => byte === 0x7d || byte === 0x5d;

const closed = (bytes: ReadonlyArray<number>, ending: string) =>
  Buffer.concat([Buffer.from(bytes), Buffer.from(ending)]);

/** Skips a string's text, up to the next quote or the chunk's last byte, or to the backslashes before that. */
const nearQuote = (chunk: Buffer, from: number) => {
  const quote = chunk.indexOf(QUOTE, from);
  let at = quote < 0 ? chunk.length - 1 : quote;
  while (at > from && chunk[at - 1] === BACKSLASH) at--;
  return at;
};

export interface Outliner {
  readonly push: (chunk: Uint8Array) => void;
  readonly finish: () => Buffer;
}

export const make = (): Outliner => {
  const kept: Array<number> = [];
  let depth = 0;
  let inString = false;
  let escaped = false;
  let stringStart = 0;

  const passQuote = () => {
    inString = !inString;
    if (inString) stringStart = kept.length + 1;
    else if (kept.length - stringStart > maxStringBytes) kept.length = stringStart;
  };

  const push = (given: Uint8Array) => {
    const chunk = Buffer.from(given.buffer, given.byteOffset, given.length);
    for (let at = 0; at < chunk.length; at++) {
      if (inString && depth > 1 && !escaped && chunk[at] !== BACKSLASH) at = nearQuote(chunk, at);
      const byte = chunk[at] ?? 0;
      // Text around the message, such as a terminal's escape codes, is no part of it.
      if (depth === 0 && byte !== OPEN_BRACE) continue;
      const depthBefore = depth;
      if (escaped) escaped = false;
      else if (byte === QUOTE) passQuote();
      else if (inString) escaped = byte === BACKSLASH;
      else if (opens(byte)) depth++;
      else if (closes(byte)) depth--;

      if ((depth <= 1 || depthBefore <= 1) && kept.length < maxBytes) kept.push(byte);
    }
  };

  /** A text that breaks off inside a member, as at a raw line feed in a string, is closed there. */
  const finish = () => {
    if (depth > 1) return closed(kept, kept.at(-1) === OPEN_BRACKET ? "]}" : "}}");
    return inString ? closed(kept.slice(0, stringStart), '"}') : Buffer.from(kept);
  };

  return { push, finish };
};

export const of = (bytes: Uint8Array): Buffer => {
  const outliner = make();
  outliner.push(bytes);
  return outliner.finish();
};

/** The index after the object that opens at `start`, going by brackets and quotes alone. */
const objectEnd = (line: Buffer, start: number): number | undefined => {
  let depth = 0;
  let inString = false;
  for (let at = start; at < line.length; at++) {
    const byte = line[at] ?? 0;
    if (byte === QUOTE) inString = !inString;
    else if (inString) at += byte === BACKSLASH ? 1 : 0;
    else if (opens(byte)) depth++;
    else if (closes(byte) && --depth === 0) return at + 1;
  }
  return undefined;
};

/** Tells a brace that opens an object with members from one in ordinary text. */
const opensObject = (line: Buffer, brace: number) => {
  let at = brace + 1;
  while ((line[at] ?? QUOTE) <= 0x20) at++;
  return (line[at] ?? QUOTE) === QUOTE;
};

const maxObjects = 1_000;

/** What looks like JSON objects among a line's other text. The last may break off. */
export const objectsIn = (line: Buffer) => {
  const found: Array<{ readonly bytes: Buffer; readonly isClosed: boolean }> = [];
  for (let at = 0; at < line.length && found.length < maxObjects; at++) {
    if (line[at] !== OPEN_BRACE || !opensObject(line, at)) continue;
    const end = objectEnd(line, at);
    found.push({ bytes: line.subarray(at, end), isClosed: end !== undefined });
    at = (end ?? line.length) - 1;
  }
  return found;
};
