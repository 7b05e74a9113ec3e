/** Edits entries of a config file's text, and leaves the rest as its owner wrote it. */
import type * as Result from "effect/Result";
import type { Entry } from "../../config/clients/ClientTable.ts";
import type { ParseFailure } from "../../config/file/Jsonc.ts";

export type Path = ReadonlyArray<string>;

export type Change =
  /** Adds the entry, or replaces it and keeps the comments that it held. */
  | { readonly _tag: "Put"; readonly path: Path; readonly entry: Entry }
  | { readonly _tag: "Restore"; readonly path: Path; readonly excerpt: string }
  | { readonly _tag: "Remove"; readonly path: Path };

/** All but `parse` expect text that parses. */
export interface Format {
  /** May leave out what is not wanted. */
  readonly parse: (
    text: string,
    isWanted?: (path: Path) => boolean,
  ) => Result.Result<unknown, ParseFailure>;
  /** Looks up the entries at `paths` as they are written, for a later `Restore`. */
  readonly excerpts: (text: string, paths: ReadonlyArray<Path>) => (path: Path) => string;
  readonly apply: (text: string, changes: ReadonlyArray<Change>) => string;
}

export const lineEnding = (text: string): string => /\r?\n/.exec(text)?.[0] ?? "\n";

export const startsWith = (path: Path, start: Path): boolean =>
  start.every((key, index) => path[index] === key);
