/** Edits TOML a statement at a time. An entry is always written as a table with its own header. */
import * as Predicate from "effect/Predicate";
import * as Result from "effect/Result";
import { parse, stringify, TomlError } from "smol-toml";
import { type Entry, nest } from "../../config/clients/ClientTable.ts";
import type { ParseFailure } from "../../config/file/Jsonc.ts";
import { objectAt } from "./Entries.ts";
import { type Change, type Format, lineEnding, type Path, startsWith } from "./TextEdits.ts";

interface Statement {
  /** With its line ending. */
  readonly text: string;
  /** A line with only a comment counts as blank. */
  readonly kind: "header" | "pair" | "blank";
  /** The table that a header opens, or the key that a pair sets, counted from the root. */
  readonly path: Path;
}

const tokens = new RegExp(
  [
    /"""(?:\\[^]|[^\\])*?"{3,5}/,
    /'''[^]*?'{3,5}/,
    /"(?:\\.|[^"\\])*"/,
    /'[^']*'/,
    /#[^\r\n]*/,
    /[[\]{}=\n]/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "g",
);

const commentsIn = (text: string): ReadonlyArray<string> =>
  (text.match(tokens) ?? []).filter((token) => token.startsWith("#"));

/** A statement ends at a line break outside strings and brackets. */
const pieces = (text: string) => {
  const starts = [0];
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(tokens)) {
    if (token === "[" || token === "{") depth += 1;
    if (token === "]" || token === "}") depth -= 1;
    if (token === "\n" && depth === 0) starts.push(index + 1);
  }
  return starts.map((start, index) => text.slice(start, starts[index + 1])).filter(Boolean);
};

const onlyPath = (table: unknown): Path => {
  const [member] = Predicate.isObject(table) ? Object.entries(table) : [];
  return member ? [member[0], ...onlyPath(member[1])] : [];
};

const keyOf = (pair: string) => {
  const equals = [...pair.matchAll(tokens)].find(([token]) => token === "=");
  return onlyPath(parse(`${pair.slice(0, equals?.index)} = 0`));
};

/** smol-toml gives no positions, so valid TOML is split into its statements here. */
const split = (document: string): ReadonlyArray<Statement> => {
  let table: Path = [];
  return pieces(document).map((text): Statement => {
    if (/^\s*(#|$)/.test(text)) return { text, kind: "blank", path: [] };
    if (!/^\s*\[/.test(text)) return { text, kind: "pair", path: [...table, ...keyOf(text)] };
    table = onlyPath(parse(text));
    return { text, kind: "header", path: table };
  });
};

const read = (text: string) => parse(text, { integersAsBigInt: "asNeeded" });

/** The message goes on to quote the file, which may hold secrets. */
const toParseFailure = (error: unknown): ParseFailure => ({
  line: error instanceof TomlError ? error.line : 1,
  reason: /^(?:.*: )?(.*)/.exec(String(error))?.[1] ?? "this is not valid TOML",
});

const join = (statements: ReadonlyArray<Statement>) => statements.map(({ text }) => text).join("");

/** The entry's statements with the blanks between them, and what lies on each side. */
const divide = (text: string, path: Path) => {
  const before: Array<Statement> = [];
  const own: Array<Statement> = [];
  const after: Array<Statement> = [];
  let blanks: Array<Statement> = [];
  let last = before;

  const others = () => (own.length === 0 ? before : after);
  for (const statement of split(text)) {
    if (statement.kind === "blank") {
      blanks.push(statement);
      continue;
    }
    const next = startsWith(statement.path, path) ? own : others();
    (last === own && next === own ? own : others()).push(...blanks);
    next.push(statement);
    [last, blanks] = [next, []];
  }
  others().push(...blanks);
  const hasHeader = own[0]?.kind === "header";
  return { before: join(before), own: join(own), after: join(after), hasHeader };
};

const endLine = (text: string, newLine: string) =>
  text === "" || text.endsWith("\n") ? text : text + newLine;

const place = (text: string, path: Path, table: string) => {
  const newLine = lineEnding(text);
  const { before, after, hasHeader } = divide(text, path);
  if (hasHeader) return before + (after === "" ? table : endLine(table, newLine)) + after;

  const rest = endLine(before + after, newLine);
  return rest === "" ? table : rest + newLine + table;
};

const render = (text: string, path: Path, whole: Entry) => {
  const lines = stringify(whole).trim().split("\n");
  const comments = commentsIn(divide(text, path).own);
  return [...lines.toSpliced(1, 0, ...comments), ""].join(lineEnding(text));
};

const applyOne = (text: string, change: Change) => {
  const { path } = change;
  if (change._tag === "Restore") return place(text, path, change.excerpt);
  if (change._tag === "Put") return place(text, path, render(text, path, nest(path, change.entry)));
  const { before, after, hasHeader } = divide(text, path);
  return (hasHeader ? before.replace(/(?<=\n)\r?\n$/, "") : before) + after;
};

export const format: Format = {
  // The parser gives objects with no prototype. A clone has one, so it compares equal to ours.
  parse: (text) => Result.try({ try: () => structuredClone(read(text)), catch: toParseFailure }),
  excerpts: (text) => (path) => {
    const { own, hasHeader } = divide(text, path);
    // Inline tables and dotted keys depend on the header above them, so rewrite them as a table.
    return hasHeader ? own : render(text, path, nest(path, objectAt(read(text), path)));
  },
  apply: (text, changes) => changes.reduce(applyOne, text),
};
