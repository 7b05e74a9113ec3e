/** Puts what matters first in a result's content, and leaves out what an agent does not need. Pure. */
import * as Plural from "../../platform/Plural.ts";
import * as Json from "../../protocol/Json.ts";
import * as Items from "./Items.ts";

/** For each copy of a result. */
export const maxCharacters = 16_000;
const maxFieldCharacters = 2_500;

/** More of either than a result has room for. The rest are only counted, so a huge list takes little memory. */
const maxKept = 500;
const maxPlaces = 100;

/** How long each kind may make a result, not counting its errors: with its items as they came, and at most. */
const rooms: Record<Items.Kind, readonly [asTheyCame: number, most: number]> = {
  error: [4_000, maxCharacters],
  "failed test": [maxCharacters, maxCharacters],
  warning: [4_000, 4_000],
  remark: [4_000, 4_000],
  "build task": [4_000, 4_000],
  "other test": [4_000, 4_000],
  "passed test": [1_500, 0],
  "test name": [4_000, 0],
};

const isFault = (kind: Items.Kind) => kind === "error" || kind === "failed test";

/** In characters, where a `Json`'s own length is in bytes. What is far too long is not decoded to count it. */
const lengthOf = (json: Json.Json): number =>
  json.length > 4 * maxCharacters ? json.length : Json.toBytes(json).toString().length;

const halfOfAPair = /[\ud800-\udbff]$/;

const cutText = (text: string, characters: number): string =>
  text.length <= characters ? text : `${text.slice(0, characters - 1).replace(halfOfAPair, "")}…`;

interface Limits {
  readonly characters: number;
  readonly elements: number;
  /** Folds messages that differ only in the names that they quote. */
  readonly ignoresNames?: true;
}

/** Cuts the strings and arrays in a value. Its keys and numbers stay. */
const cut = (json: Json.Json, limits: Limits): Json.Json => {
  const inside = (inner: Json.Json) => cut(inner, limits);
  const text = Json.string(json);
  if (text !== undefined) return Json.encode(cutText(text, limits.characters));
  if (Json.isArray(json)) {
    return Json.array(Json.elements(json).slice(0, limits.elements).map(inside));
  }
  const members = Array.from(Json.members(json), ([key, value]) => [key, inside(value)] as const);
  return members.length > 0 ? Json.fromMembers(members) : json;
};

/** Lists give way before texts do, so that a message stays whole. */
const everTighter: ReadonlyArray<Limits> = [
  { characters: maxCharacters, elements: maxPlaces },
  { characters: maxCharacters, elements: 10 },
  { characters: 4_000, elements: 10 },
  { characters: 1_000, elements: 10, ignoresNames: true },
  { characters: 1_000, elements: 3, ignoresNames: true },
  { characters: 400, elements: 2, ignoresNames: true },
];

/** The verdict, the counts, and then what the service adds. */
// prettier-ignore
const leadingFields = [
  "buildResult", "runResult", "summary", "buildIsRunning", "counts", "totalResults", "totalFound",
  "note", "workspacePath", "activeSchemeName", "activeDestinationDisplayTitle",
];

/** The list goes last, so that a client that cuts the result loses only the end of that. */
const arrange = (list: Items.List, content: Json.Members, items: ReadonlyArray<Items.Item>) => {
  const first = leadingFields.flatMap((name) => [...content].filter(([key]) => key === name));
  const fields = new Map([...first, ...content]);
  if (Json.isArray(content.get(list.field))) {
    fields.delete(list.field);
    fields.set(list.field, Json.array(Items.toElements(items)));
  }
  return fields;
};

/** The first few of `count` items that say the same. */
interface Group {
  readonly items: [Items.Item, ...Array<Items.Item>];
  count: number;
}

const makeTally = (kind: Items.Kind) => {
  const first: Array<Group> = [];
  const groups = new Map<Json.Json | number, Group>();
  const tally = { kind, first, groups, count: 0, add };
  function add(item: Items.Item) {
    if (tally.count++ < maxKept) first.push({ items: [item], count: 1 });
    const key = item.said ?? tally.count;
    const group = groups.get(key);
    if (group === undefined && groups.size < maxKept) groups.set(key, { items: [item], count: 1 });
    if (group !== undefined && group.count++ < maxPlaces) group.items.push(item);
  }
  return tally;
};
type Tally = ReturnType<typeof makeTally>;

