/**
 * The top level of a JSON text, with everything nested left out: `{"result":{},"id":7}`.
 * It tells which call a message answers when the message itself is too large or too broken to read.
 */

const QUOTE = 0x22;
const BACKSLASH = 0x5c;
const maxBytes = 4_096;

const opens = (byte: number) => byte === 0x7b || byte === 0x5b;
const closes = (byte: number) => byte === 0x7d || byte === 0x5d;

export interface Outliner {
  readonly push: (chunk: Uint8Array) => void;
  readonly finish: () => Buffer;
}

export const make = (): Outliner => {
  const kept: Array<number> = [];
  let depth = 0;
  let inString = false;
  let escaped = false;

  const push = (chunk: Uint8Array) => {
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at] ?? 0;
      const depthBefore = depth;
      if (escaped) escaped = false;
      else if (byte === QUOTE) inString = !inString;
      else if (inString) escaped = byte === BACKSLASH;
      else if (opens(byte)) depth++;
      else if (closes(byte)) depth--;

      if ((depth <= 1 || depthBefore <= 1) && kept.length < maxBytes) kept.push(byte);
    }
  };

  return { push, finish: () => Buffer.from(kept) };
};

export const of = (bytes: Uint8Array): Buffer => {
  const outliner = make();
  outliner.push(bytes);
  return outliner.finish();
};
