/** The issues or tests that a result lists, taken apart so that they can be ordered, folded and left out. Pure. */
import * as Json from "../../protocol/Json.ts";
import * as Replies from "../Replies.ts";

/** Most important first. */
export const kinds = [
  "error",
  "warning",
  "remark",
  "build task",
  "failed test",
  "other test",
  "passed test",
] as const;
export type Kind = (typeof kinds)[number];

export interface Item {
  readonly kind: Kind;
  /** Undefined for a log's entry that has no issues. */
  readonly json: Json.Json | undefined;
  /** What items of a kind have in common when they are repeats. */
  readonly message?: string | undefined;
  /** `file:line`, or a test's identifier. */
  readonly place?: string | undefined;
  /** The log's entry that it came in, without its issues. */
  readonly entry?: Json.Json | undefined;
}

const issue = (json: Json.Json): Item => {
  const said = Replies.issue(Json.members(json));
  const severity = (said.classification ?? said.severity ?? "error").toLowerCase();
  const file = said.filePath ?? said.path;
  const line = said.lineNumber ?? said.line;
  return {
    kind: kinds.find((kind) => severity.includes(kind)) ?? "remark",
    json,
    message: said.message,
    place: file && (line === undefined ? file : `${file}:${line}`),
  };
};

const logEntry = (json: Json.Json): ReadonlyArray<Item> => {
  const issues = Json.elements(Json.at(json, "emittedIssues"));
  const entry = Json.patch(json, { emittedIssues: undefined });
  if (issues.length === 0) return [{ kind: "build task", json: undefined, entry }];
  return issues.map((each) => ({ ...issue(each), entry }));
};

const test = (json: Json.Json): Item => {
  const { state, identifier, errorMessages, errors } = Replies.test(Json.members(json));
  if (state !== "Failed") return { kind: state === "Passed" ? "passed test" : "other test", json };

  const texts = (errorMessages ?? errors ?? []).map((error) =>
    typeof error === "string" ? error : JSON.stringify(error),
  );
  return { kind: "failed test", json, message: texts.join("\n") || undefined, place: identifier };
};

export interface List {
  readonly field: string;
  readonly itemsOf: (element: Json.Json) => Item | ReadonlyArray<Item>;
}

export const errors: List = { field: "errors", itemsOf: issue };
export const buildErrors: List = { field: "buildErrors", itemsOf: issue };
export const navigatorIssues: List = { field: "issues", itemsOf: issue };
export const logEntries: List = { field: "buildLogEntries", itemsOf: logEntry };
export const testResults: List = { field: "results", itemsOf: test };

export const itemsIn = ({ field, itemsOf }: List, content: Json.Members): ReadonlyArray<Item> =>
  Json.elements(content.get(field)).flatMap(itemsOf);

/** In the order of each group's first item. An item with no key is a group of its own. */
export const groupBy = (items: ReadonlyArray<Item>, keyOf: (item: Item) => string | undefined) => {
  const groups = new Map<string | number, [Item, ...Array<Item>]>();
  for (const [index, item] of items.entries()) {
    const key = keyOf(item) ?? index;
    const group = groups.get(key);
    if (group === undefined) groups.set(key, [item]);
    else group.push(item);
  }
  return [...groups.values()];
};

/** The elements of a list of these items. A log's issues go back into their entries. */
export const toElements = (items: ReadonlyArray<Item>): ReadonlyArray<Json.Json> =>
  groupBy(items, ({ entry }) => entry).flatMap((group) => {
    const [{ entry }] = group;
    const values = group.flatMap(({ json }) => json ?? []);
    return entry === undefined ? values : Json.patch(entry, { emittedIssues: Json.array(values) });
  });

export interface Folded extends Item {
  /** How many items it stands for. */
  readonly count: number;
}

/** Of items with one message the first remains, with `repeats` and the `places` of them all. */
export const fold = (items: ReadonlyArray<Item>): ReadonlyArray<Folded> =>
  groupBy(items, ({ message }) => message).map((group) => {
    const [first] = group;
    if (group.length === 1) return { ...first, count: 1 };
    const places = new Set(group.flatMap(({ place }) => place ?? []));
    const added = { repeats: Json.encode(group.length), places: Json.encode([...places]) };
    return { ...first, json: Json.patch(first.json, added), count: group.length };
  });
