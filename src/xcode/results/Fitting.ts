/** Puts what matters first in a result's content, and makes it fit. Pure. */
import * as Plural from "../../platform/Plural.ts";
import * as Json from "../../protocol/Json.ts";
import * as Items from "./Items.ts";

/** For each copy of a result. */
export const maxCharacters = 16_000;

const maxFieldCharacters = 2_500;
const maxItemCharacters = 1_500;

/** In characters, where a `Json`'s own length is in bytes. */
export const lengthOf = (json: Json.Json): number => Json.toBytes(json).toString().length;

const halfOfAPair = /[\ud800-\udbff]$/;

const cutText = (text: string, characters: number): string =>
  text.length <= characters ? text : `${text.slice(0, characters - 1).replace(halfOfAPair, "")}…`;

interface Limits {
  readonly characters: number;
  readonly elements: number;
}

const cutInside = (json: Json.Json, limits: Limits): Json.Json => {
  const cut = (inner: Json.Json) => cutInside(inner, limits);
  if (Json.isArray(json)) return Json.array(Json.elements(json).slice(0, limits.elements).map(cut));
  if (Json.isObject(json)) {
    return Json.fromMembers(Array.from(Json.members(json), ([key, value]) => [key, cut(value)]));
  }
  const text = Json.string(json);
  return text === undefined ? json : Json.encode(cutText(text, limits.characters));
};

/** Lists give way before texts do, so that a path stays whole. */
const everTighter: ReadonlyArray<Limits> = [
  { characters: 2_000, elements: 10 },
  { characters: 1_000, elements: 5 },
  { characters: 400, elements: 2 },
  { characters: 100, elements: 1 },
];

/** Cuts the strings and arrays in a value until it fits. Its keys and numbers stay. */
const cutValue = (json: Json.Json, characters: number): Json.Json => {
  let value = json;
  for (const limits of everTighter) {
    if (lengthOf(value) > characters) value = cutInside(value, limits);
  }
  return value;
};

/** The verdict, the counts, and then what the service adds. */
// prettier-ignore
const leadingFields = [
  "buildResult", "runResult", "summary", "buildIsRunning", "counts", "totalResults", "totalFound",
  "note", "workspacePath", "activeSchemeName", "activeDestinationDisplayTitle",
];

/** The list goes last, so that a client that cuts the result loses only the end of that. */
const arrange = (list: Items.List, content: Json.Members, elements: ReadonlyArray<Json.Json>) => {
  const fields = new Map([...leadingFields.map((name) => [name, undefined] as const), ...content]);
  if (Json.isArray(content.get(list.field))) {
    fields.delete(list.field);
    fields.set(list.field, Json.array(elements));
  }
  return Json.fromMembers(fields);
};

const byKind = (items: ReadonlyArray<Items.Item>) =>
  Items.kinds.map((kind) => items.filter((item) => item.kind === kind));

/** Every field and item, the most important first. */
export const ordered = (list: Items.List, content: Json.Members): Json.Json =>
  arrange(list, content, Items.toElements(byKind(Items.itemsIn(list, content)).flat()));

const brief = (item: Items.Folded, index: number): Items.Folded => ({
  ...item,
  json: item.json && cutValue(item.json, index === 0 ? maxFieldCharacters : maxItemCharacters),
  entry: item.entry && cutValue(item.entry, maxItemCharacters),
});

/** The longest start of `items` that fits, by bisection. */
const startOf = <A>(items: ReadonlyArray<A>, fits: (start: ReadonlyArray<A>) => boolean) => {
  let [fitting, tooMany] = [0, items.length + 1];
  while (tooMany - fitting > 1) {
    const middle = Math.floor((fitting + tooMany) / 2);
    if (fits(items.slice(0, middle))) fitting = middle;
    else tooMany = middle;
  }
  return items.slice(0, fitting);
};

/** Folded items, in one array for each kind. */
type Choice = ReadonlyArray<ReadonlyArray<Items.Folded>>;

/** Kind by kind: whole if there is room, and otherwise as many as fit in brief. */
const choose = (all: Choice, fits: (choice: Choice) => boolean): Choice => {
  const chosen: Array<ReadonlyArray<Items.Folded>> = [];
  for (const items of all) {
    const fitsToo = (more: ReadonlyArray<Items.Folded>) => fits([...chosen, more]);
    const taken = fitsToo(items) ? items : startOf(items.map(brief), fitsToo);
    chosen.push(taken);
    if (taken.length < items.length) break;
  }
  return chosen;
};

const countOf = (items: ReadonlyArray<Items.Folded> = []) =>
  items.reduce((sum, { count }) => sum + count, 0);

const wholeResultIn = (file: string) => `The whole result is in ${file}`;

/** For content that does not fit. Its `note` says what was left out, and that `file` has it all. */
export const shortened = (list: Items.List, content: Json.Members, file: string): Json.Json => {
  const all = byKind(Items.itemsIn(list, content)).map(Items.fold);
  const totals = all.map(countOf);
  const length = lengthOf(Json.fromMembers(content));
  const fields = new Map(
    Array.from(content, ([name, value]) => [name, cutValue(value, maxFieldCharacters)]),
  );

  const write = (choice: Choice) => {
    const leftOut = Items.kinds.flatMap((kind, index) => {
      const total = totals[index] ?? 0;
      const missing = total - countOf(choice[index]);
      return missing > 0 ? `${missing} of ${Plural.count(total, kind)}` : [];
    });
    const sentences = [
      Json.string(fields.get("note")),
      `Shortened from ${length} characters.`,
      leftOut.length > 0 && `Left out: ${leftOut.join(", ")}.`,
      choice.flat().some(({ count }) => count > 1) &&
        "An item with `repeats` stands for that many, and `places` has the first of their places.",
      wholeResultIn(file),
    ];
    const changes = {
      note: Json.encode(sentences.filter(Boolean).join(" ")),
      ...(leftOut.length > 0 && fields.has("truncated") && { truncated: Json.encode(true) }),
    };
    return arrange(list, Json.assign(fields, changes), choice.flatMap(Items.toElements));
  };

  return write(choose(all, (choice) => lengthOf(write(choice)) <= maxCharacters));
};

/** For an error's text that does not fit in `characters`. It is cut after a line, where it has several. */
export const shortenedText = (text: string, characters: number, file: string): string => {
  const ending = (count: number) => `\nLeft out: ${count} characters. ${wholeResultIn(file)}`;
  const start = cutText(text, characters - ending(text.length).length);
  const lastBreak = start.lastIndexOf("\n");
  const kept = lastBreak > start.length / 2 ? start.slice(0, lastBreak) : start;
  return kept + ending(text.length - kept.length);
};
