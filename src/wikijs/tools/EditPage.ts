/** The tools that change a page's text. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Struct from "effect/Struct";
import * as Address from "../Address.ts";
import * as Lookup from "../Lookup.ts";
import * as PageAccess from "../PageAccess.ts";
import * as Paging from "../Paging.ts";
import * as Reader from "../Reader.ts";
import * as Revision from "../Revision.ts";
import * as Blobs from "../text/Blobs.ts";
import * as Edits from "../text/Edits.ts";
import * as Headings from "../text/Headings.ts";
import * as Update from "../Update.ts";
import * as WikiError from "../WikiError.ts";
import * as Limits from "../WikiLimits.ts";
import * as Writer from "../Writer.ts";
import * as Shapes from "./Shapes.ts";
import * as WikiTool from "./WikiTool.ts";

const expectedRevision = Shapes.optional(
  Shapes.upTo(64),
  "From get_page. The change is refused if the page has changed since.",
);

const Updated = Schema.Struct({
  page: Shapes.Summary,
  changed: Schema.Boolean.annotate({ description: "False when the page was already as asked." }),
  revision: Shapes.newRevision,
  diff: Schema.String.annotate({
    description: "The change to the text. page_history has the rest of a long one.",
  }),
  warning: Shapes.warning,
});

/** `knowsText` says whether the caller has seen all of the text that the page now has. */
const updated = Effect.fnUntraced(function* (
  result: Effect.Success<ReturnType<typeof Update.apply>>,
  knowsText: boolean,
  written?: string,
) {
  const { before, after, isExact } = result;
  const diff = Paging.diff(Blobs.hide(before.content), Blobs.hide(after.content), {
    offset: 0,
    limit: Limits.diffCharacters,
  });
  const revision = knowsText ? Revision.whole(after) : Revision.partial(after);
  return {
    page: yield* Shapes.summary(yield* PageAccess.dated(after, after)),
    changed: after !== before,
    revision: isExact ? revision : undefined,
    diff: diff.nextOffset === undefined ? diff.text : `${diff.text}\n[cut short]`,
    warning: Writer.warnings(result.warning, Edits.formatWarning(after.contentType, written)),
  };
});

const Edit = Schema.Struct({
  ...Shapes.reference,
  section: Shapes.optional(
    Shapes.upTo(500).check(Schema.isNonEmpty()),
    "A heading, by title or anchor. oldText, content and append then apply to it and all that is under it.",
  ),
  oldText: Shapes.optional(
    Schema.NonEmptyString,
    "Text that occurs exactly once in the page's source.",
  ),
  newText: Shapes.optional(Schema.String, "What to put in place of oldText."),
  content: Shapes.optional(
    Shapes.Content,
    "The whole new text, which needs the revision from a get_page that returned all of the page. Or the section's, which needs any revision, and keeps the heading unless it starts with one. Keep each [omitted data …] placeholder to keep its data.",
  ),
  append: Shapes.optional(Shapes.Content, "Text to add at the end of the page or the section."),
  revision: expectedRevision,
  title: Shapes.optional(Shapes.Name, "A new title."),
  description: Shapes.optional(Shapes.Line, "A new description."),
  tags: Shapes.optional(Shapes.Tags, "Replaces all of the page's tags."),
  isPublished: Shapes.optional(Schema.Boolean, "Publishes the page, or makes it a draft."),
});

const whyInvalid = (edit: typeof Edit.Type): string | undefined => {
  const { oldText, newText, content, append, title, description, tags, isPublished } = edit;
  const given = (...all: Array<unknown>) => all.filter((each) => each !== undefined).length;
  const texts = given(oldText, content, append);
  if (given(oldText, newText) === 1) return "Give oldText and newText together.";
  if (texts > 1) return "Give either content, or append, or oldText and newText.";
  if (texts === 0 && edit.section) return "With section, give content, append or oldText.";
  if (content !== undefined && edit.revision === undefined) {
    return "Replacing the text needs the revision from get_page, so that no one else's change is lost.";
  }
  return texts + given(title, description, tags, isPublished) === 0
    ? "Give something to change: oldText and newText, content, append, title, description, tags or isPublished."
    : undefined;
};

/** A URL's anchor chooses where to append, but never what to replace. */
const sectionFor = Effect.fnUntraced(function* (
  edit: typeof Edit.Type,
  text: string,
  format: string,
) {
  const name = edit.section ?? (edit.append && Address.anchor(edit.url ?? edit.path ?? ""));
  if (!name) return undefined;
  const sections = Headings.sections(text, format);
  const found = Headings.named(sections, name);
  if (found.length < 2) return found[0] ?? (yield* Headings.noSuchSection(sections));
  const anchors = found.slice(0, 20).map(({ anchor }) => anchor);
  return yield* WikiError.refused(
    `Several sections have that heading. Give one's anchor: ${anchors.join(", ")}.`,
  );
});

const unread = () =>
  WikiError.refused(
    "That revision came without the page's whole text, so replacing this much would delete what you have not read. Change a passage or a smaller section, or first read all of the page in one get_page, with no section and a limit above its total.",
  );

export const editPage = WikiTool.make({
  name: "edit_page",
  title: "Edit a wiki page",
  description:
    "Change a page: replace one unique passage (oldText and newText), a section (section, content and revision) or the whole text (content and revision), append to the page or a section, or set its title, description, tags or published state. Whatever is not given is kept.",
  access: "changes",
  input: Edit,
  output: Updated,
  run: Effect.fnUntraced(function* (edit) {
    const reason = whyInvalid(edit);
    if (reason) return yield* WikiError.refused(reason);

    const written = edit.newText ?? edit.content ?? edit.append;
    const knowsText = edit.revision !== undefined && !Revision.isPartial(edit.revision);
    const change = Effect.fnUntraced(function* ({ content, contentType }: Reader.WholePage) {
      if (written === undefined) return edit;
      const text = Blobs.hide(content);
      const section = yield* sectionFor(edit, text, contentType);
      const length = section ? section.end - section.offset : text.length;
      const isTooMuch = length === text.length || length > Limits.contentCharacters;
      if (edit.content !== undefined && isTooMuch && !knowsText) return yield* unread();
      const edited = yield* Edits.apply(text, contentType, section, edit);
      return { ...edit, content: yield* Blobs.restore(edited, content) };
    });
    const { entry } = yield* Lookup.findFor(edit, "write");
    return yield* updated(yield* Update.apply(entry, edit.revision, change), knowsText, written);
  }),
});

/** Not the wiki's own `restore`, which removes tags and scripts and moves the page back. */
export const restorePage = WikiTool.make({
  name: "restore_page",
  title: "Restore a wiki page",
  description:
    "Bring back the text, title and description of an earlier version. The page keeps its path, tags, published state, publish dates and scripts, and its present text goes into its history.",
  access: "changes",
  input: Schema.Struct({
    ...Shapes.reference,
    versionId: Shapes.Id.annotate({ description: "From page_history." }),
    revision: expectedRevision,
  }),
  output: Updated,
  run: Effect.fnUntraced(function* (input) {
    const { entry } = yield* Lookup.findFor(input, "write", "history");
    const result = yield* Update.apply(entry, input.revision, (current) =>
      Effect.filterOrFail(
        Reader.version(current, input.versionId),
        (version) => version.contentType === current.contentType,
        (version) =>
          WikiError.refused(
            `That version is ${version.contentType}, and the page has since been converted to ${current.contentType}. Convert it back in the wiki first.`,
          ),
      ).pipe(Effect.map(Struct.pick(["content", "title", "description"]))),
    );
    return yield* updated(result, false);
  }),
});