/** Joins the groups whose messages differ only in the names that they quote, the commonest first. */
const joinAlike = (groups: ReadonlyArray<Group>): ReadonlyArray<Group> =>
  Items.groupBy(groups, ({ items }) => items[0].said?.replace(/(?<!\w)'[^']*'/g, ""))
    .map(([one, ...others]): Group => ({
      items: [...one.items, ...others.flatMap(({ items }) => items)],
      count: others.reduce((sum, { count }) => sum + count, one.count),
    }))
    .sort((a, b) => b.count - a.count);

const noEntry = Json.object({});

/** The first item stands for the others, with `repeats` and the first of their `places`. */
const fold = ({ items, count }: Group, limits: Limits): Items.Item => {
  const [first] = items;
  const places = items.slice(0, limits.elements).flatMap((item) => Items.placeOf(item) ?? []);
  const added = { repeats: Json.encode(count), places: Json.encode([...new Set(places)]) };
  const json = first.json && cut(first.json, limits);
  // The task that compiled a file says no more than the file's path does.
  const entry = first.entry && (Items.pathOf(first) ? noEntry : cut(first.entry, limits));
  return { ...first, entry, json: count > 1 ? Json.patch(json, added) : json };
};

const entryLength = ',"emittedIssues":[],'.length;

/** The first groups that fit in `room`, and how many items they stand for. */
const take = (groups: ReadonlyArray<Group>, room: number, limits?: Limits) => {
  const taken = { items: [] as Array<Items.Item>, length: 0, count: 0 };
  const entries = new Set<Json.Json | undefined>([undefined]);
  for (const group of groups) {
    const item = limits ? fold(group, limits) : group.items[0];
    const ofEntry = item.entry && !entries.has(item.entry) ? lengthOf(item.entry) + entryLength : 0;
    const length = taken.length + lengthOf(item.json ?? noEntry) + 1 + ofEntry;
    if (length > room) break;
    entries.add(item.entry);
    taken.items.push(item);
    Object.assign(taken, { length, count: taken.count + group.count });
  }
  return taken;
};

/** In the fullest form in which they all fit, or else as many as fit in the briefest. */
const choose = ({ kind, first, groups, count }: Tally, roomOf: (most: number) => number) => {
  const [asTheyCame, most] = rooms[kind];
  const all = take(first, roomOf(asTheyCame));
  if (all.count === count) return all;

  const same = [...groups.values()];
  // Each error has to be mended by its own words.
  const alike = isFault(kind) ? same : joinAlike(same);
  let best = take([], 0);
  for (const limits of everTighter) {
    const taken = take(limits.ignoresNames ? alike : same, roomOf(most), limits);
    if (taken.count > best.count) best = taken;
    if (best.count === count) break;
  }
  return best;
};

const wholeResultIn = (file: string) => `The whole result is in ${file}`;
const onRepeats =
  "An item with `repeats` stands for that many like it, and `places` has the first of them.";
/** For the note's words on what was left out. */
const leftOutLength = 150;

/** Its `note` says what was left out, and that `file` has it all. */
const shortened = (
  list: Items.List,
  content: Json.Members,
  tallies: ReadonlyArray<Tally>,
  file: string,
) => {
  const fields = new Map(content);
  for (const [name, value] of content) {
    if (name === list.field || lengthOf(value) <= maxFieldCharacters) continue;
    fields.set(name, cut(value, { characters: 1_000, elements: 10 }));
  }
  const write = (items: ReadonlyArray<Items.Item>, words: ReadonlyArray<string | false>) => {
    const sentences = [Json.string(fields.get("note")), ...words, wholeResultIn(file)];
    const note = Json.encode(sentences.filter(Boolean).join(" "));
    return arrange(list, Json.assign(fields, { note }), items);
  };

  let length = lengthOf(Json.fromMembers(write([], [onRepeats]))) + leftOutLength;
  let ofFaults = 0;
  let kept: ReadonlyArray<Items.Item> = [];
  let hasRepeats = false;
  const leftOut: Array<string> = [];
  for (const tally of tallies) {
    const { kind, count } = tally;
    const roomOf = (most: number) => Math.min(most + ofFaults, maxCharacters) - length;
    const taken = choose(tally, leftOut.length > 0 ? () => 0 : roomOf);
    kept = [...kept, ...taken.items];
    length += taken.length;
    if (isFault(kind)) ofFaults += taken.length;
    hasRepeats ||= taken.count > taken.items.length;
    const missing = `${count - taken.count} of ${Plural.count(count, kind)}`;
    if (taken.count < count) leftOut.push(taken.count === 0 ? `the ${kind}s` : missing);
  }
  if (leftOut.length > 0 && fields.has("truncated")) fields.set("truncated", Json.encode(true));
  return write(kept, [
    leftOut.length > 0 && `Left out: ${leftOut.join(", ")}.`,
    hasRepeats && onRepeats,
  ]);
};

/** The most important first. Unless it `isWhole`, the content names `file`, which the caller has to write. */
export const fit = (list: Items.List, content: Json.Members, file: string) => {
  const byKind = new Map(Items.kinds.map((kind) => [kind, makeTally(kind)]));
  list.each(content, (item) => byKind.get(item.kind)?.add(item));
  const tallies = [...byKind.values()].filter(({ count }) => count > 0);
  const short = shortened(list, content, tallies, file);

  const room = Math.min(maxCharacters, ...tallies.map(({ kind }) => rooms[kind][0]));
  if (lengthOf(Json.fromMembers(content)) > Math.max(room, lengthOf(Json.fromMembers(short)))) {
    return { isWhole: false, content: short };
  }
  const items = Items.itemsIn(list, content);
  const ordered = Items.kinds.flatMap((kind) => items.filter((item) => item.kind === kind));
  return { isWhole: true, content: arrange(list, content, ordered) };
};

/** For an error's text that does not fit in `characters`. It is cut after a line, where it has several. */
export const shortenedText = (text: string, characters: number, file: string): string => {
  const ending = (count: number) => `\nLeft out: ${count} characters. ${wholeResultIn(file)}`;
  const start = cutText(text, characters - ending(text.length).length);
  const lastBreak = start.lastIndexOf("\n");
  const kept = lastBreak > start.length / 2 ? start.slice(0, lastBreak) : start;
  return kept + ending(text.length - kept.length);
};
