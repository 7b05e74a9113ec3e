/** The tools that find pages: search_pages, list_pages, page_tree and list_tags. */
import * as Arr from "effect/Array";
import * as Effect from "effect/Effect";
import * as Order from "effect/Order";
import * as Schema from "effect/Schema";
import type * as Address from "../Address.ts";
import type { Entries, Entry } from "../PageList.ts";
import * as Search from "../search/Search.ts";
import * as Visible from "../Visible.ts";
import * as Limits from "../WikiLimits.ts";
import * as Shapes from "./Shapes.ts";
import * as WikiTool from "./WikiTool.ts";

export const searchPages = WikiTool.make({
  name: "search_pages",
  title: "Search the wiki",
  description:
    "Search the wiki's titles, descriptions, paths, tags and body text, in any language. Ask with keywords, a question or a name from code; typos and other forms of a word are matched too. Returns the best matches first, each with the section that matched and snippets. Pass a section's anchor to get_page to read it.",
  access: "reads",
  input: Schema.Struct({
    query: Shapes.upTo(300).annotate({
      description: 'Words or a question. A "quoted phrase" must be on the page exactly.',
    }),
    ...Shapes.filter,
    tags: Shapes.tagFilter,
    ...Shapes.range(10, 50),
    offset: Shapes.withDefault(
      Shapes.between(0, Limits.searchHits - 1),
      0,
      `Where to start: the nextOffset of the last result. A search gives its best ${Limits.searchHits} hits.`,
    ),
  }),
  output: Schema.Struct({
    results: Schema.Array(
      Schema.Struct({
        ...Shapes.Summary.fields,
        section: Shapes.optional(
          Schema.Struct({ title: Schema.String, anchor: Schema.String }),
          "The heading above the best match. Link to it as url#anchor.",
        ),
        snippets: Schema.Array(Schema.String),
      }),
    ),
    ...Shapes.counts,
    coverage: Schema.Struct({
      isComplete: Schema.Boolean.annotate({ description: "Every page's text was searched." }),
      bodiesSearched: Shapes.optional(Shapes.Count, "While pages are being read: at least this."),
      note: Shapes.optional(Schema.String, "Why the search is not complete."),
    }),
  }),
  run: Effect.fnUntraced(function* (input) {
    const { hits, ...rest } = yield* Search.run(input);
    const results = yield* Effect.forEach(hits, ({ entry, ...excerpt }) =>
      Effect.map(Shapes.summary(entry), (page) => ({ ...page, ...excerpt })),
    );
    return { results, ...rest };
  }),
});

const by = (key: (entry: Entry) => string) => Order.mapInput(Order.String, key);

/** Keeps a folder's pages together: a slash sorts before any other character. */
const treeKey = ({ locale, path }: Address.Place) => `${locale}/${path}`.replaceAll("/", "\0");

const orders = {
  path: by(treeKey),
  title: by(({ title }) => title.toLowerCase()),
  updated: Order.flip(by(({ updatedAt }) => updatedAt)),
};

export const listPages = WikiTool.make({
  name: "list_pages",
  title: "List wiki pages",
  description:
    "List the wiki's pages without their text: all of them, or by folder, tags or locale. Order by updated to see recent changes.",
  access: "reads",
  input: Schema.Struct({
    ...Shapes.filter,
    tags: Shapes.tagFilter,
    orderBy: Shapes.withDefault(
      Schema.Literals(["path", "title", "updated"]),
      "path",
      "With updated, the newest come first.",
    ),
    ...Shapes.range(50, 200),
  }),
  output: Schema.Struct({ pages: Schema.Array(Shapes.Summary), ...Shapes.counts }),
  run: Effect.fnUntraced(function* (input) {
    const view = yield* Visible.open(input);
    return yield* Shapes.pages(view, Arr.sort(view.entries, orders[input.orderBy]), input);
  }),
});

interface Node extends Address.Place {
  readonly depth: number;
  /** The page at this path, if there is one, and then those below it. */
  readonly pages: Array<Entry>;
}

