/**
 * JSON that is carried, not interpreted.
 *
 * A `Json` is one valid value on one line, held as its UTF-8 bytes with one character a byte.
 * Slicing and joining such strings copies nothing, and a payload leaves as it came: 64-bit
 * integers, escapes and all. Only `decode` and `encode` cross over to JavaScript values.
 */
import type * as Brand from "effect/Brand";
import * as Result from "effect/Result";
import * as Scanner from "./JsonScanner.ts";
import * as Limits from "./Limits.ts";

export type Json = Brand.Branded<string, "Json">;

/** An object's members by decoded key. Of duplicate keys the last one stands, as in `JSON.parse`. */
export type Members = ReadonlyMap<string, Json>;

/** Members to set; `undefined` leaves one out. */
export type Fields = Readonly<Record<string, Json | undefined>>;

export type Fault = "NotJson" | "TooDeep";

const BYTE_ORDER_MARK = "\xef\xbb\xbf";
const beyondAscii = /[\x80-\uffff]/;

export const noMembers: Members = new Map();

/** A value with its top-level members, so that the caller need not scan it again for them. */
export interface Document {
  readonly json: Json;
  readonly members: Members;
}

const collectInto = (found: Map<string, Json>) => (value: string, key: string) =>
  found.set(unquote(key), value as Json);

/** Calls `onMember` for each member of an object. The value may still have line breaks. */
const scan = (text: string, onMember?: Scanner.OnChild): Result.Result<string, Fault> => {
  const start = Scanner.skipSpace(text, text.startsWith(BYTE_ORDER_MARK) ? 3 : 0);
  const end = Scanner.valueEnd(
    text,
    start,
    Limits.nesting,
    text[start] === "{" ? onMember : undefined,
  );
  if (end === Scanner.TOO_DEEP) return Result.fail("TooDeep");
  if (end < 0 || Scanner.skipSpace(text, end) < text.length) return Result.fail("NotJson");
  return Result.succeed(text.slice(start, end));
};

/** A piece at a time, as one `replace` needs many times the text's size when it is full of matches. */
const replaceAll = (text: string, pattern: RegExp, replace: (match: string) => string) =>
  text.replace(/[^]{1,65536}[\x80-\xbf]{0,3}/g, (piece) => piece.replace(pattern, replace)) as Json;

/** In valid JSON a line break can only be white space between tokens. */
const onOneLine = (value: string) =>
  value.includes("\n") || value.includes("\r")
    ? replaceAll(value, /[\r\n]+/g, () => "")
    : (value as Json);

/** `text` has one character a byte. */
export const validate = (text: string): Result.Result<Json, Fault> =>
  Result.map(scan(text), onOneLine);

/** As `validate`, with the members. */
export const read = (text: string): Result.Result<Document, Fault> => {
  const found = new Map<string, Json>();
  return Result.map(scan(text, collectInto(found)), (value) => {
    const json = onOneLine(value);
    return { json, members: json.length === value.length ? found : members(json) };
  });
};

/** Undefined for anything but valid JSON. */
export const parse = (input: Buffer | string): Json | undefined =>
  Result.getOrUndefined(validate(typeof input === "string" ? fromText(input) : fromBytes(input)));

const fromText = (text: string) => (isAscii(text) ? text : fromBytes(Buffer.from(text)));

/** Text with one character a byte, not yet validated. */
export const fromBytes = (bytes: Buffer, start?: number, end?: number): string =>
  bytes.toString("latin1", start, end);

/** The bytes of a `Json`, or of ASCII text with `Json` inside it. */
export const toBytes = (text: string): Buffer => Buffer.from(text, "latin1");

/** V8 copies a slice of up to this length by itself. */
const copiedSliceLength = 12;

/** A value is a slice of the message that it came in, and keeps all of that in memory. A copy does not. */
export const copy = (json: Json): Json =>
  json.length <= copiedSliceLength ? json : (fromBytes(toBytes(json)) as Json);

/** The start of a value's text, to quote in a message. */
export const excerpt = (json: Json, bytes: number): string =>
  toBytes(json.slice(0, bytes)).toString();

export const isAscii = (text: string): boolean => !beyondAscii.test(text);

export const encode = (value: string | number | boolean | null | object): Json => {
  if (typeof value === "string" && value.length < 64 && isPlain(value)) return `"${value}"` as Json;
  if (Number.isInteger(value)) return String(value) as Json;
  return fromText(JSON.stringify(value)) as Json;
};

/** A string that comes out is a copy, so keeping it does not keep the message that it came in. */
export const decode = (json: Json | undefined): unknown =>
  json === undefined ? undefined : JSON.parse(isAscii(json) ? json : toBytes(json).toString());

