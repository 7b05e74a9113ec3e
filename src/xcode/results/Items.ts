/** The issues or tests that a result lists, taken apart so that they can be ordered, folded and left out. Pure. */
import * as Json from "../../protocol/Json.ts";

/** Most important first. */
export const kinds = [
  "error",
  "failed test",
  "warning",
  "remark",
  "build task",
  "other test",
  "passed test",
  "test name",
] as const;
export type Kind = (typeof kinds)[number];

/** A log may have 100,000 of these, so an item holds only slices of it, and no Schema decodes them. */
export interface Item {
  readonly kind: Kind;
  /** Undefined for a log's entry that has no issues. */
  readonly json: Json.Json | undefined;
  /** What items of a kind have in common when they are repeats. */
  readonly said?: Json.Json | undefined;
  /** The log's entry that it came in, without its issues. */
  readonly entry?: Json.Json | undefined;
}

/** A build and its log have different names for the same fields. */
const either = (fields: Json.Members, one: string, other: string) =>
  fields.get(one) ?? fields.get(other);

export const pathOf = ({ json }: Item) =>
  Json.string(either(Json.members(json), "filePath", "path"));

/** `file:line`, or a test's identifier. */
export const placeOf = (item: Item): string | undefined => {
  const fields = Json.members(item.json);
  const [file, line] = [pathOf(item), Json.number(either(fields, "lineNumber", "line"))];
  if (!file) return Json.string(fields.get("identifier"));
  return line === undefined ? file : `${file}:${line}`;
};

/** An issue's message, or each of a failed test's. */
export const messagesOf = ({ said }: Item): ReadonlyArray<string> =>
  (Json.isArray(said) ? Json.elements(said) : [said]).flatMap(
    (each) => Json.string(Json.at(each, "message") ?? each) ?? [],
  );

/** An issue is flat, and quotes in a string are escaped, so a search finds a field in a fraction of a scan's time. */
const severityField = /"(?:classification|severity)":\s*"([^"]*)"/;
const plainMessage = /"message":\s*("[^"\\]*")/;

const issue = (json: Json.Json, entry?: Json.Json): Item => {
  const severity = severityField.exec(json)?.[1]?.toLowerCase() ?? "error";
  const kind = kinds.find((each) => severity.includes(each)) ?? "remark";
  const said = (plainMessage.exec(json)?.[1] as Json.Json | undefined) ?? Json.at(json, "message");
  return { kind, json, said, entry };
};

type Visit = (item: Item) => void;

const logEntry = (json: Json.Json, visit: Visit) => {
  const fields = Json.members(json);
  const issues = fields.get("emittedIssues");
  const entry = Json.fromMembers(Json.assign(fields, { emittedIssues: undefined }));
  if (!issues?.includes("{")) visit({ kind: "build task", json: undefined, entry });
  else Json.eachElement(issues, (each) => visit(issue(each, entry)));
};

const test = (json: Json.Json): Item => {
  const fields = Json.members(json);
  const state = fields.get("state");
  if (state === '"Passed"') return { kind: "passed test", json };
  if (state !== '"Failed"') return { kind: "other test", json, said: state };
  return { kind: "failed test", json, said: either(fields, "errorMessages", "errors") };
};

export interface List {
  readonly field: string;
  readonly each: (content: Json.Members, visit: Visit) => void;
}

const listIn = (field: string, read: (element: Json.Json, visit: Visit) => void): List => ({
  field,
  each: (content, visit) => Json.eachElement(content.get(field), (element) => read(element, visit)),
});
const issuesIn = (field: string) => listIn(field, (json, visit) => visit(issue(json)));

export const errors = issuesIn("errors");
export const buildErrors = issuesIn("buildErrors");
export const navigatorIssues = issuesIn("issues");
export const logEntries = listIn("buildLogEntries", logEntry);
export const testResults = listIn("results", (json, visit) => visit(test(json)));
export const testNames = listIn("tests", (json, visit) => visit({ kind: "test name", json }));

export const itemsIn = (list: List, content: Json.Members): ReadonlyArray<Item> => {
  const items: Array<Item> = [];
  list.each(content, (item) => items.push(item));
  return items;
};

/** In the order of each group's first item. An item with no key is a group of its own. */
export const groupBy = <A>(items: ReadonlyArray<A>, keyOf: (item: A) => string | undefined) => {
  const groups = new Map<string | number, [A, ...Array<A>]>();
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