/** In depth-first order. A folder exists only in the paths of its pages. */
const nodesBelow = (folder: string, depth: number, entries: Entries) => {
  const nodes = new Map<string, Node>();
  const skipped = folder === "" ? 0 : folder.split("/").length;
  for (const entry of Arr.sort(entries, orders.path)) {
    const segments = entry.path.split("/");
    for (let level = 1; level <= Math.min(depth, segments.length - skipped); level++) {
      const place = { locale: entry.locale, path: segments.slice(0, skipped + level).join("/") };
      const node: Node = nodes.get(treeKey(place)) ?? { ...place, depth: level, pages: [] };
      nodes.set(treeKey(place), node);
      node.pages.push(entry);
    }
  }
  return [...nodes.values()];
};

export const pageTree = WikiTool.make({
  name: "page_tree",
  title: "Show the wiki's folders",
  description:
    "Show how the wiki is organised: the folders and pages below a path, each folder followed by its contents.",
  access: "reads",
  input: Schema.Struct({
    ...Shapes.filter,
    depth: Shapes.withDefault(Shapes.between(1, 20), 2, "How many levels to show."),
    ...Shapes.range(100, 500),
  }),
  output: Schema.Struct({
    nodes: Schema.Array(
      Schema.Struct({
        path: Schema.String,
        locale: Schema.String,
        depth: Shapes.Count,
        pagesBelow: Shapes.Count,
        id: Shapes.optional(Shapes.Id, "Present when there is a page at this path."),
        title: Schema.optionalKey(Schema.String),
        url: Schema.optionalKey(Schema.String),
      }),
    ),
    ...Shapes.counts,
  }),
  run: Effect.fnUntraced(function* (input) {
    const view = yield* Visible.open(input);
    const sample = yield* view.take(view.entries, Limits.counted);
    const all = nodesBelow(view.folder, input.depth, view.entries);
    const { rows, ...counts } = yield* view.rows(all, ({ pages }) => pages, input);
    const nodes = yield* Effect.forEach(
      rows,
      Effect.fnUntraced(function* ([{ pages, ...node }, first]) {
        const below = pages.filter(({ path }) => path !== node.path);
        // A count of 0 must mean that there is nothing to open.
        const pagesBelow = view.count(below) || (yield* view.take(below, 1)).length;
        const page = { id: first.id, title: first.title, url: yield* Shapes.urlOf(first) };
        return { ...node, pagesBelow, ...(first.path === node.path && page) };
      }),
    );
    return { nodes, ...counts, atLeast: sample.length === Limits.counted || counts.atLeast };
  }),
});

const pagesByTag = (entries: Entries) => {
  const byTag = new Map<string, Array<Entry>>();
  for (const entry of entries) {
    for (const tag of entry.tags) {
      if (!byTag.has(tag)) byTag.set(tag, []);
      byTag.get(tag)?.push(entry);
    }
  }
  return [...byTag];
};

export const listTags = WikiTool.make({
  name: "list_tags",
  title: "List the wiki's tags",
  description:
    "List the tags in use, with the number of pages that have each, the most used first. In a large wiki only some pages are counted.",
  access: "reads",
  input: Schema.Struct({ ...Shapes.filter, ...Shapes.range(200, 1000) }),
  output: Schema.Struct({
    tags: Schema.Array(Schema.Struct({ tag: Schema.String, pages: Shapes.Count })),
    ...Shapes.counts,
  }),
  run: Effect.fnUntraced(function* (input) {
    const view = yield* Visible.open(input);
    const tagged = view.entries.filter(({ tags }) => tags.length > 0);
    const sample = yield* view.take(tagged, Limits.counted);
    const all = pagesByTag(tagged)
      .map(([tag, pages]) => ({ tag, pages, count: Math.max(1, view.count(pages)) }))
      .sort((a, b) => b.count - a.count || Order.String(a.tag, b.tag));
    const { rows, ...counts } = yield* view.rows(all, ({ pages }) => pages, input);
    const tags = rows.map(([{ tag, count }]) => ({ tag, pages: count }));
    return { tags, ...counts, atLeast: sample.length === Limits.counted || counts.atLeast };
  }),
});
