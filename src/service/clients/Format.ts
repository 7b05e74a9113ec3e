/** Edits one entry of a config file's text, and leaves the rest as its owner wrote it. */
import type * as Result from "effect/Result";
import type { Entry } from "../../config/ClientTable.ts";
import type { Fault } from "../../config/Jsonc.ts";

export type Path = ReadonlyArray<string>;

/** All but `parse` expect text that parses. */
export interface Format {
  readonly parse: (text: string) => Result.Result<unknown, Fault>;
  /** Adds the entry, or replaces it and keeps the comments that it held. */
  readonly put: (text: string, path: Path, entry: Entry) => string;
  readonly remove: (text: string, path: Path) => string;
  /** The entry as it is written, for `restore`. */
  readonly excerpt: (text: string, path: Path) => string;
  readonly restore: (text: string, path: Path, excerpt: string) => string;
}

export const lineEnding = (text: string): string => /\r?\n/.exec(text)?.[0] ?? "\n";

export const startsWith = (path: Path, start: Path): boolean =>
  start.every((key, index) => path[index] === key);

export const samePath = (one: Path, other: Path): boolean =>
  one.length === other.length && startsWith(one, other);