/** Whether the text needs no escaping or decoding, which holds for most keys and names. */
const isPlain = (text: string): boolean => {
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code < 0x20 || code > 0x7e || code === 0x22 || code === 0x5c) return false;
  }
  return true;
};

const unquote = (quoted: string): string => {
  const inner = quoted.slice(1, -1);
  return isPlain(inner) ? inner : String(decode(quoted as Json));
};

export const isObject = (json: Json | undefined): json is Json => json?.[0] === "{";
export const isArray = (json: Json | undefined): json is Json => json?.[0] === "[";
export const isString = (json: Json | undefined): json is Json => json?.[0] === '"';
export const isNumber = (json: Json | undefined): json is Json =>
  json !== undefined && "-0123456789".includes(json.charAt(0));
export const isTrue = (json: Json | undefined): boolean => json === "true";

export const string = (json: Json | undefined): string | undefined => {
  if (!isString(json)) return undefined;
  // Slicing is quicker than parsing, but only a short slice lets go of its message.
  const isShort = json.length - '""'.length <= copiedSliceLength;
  return isShort ? unquote(json) : String(decode(json));
};

export const number = (json: Json | undefined): number | undefined =>
  isNumber(json) ? Number(json) : undefined;

/** Empty for anything but an object. */
export const members = (json: Json | undefined): Members =>
  isObject(json) ? readMembers(json) : noMembers;

const readMembers = (json: Json | undefined) => {
  const found = new Map<string, Json>();
  if (isObject(json)) Scanner.valueEnd(json, 0, Infinity, collectInto(found));
  return found;
};

/** As `elements`, but keeps none of them. */
export const eachElement = (json: Json | undefined, visit: (element: Json) => void): void => {
  if (isArray(json)) Scanner.valueEnd(json, 0, Infinity, (value) => visit(value as Json));
};

/** Empty for anything but an array. */
export const elements = (json: Json | undefined): ReadonlyArray<Json> => {
  const found: Array<Json> = [];
  eachElement(json, (element) => found.push(element));
  return found;
};

/** How many members and elements it has, down to `depth` levels. Nothing is built for them. */
export const count = (json: Json | undefined, depth = 1): number => {
  if (depth === 0 || json === undefined || !"{[".includes(json.charAt(0))) return 0;
  let total = 0;
  Scanner.valueEnd(json, 0, Infinity, (value) => (total += 1 + count(value as Json, depth - 1)));
  return total;
};

/** The bytes of all its keys and values. */
export const sizeOf = (members: Members): number => {
  let bytes = 0;
  for (const [key, value] of members) bytes += key.length + value.length;
  return bytes;
};

const member = (json: Json | undefined, name: string): Json | undefined => {
  if (!isObject(json)) return undefined;
  let found: Json | undefined;
  Scanner.valueEnd(json, 0, Infinity, (value, key) => {
    if (unquote(key) === name) found = value as Json;
  });
  return found;
};

export const at = (json: Json | undefined, ...path: ReadonlyArray<string>): Json | undefined =>
  path.reduce(member, json);

export const fromMembers = (entries: Iterable<readonly [string, Json | undefined]>): Json => {
  let text = "";
  for (const [key, value] of entries) {
    if (value !== undefined) text += `${text === "" ? "" : ","}${encode(key)}:${value}`;
  }
  return `{${text}}` as Json;
};

export const object = (fields: Fields): Json => fromMembers(Object.entries(fields));

export const array = (items: ReadonlyArray<Json>): Json => `[${items.join(",")}]` as Json;

const apply = (target: Map<string, Json>, changes: Fields): Members => {
  for (const key of Object.keys(changes)) {
    const value = changes[key];
    if (value === undefined) target.delete(key);
    else target.set(key, value);
  }
  return target;
};

/** A copy with `changes` applied. The other members keep their text and their order. */
export const assign = (original: Members, changes: Fields): Members =>
  apply(new Map(original), changes);

export const patch = (json: Json | undefined, changes: Fields): Json =>
  fromMembers(apply(readMembers(json), changes));

const unicodeLineBreak = /\xc2\x85|\xe2\x80[\xa8\xa9]/g;

const escapeLineBreak = (bytes: string) => {
  if (bytes === "\xc2\x85") return "\\u0085";
  return bytes === "\xe2\x80\xa8" ? "\\u2028" : "\\u2029";
};

/** Swift's line reader, which mcpbridge uses, also ends a line at U+0085, U+2028 and U+2029. */
export const escapeLineBreaks = (json: Json): Json =>
  json.search(unicodeLineBreak) < 0 ? json : replaceAll(json, unicodeLineBreak, escapeLineBreak);
