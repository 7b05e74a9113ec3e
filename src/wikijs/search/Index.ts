/** The text of each form of a page, kept and indexed once for all keys, in memory only. */
import * as Effect from "effect/Effect";
import MiniSearch, { type Query, type SearchOptions } from "minisearch";
import type { Form } from "../PageAccess.ts";
import * as PageList from "../PageList.ts";
import type { PlainText } from "../text/PlainText.ts";
import * as Terms from "./Terms.ts";

export interface Document {
  readonly id: number;
  readonly entry: PageList.Entry;
  /** Until a page is read, it is found by its entry alone. */
  readonly body: PlainText | "unread" | "no room";
}

export const idOf = (entry: PageList.Entry, form: Form): number =>
  form === "rendered" ? entry.id : -entry.id;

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

  const put = (entry: PageList.Entry, form: Form, text?: PlainText): Document => {
    const id = idOf(entry, form);
    remove(id);
    const fits = (text?.text.length ?? 0) <= room;
    // A copy, since a slice of a string keeps all of that string in memory.
    const document: Document = {
      id,
      entry,
      body: fits ? (structuredClone(text) ?? "unread") : "no room",
    };
    engine.add(document);
    documents.set(id, document);
    room -= bodyOf(document).text.length;
    return document;
  };

  /** Undefined if the page has changed since it was indexed. */
  const get = (entry: PageList.Entry, form: Form): Document | undefined => {
    const document = documents.get(idOf(entry, form));
    return document && PageList.isSameState(document.entry, entry) ? document : undefined;
  };

  const clear = () => {
    engine.removeAll();
    documents.clear();
    room = characters;
  };

  /** Removing a page costs as much as adding it, so other work gets a turn after each. */
  const keepOnly = Effect.fnUntraced(function* (isWanted: (pageId: number) => boolean) {
    const unwanted = [...documents.values()].filter(({ entry }) => !isWanted(entry.id));
    if (unwanted.length === documents.size) return clear();
    for (const { id, entry } of unwanted) {
      if (!isWanted(entry.id)) remove(id);
      yield* Effect.yieldNow;
    }
  });

  return {
    get,
    put,
    keepOnly,
    /** Scores every document that holds the terms, whichever keys may see it. */
    search: (terms: Query, options: SearchOptions) => engine.search(terms, options),
  };
};
