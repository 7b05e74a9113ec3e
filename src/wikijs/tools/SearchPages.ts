import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Search from "../Search.ts";
import * as Shapes from "./Shapes.ts";
import * as Tool from "./Tool.ts";

export const searchPages = Tool.make({
  name: "search_pages",
  title: "Search the wiki",
  description:
    "Search the wiki's titles, descriptions, paths, tags and body text, in any language. Returns the best matches first, with snippets. A page must contain every word, so use a few keywords, with spaces between them in Chinese too. Check coverage: the first search of a large wiki may not read all of it.",
  access: "reads",
  input: Schema.Struct({
    query: Shapes.upTo(300).annotate({
      description: 'Words, in any order and case, or a "quoted phrase".',
    }),
    ...Shapes.filter,
    tags: Shapes.tagFilter,
    ...Shapes.range(10, 50),
  }),
  output: Schema.Struct({
    results: Schema.Array(
      Schema.Struct({ ...Shapes.Summary.fields, snippets: Schema.Array(Schema.String) }),
    ),
    ...Shapes.position,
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
    const results = yield* Effect.forEach(hits, ({ entry, snippets }) =>
      Effect.map(Shapes.summary(entry), (page) => ({ ...page, snippets })),
    );
    return { results, ...rest };
  }),
});
