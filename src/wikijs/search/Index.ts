/** The text of each page, kept and indexed once for all keys, in memory only. */
import * as Effect from "effect/Effect";
import * as Semaphore from "effect/Semaphore";
import MiniSearch, { type Query, type SearchOptions } from "minisearch";
import * as PageList from "../PageList.ts";
import type { PlainText } from "../text/PlainText.ts";
import * as Limits from "../WikiLimits.ts";
import * as Terms from "./Terms.ts";

export interface Document {
  readonly id: number;
  readonly entry: PageList.Entry;
  /** Until a page is read, it is found by its entry alone. */
  readonly body: PlainText | "unread" | "no room";
  /** A source may hold more than the rendered page, so not every key may search it. */
  readonly isSource: boolean;
}

export const bodyOf = ({ body }: Document): PlainText =>
  typeof body === "string" ? { text: "", headings: [] } : body;

const fields: Record<string, (document: Document) => string> = {
  title: ({ entry }) => entry.title,
  name: ({ entry }) => entry.path.slice(entry.path.lastIndexOf("/") + 1),
  folder: ({ entry }) => entry.path.slice(0, entry.path.lastIndexOf("/") + 1),
  tags: ({ entry }) => entry.tags.join(" "),
  description: ({ entry }) => entry.description,
  headings: (document) =>
    bodyOf(document)
      .headings.map(({ title }) => title)
      .join("\n"),
  text: (document) => bodyOf(document).text,
};

export type Index = ReturnType<typeof make>;

export const make = (characters: number) => {
  const documents = new Map<number, Document>();
  let room = characters;
  const engine = new MiniSearch<Document>({
    fields: Object.keys(fields),
    extractField: (document, field) => fields[field]?.(document) ?? document.id,
    tokenize: Terms.ofText,
    processTerm: (term) => term,
    searchOptions: { tokenize: (term) => [term] },
  });

  const remove = (id: number) => {
    const document = documents.get(id);
    if (!document) return;
    engine.remove(document);
    documents.delete(id);
    room += bodyOf(document).text.length;
  };

  const put = (entry: PageList.Entry, text?: PlainText, isSource = false): Document => {
    const { id } = entry;
    remove(id);
    const fits = (text?.text.length ?? 0) <= room;
    // A copy, since a slice of a string keeps all of that string in memory.
    const body = fits ? (structuredClone(text) ?? "unread") : "no room";
    const document: Document = { id, entry, body, isSource };
    engine.add(document);
    documents.set(id, document);
    room -= bodyOf(document).text.length;
    return document;
  };

  /** Undefined if the page has changed since it was indexed. */
  const get = (entry: PageList.Entry): Document | undefined => {
    const document = documents.get(entry.id);
    return document && PageList.isSameState(document.entry, entry) ? document : undefined;
  };

  /** Removing a page costs as much as adding it, so other work gets a turn after each. */
  const keepOnly = Effect.fnUntraced(function* (isWanted: (pageId: number) => boolean) {
    const unwanted = [...documents.keys()].filter((id) => !isWanted(id));
    if (unwanted.length === documents.size) {
      engine.removeAll();
      documents.clear();
      room = characters;
    }
    for (const id of unwanted) {
      if (!isWanted(id)) remove(id);
      yield* Effect.yieldNow;
    }
  });

  const lanes = Array.from({ length: Limits.lanes }, () => Semaphore.makeUnsafe(1));

  return {
    get,
    put,
    keepOnly,
    documentsOf: (entries: PageList.Entries) =>
      new Map(entries.map((entry) => [entry.id, get(entry) ?? put(entry)])),
    /** A page always takes the same lane, so calls that want to read it at once read it once. */
    inLane: <E, R>(id: number, work: Effect.Effect<void, E, R>) =>
      lanes[id % lanes.length]?.withPermit(work) ?? work,
    /** Scores every document that holds the terms, whichever keys may see it. */
    search: (terms: Query, options: SearchOptions) => engine.search(terms, options),
  };
};
