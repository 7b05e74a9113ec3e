/** The tools that read one page: get_page and page_history. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Address from "../Address.ts";
import * as Lookup from "../Lookup.ts";
import * as Operations from "../Operations.ts";
import type { Visit } from "../PageAccess.ts";
import type * as PageList from "../PageList.ts";
import * as Paging from "../Paging.ts";
import * as Reader from "../Reader.ts";
import * as Revision from "../Revision.ts";
import * as Session from "../Session.ts";
import * as Blobs from "../text/Blobs.ts";
import * as Headings from "../text/Headings.ts";
import * as WikiError from "../WikiError.ts";
import * as Limits from "../WikiLimits.ts";
import * as Backlinks from "./Backlinks.ts";
import * as Shapes from "./Shapes.ts";
import * as WikiTool from "./WikiTool.ts";

const Heading = Schema.Struct({
  level: Shapes.Count,
  title: Schema.String,
  anchor: Schema.String,
  characters: Shapes.Count,
});

const outline = (sections: ReadonlyArray<Headings.Section>, offset: number) => {
  const range = { offset, limit: Limits.headings };
  const headings = Paging.items(sections, range).map(({ level, title, anchor, ...span }) => ({
    level,
    title,
    anchor,
    characters: span.end - span.offset,
  }));
  return { outline: headings, ...Paging.position(sections.length, range) };
};

export const getPage = WikiTool.make({
  name: "get_page",
  title: "Read a wiki page",
  description:
    "Read a wiki page by id, path or URL: its text, one section of it, its outline, or the pages that link to it. A long text comes in parts; follow nextOffset for the rest. Encoded data, such as a diagram, is shown as an [omitted data …] placeholder.",
  access: "reads",
  input: Schema.Struct({
    ...Shapes.reference,
    outline: Shapes.optional(Schema.Boolean, "Return the headings in place of the text."),
    backlinks: Shapes.optional(
      Schema.Boolean,
      "Return the pages that link here, in place of the text.",
    ),
    section: Shapes.optional(
      Shapes.upTo(500),
      "Return only this heading, by title or anchor, and what is under it. By default the URL's #anchor.",
    ),
    offset: Shapes.offset,
    limit: Shapes.withDefault(
      Shapes.between(1, 5 * Limits.contentCharacters),
      Limits.contentCharacters,
      "How many characters of text to return.",
    ),
  }),
  output: Schema.Struct({
    page: Shapes.Summary,
    format: Schema.String.annotate({
      description:
        'That of the source, such as markdown or html, or "text" for the rendered page, as Markdown, when the key may not read sources.',
    }),
    revision: Shapes.optional(
      Schema.String,
      "Pass it to edit_page. Comes only with a source. It allows replacing the whole text only if content is the whole text.",
    ),
    section: Shapes.optional(
      Schema.String,
      "Present when content is only this section of the page.",
    ),
    content: Schema.optionalKey(Schema.String),
    outline: Schema.optionalKey(Schema.Array(Heading)),
    backlinks: Schema.optionalKey(Schema.Array(Shapes.Summary)),
    ...Shapes.counts,
  }),
  run: Effect.fnUntraced(function* (input) {
    if (input.outline && input.backlinks) {
      return yield* WikiError.refused("Ask for outline or for backlinks, one at a time.");
    }
    const { entry, visit } = yield* Lookup.find(input);
    const page = yield* Reader.read(entry, visit);
    const content = Blobs.hide(page.content);
    const format = page.isSource ? page.contentType : "text";
    const about = {
      page: yield* Shapes.summary(visit.shown),
      format,
      revision: page.isSource ? Revision.partial(page) : undefined,
    };
    if (input.backlinks) {
      const range = { offset: input.offset, limit: Limits.counted };
      const { pages, ...counts } = yield* Backlinks.to(entry, range);
      return { ...about, backlinks: pages, ...counts };
    }

    const name = input.section || Address.anchor(input.url ?? input.path ?? "");
    const sections = input.outline || name ? Headings.sections(content, format) : [];
    if (input.outline) return { ...about, ...outline(sections, input.offset) };

    // An anchor that names no heading opens the whole page, as it does in a browser.
    const [section] = Headings.named(sections, name);
    if (input.section && !section) return yield* Headings.noSuchSection(sections);
    const { text, ...position } = Paging.text(content.slice(section?.offset, section?.end), input);
    const revision = page.isSource && text === content ? Revision.whole(page) : about.revision;
    return { ...about, revision, section: section?.title, content: text, ...position };
  }),
});

const Version = Schema.Struct({
  versionId: Shapes.Id,
  date: Schema.String,
  author: Schema.String,
  action: Schema.String.annotate({
    description: "What led to this version: initial, edit or move.",
  }),
  movedFrom: Schema.optionalKey(Schema.String),
});

const Diff = Schema.Struct({
  from: Shapes.Id,
  to: Shapes.optional(Shapes.Id, "Absent for the current page."),
  text: Schema.String.annotate({ description: "A unified diff of the text." }),
  otherChanges: Schema.Array(Schema.String),
  total: Shapes.Count,
  nextOffset: Shapes.optional(Shapes.Count, "Present when there is more: pass it as diffOffset."),
});

const currentSource = (entry: PageList.Entry, visit: Visit) =>
  Effect.filterOrFail(
    Reader.read(entry, visit),
    (page) => page.isSource,
    () => WikiError.denied("comparing with the current page needs read:source"),
  );

const compare = Effect.fnUntraced(function* (
  entry: PageList.Entry,
  visit: Visit,
  from: number,
  to: number | undefined,
  offset: number,
) {
  const before = yield* Reader.version(entry, from);
  const after =
    to === undefined ? yield* currentSource(entry, visit) : yield* Reader.version(entry, to);
  const otherChanges = (["title", "description"] as const)
    .filter((field) => before[field] !== after[field])
    .map((field) => `${field}: "${before[field]}" became "${after[field]}"`);
  const text = Paging.diff(Blobs.hide(before.content), Blobs.hide(after.content), {
    offset,
    limit: Limits.diffCharacters,
  });
  return { from, to, ...text, otherChanges };
});

export const pageHistory = WikiTool.make({
  name: "page_history",
  title: "Show a wiki page's history",
  description:
    "List a page's earlier versions, newest first, with a diff: of the latest change by default, or between any two versions. The current page is not among the versions. Changes made with any API key are credited to the administrator.",
  access: "reads",
  input: Schema.Struct({
    ...Shapes.reference,
    from: Shapes.optional(
      Shapes.Id,
      "The versionId to compare from. By default the one before to.",
    ),
    to: Shapes.optional(Shapes.Id, "The versionId to compare to. By default the current page."),
    diffOffset: Shapes.withDefault(Shapes.Count, 0, "Where to go on in a long diff."),
    ...Shapes.range(20, 100),
  }),
  output: Schema.Struct({
    page: Shapes.Summary,
    versions: Schema.Array(Version),
    ...Shapes.position,
    diff: Schema.optionalKey(Diff),
    warning: Shapes.warning,
  }),
  run: Effect.fnUntraced(function* (input) {
    const { entry, visit } = yield* Lookup.findFor(input, "history");
    // Ask for one extra: Wiki.js mislabels a page's first version when it is the last of a full batch.
    const count = Math.min(
      input.to === undefined ? input.offset + input.limit + 1 : Infinity,
      Limits.versions,
    );
    const { total, trail } = yield* Session.query(Operations.history, { id: entry.id, count });
    const versions = Paging.items(trail, input).map((version) => ({
      versionId: version.versionId,
      date: version.versionDate,
      author: version.authorName,
      action: version.actionType,
      movedFrom: version.valueBefore ?? undefined,
    }));
    const listing = {
      page: yield* Shapes.summary(visit.shown),
      versions,
      ...Paging.position(Math.min(total, Limits.versions), input),
    };

    const newer = trail.findIndex(({ versionId }) => versionId === input.to);
    const from = input.from ?? trail[newer + 1]?.versionId;
    if (from === undefined) return listing;
    return yield* compare(entry, visit, from, input.to, input.diffOffset).pipe(
      Effect.map((diff) => ({ ...listing, diff })),
      Effect.catchIf(WikiError.isDenied, ({ message }) =>
        Effect.succeed({ ...listing, warning: message }),
      ),
    );
  }),
});
