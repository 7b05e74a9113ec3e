/** The tools that change which pages there are, and where. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Address from "../Address.ts";
import * as Lookup from "../Lookup.ts";
import * as Operations from "../Operations.ts";
import * as PageList from "../PageList.ts";
import * as Revision from "../Revision.ts";
import * as Session from "../Session.ts";
import * as Blobs from "../text/Blobs.ts";
import * as Edits from "../text/Edits.ts";
import * as Visible from "../Visible.ts";
import * as WikiError from "../WikiError.ts";
import * as Limits from "../WikiLimits.ts";
import * as Writer from "../Writer.ts";
import * as Backlinks from "./Backlinks.ts";
import * as Shapes from "./Shapes.ts";
import * as WikiTool from "./WikiTool.ts";

const editors = { markdown: "markdown", html: "ckeditor", asciidoc: "asciidoc" };

const NewPath = Shapes.upTo(255).annotate({
  description: "Such as ops/deploy-guide: no locale, spaces or dots.",
});

const placed = {
  page: Shapes.optional(Shapes.Summary, "Absent when the page could not be read back."),
  warning: Shapes.warning,
};

const lookAt = (place: Address.Place, isOurs: (entry: PageList.Entry) => boolean) =>
  Effect.map(PageList.all, (entries) => {
    const entry = PageList.at(entries, place);
    return entry && isOurs(entry) ? entry : undefined;
  });

export const createPage = WikiTool.make({
  name: "create_page",
  title: "Create a wiki page",
  description: "Create a page at a path that is free. It never overwrites a page.",
  access: "adds",
  input: Schema.Struct({
    path: NewPath,
    locale: Shapes.reference.locale,
    title: Shapes.Name,
    content: Shapes.Content,
    format: Shapes.withDefault(
      Schema.Literals(["markdown", "html", "asciidoc"]),
      "markdown",
      "That of content.",
    ),
    description: Shapes.withDefault(Shapes.Line, "", "A line shown under the title."),
    tags: Shapes.withDefault(Shapes.Tags, [], "The wiki stores them in lower case."),
    isPublished: Shapes.withDefault(Schema.Boolean, true, "False makes a draft."),
  }),
  output: Schema.Struct({ ...placed, revision: Shapes.newRevision }),
  run: Effect.fnUntraced(function* ({ path, locale, format, ...fields }) {
    const { defaultLocale } = yield* Session.Session;
    // Refuses a placeholder that was copied from another page.
    yield* Blobs.restore(fields.content, "");
    const place = yield* Writer.claim({ path, locale: locale ?? defaultLocale });
    const { seen, ...written } = yield* Writer.commit(
      Session.mutate(Operations.create, { ...fields, ...place, editor: editors[format] }),
      lookAt(place, ({ title }) => title === fields.title),
    );
    const warning = Writer.warnings(written.warning, Edits.formatWarning(format, fields.content));
    if (!seen) return { warning };
    const revision = Revision.whole({ ...seen, content: fields.content });
    return { page: yield* Shapes.summary(seen), revision, warning };
  }),
});

/** Looks the page up again once it is locked: it may have been moved or deleted meanwhile. */
const findAndLock = Effect.fnUntraced(function* (
  reference: Lookup.Reference,
  action: Lookup.Action,
) {
  const { id } = (yield* Lookup.findFor(reference, action)).entry;
  yield* Writer.lock(id);
  const { shown } = (yield* Lookup.findFor(reference, action)).visit;
  if (shown.id === id) return shown;
  return yield* WikiError.refused(
    "Another page has just taken that path. Check which one you mean.",
  );
});

export const movePage = WikiTool.make({
  name: "move_page",
  title: "Move a wiki page",
  description:
    "Move one page to another path or locale. It keeps its id and history. Pages below it stay where they are, and links to it are not rewritten: the result names the pages that have one.",
  access: "changes",
  input: Schema.Struct({
    ...Shapes.reference,
    newPath: NewPath,
    newLocale: Shapes.optional(Shapes.Locale, "By default the page's own."),
  }),
  output: Schema.Struct({
    ...placed,
    previousUrl: Schema.String.annotate({ description: "Links to this no longer work." }),
    pagesLeftBehind: Shapes.Count.annotate({
      description: `Pages still below the old path, counted up to ${Limits.counted}.`,
    }),
    brokenLinks: Backlinks.Broken,
  }),
  run: Effect.fnUntraced(function* (input) {
    const entry = yield* findAndLock(input, "move");
    const wanted = { path: input.newPath, locale: input.newLocale ?? entry.locale };
    const view = yield* Visible.open({ includeDrafts: true });
    const below = view.entries.filter((other) =>
      Address.label(other).startsWith(`${Address.label(entry)}/`),
    );
    const leftBehind = yield* view.take(below, Limits.counted);
    const brokenLinks = yield* Backlinks.broken(entry);
    const place = yield* Writer.claim(wanted, entry.id);
    const { seen, warning } = yield* Writer.commit(
      Session.mutate(Operations.move, { id: entry.id, ...place }),
      lookAt(place, ({ id }) => id === entry.id),
    );
    return {
      page: seen && (yield* Shapes.summary(seen)),
      previousUrl: yield* Shapes.urlOf(entry),
      pagesLeftBehind: leftBehind.length,
      brokenLinks,
      warning,
    };
  }),
});

export const deletePage = WikiTool.make({
  name: "delete_page",
  title: "Delete a wiki page",
  description:
    "Delete one page for good: neither it nor its history can be brought back. To hide a page, make it a draft with edit_page.",
  access: "deletes",
  input: Schema.Struct(Shapes.reference),
  output: Schema.Struct({
    deleted: Shapes.Summary,
    brokenLinks: Backlinks.Broken,
    warning: Shapes.warning,
  }),
  run: Effect.fnUntraced(function* (reference) {
    const entry = yield* findAndLock(reference, "delete");
    const brokenLinks = yield* Backlinks.broken(entry);
    yield* Writer.lock("paths");
    const { warning } = yield* Writer.commit(
      Session.mutate(Operations.remove, { id: entry.id }),
      Effect.map(PageList.all, (entries) =>
        entries.some(({ id }) => id === entry.id) ? undefined : entry,
      ),
    );
    return { deleted: yield* Shapes.summary(entry), brokenLinks, warning };
  }),
});
