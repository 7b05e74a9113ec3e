/** The tools that find pages: search_pages, list_pages, page_tree and list_tags. */
import * as Arr from "effect/Array";
import * as Effect from "effect/Effect";
import * as Order from "effect/Order";
import * as Schema from "effect/Schema";
import type * as Address from "../Address.ts";
import type { Entries, Entry } from "../PageList.ts";
import * as Paging from "../Paging.ts";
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
    ...Shapes.position,
    total: Shapes.Count.annotate({
      description: "The matches counted. While there is a nextOffset, there may be more.",
    }),
    coverage: Schema.Struct({
      pages: Shapes.Count.annotate({
        description: "Pages that pass the filters and that this key sees.",
      }),
      bodiesSearched: Shapes.Count.annotate({ description: "Those whose text was searched." }),
      note: Shapes.optional(Schema.String, "Why the others' text was not."),
    }),
  }),
  run: Effect.fnUntraced(function* (input) {
    const { hits, ...rest } = yield* Search.run(input.query, input, input);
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
  output: Schema.Struct({
    pages: Schema.Array(Shapes.Summary),
    ...Shapes.position,
    note: Shapes.note,
  }),
  run: Effect.fnUntraced(function* (input) {
    const { shows, total, note } = yield* Visible.select(input, (entries) => ({
      shows: Paging.items(Arr.sort(entries, orders[input.orderBy]), input),
      total: entries.length,
    }));
    const pages = yield* Effect.forEach(shows, Shapes.summary);
    return { pages, ...Paging.position(total, input), note };
  }),
});

interface Node extends Address.Place {
  readonly depth: number;
  pagesBelow: number;
  page?: Entry;
  /** The page at this path, or else the first below it. */
  readonly first: Entry;
}

/** In depth-first order. A folder exists only in the paths of its pages. */
const nodesBelow = (folder: string, depth: number, entries: Entries) => {
  const nodes = new Map<string, Node>();
  const skipped = folder === "" ? 0 : folder.split("/").length;
  for (const entry of Arr.sort(entries, orders.path)) {
    const segments = entry.path.split("/");
    for (let level = 1; level <= Math.min(depth, segments.length - skipped); level++) {
      const place = { locale: entry.locale, path: segments.slice(0, skipped + level).join("/") };
      const node: Node = nodes.get(treeKey(place)) ?? {
        ...place,
        depth: level,
        pagesBelow: 0,
        first: entry,
      };
      nodes.set(treeKey(place), node);
      if (place.path === entry.path) node.page = entry;
      else node.pagesBelow += 1;
    }
  }
  return [...nodes.values()];
};

const describeNode = Effect.fnUntraced(function* ({ locale, path, depth, pagesBelow, page }: Node) {
  const node = { locale, path, depth, pagesBelow };
  return page ? { ...node, id: page.id, title: page.title, url: yield* Shapes.urlOf(page) } : node;
});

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
    ...Shapes.position,
    note: Shapes.note,
  }),
  run: Effect.fnUntraced(function* (input) {
    const { all, note } = yield* Visible.select(input, (entries, folder) => {
      const nodes = nodesBelow(folder, input.depth, entries);
      return { all: nodes, shows: Paging.items(nodes, input).map(({ first }) => first) };
    });
    const nodes = yield* Effect.forEach(Paging.items(all, input), describeNode);
    return { nodes, ...Paging.position(all.length, input), note };
  }),
});

/** The most used first, each with one page that has it. */
const countTags = (entries: Entries) => {
  const counts = new Map<string, { tag: string; pages: number; first: Entry }>();
  for (const entry of entries) {
    for (const tag of entry.tags) {
      const count = counts.get(tag) ?? { tag, pages: 0, first: entry };
      counts.set(tag, count);
      count.pages++;
    }
  }
  return [...counts.values()].sort((a, b) => b.pages - a.pages || Order.String(a.tag, b.tag));
};

export const listTags = WikiTool.make({
  name: "list_tags",
  title: "List the wiki's tags",
  description:
    "List the tags in use, with the number of pages that have each, the most used first.",
  access: "reads",
  input: Schema.Struct({ ...Shapes.filter, ...Shapes.range(200, 1000) }),
  output: Schema.Struct({
    tags: Schema.Array(Schema.Struct({ tag: Schema.String, pages: Shapes.Count })),
    ...Shapes.position,
    note: Shapes.note,
  }),
  run: Effect.fnUntraced(function* (input) {
    const { all, note } = yield* Visible.select(input, (entries) => {
      const counts = countTags(entries);
      return { all: counts, shows: Paging.items(counts, input).map(({ first }) => first) };
    });
    const tags = Paging.items(all, input).map(({ tag, pages }) => ({ tag, pages }));
    return { tags, ...Paging.position(all.length, input), note };
  }),
});
