/** The tools that change a page's text. */
import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Struct from "effect/Struct";
import * as Lookup from "../Lookup.ts";
import * as PageAccess from "../PageAccess.ts";
import * as Paging from "../Paging.ts";
import * as Reader from "../Reader.ts";
import * as Revision from "../Revision.ts";
import * as Blobs from "../text/Blobs.ts";
import * as Update from "../Update.ts";
import * as WikiError from "../WikiError.ts";
import * as Limits from "../WikiLimits.ts";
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
) {
  const { before, after, isExact } = result;
  const diff = Paging.diff(Blobs.hide(before.content), Blobs.hide(after.content), {
    offset: 0,
    limit: Limits.diffCharacters,
  });
  const revision = knowsText ? Revision.whole(after) : Revision.partial(after);
  return {
    page: yield* Shapes.summary(
      PageAccess.dated(after, PageAccess.period(after), yield* Clock.currentTimeMillis),
    ),
    changed: after !== before,
    revision: isExact ? revision : undefined,
    diff: diff.nextOffset === undefined ? diff.text : `${diff.text}\n[cut short]`,
    warning: result.warning,
  };
});

const Edit = Schema.Struct({
  ...Shapes.reference,
  oldText: Shapes.optional(
    Schema.NonEmptyString,
    "Text that occurs exactly once in the page's source.",
  ),
  newText: Shapes.optional(Schema.String, "What to put in place of oldText."),
  content: Shapes.optional(
    Shapes.Content,
    "The whole new text. Needs the revision from a get_page that returned all of the page. Keep each [omitted data …] placeholder to keep its data.",
  ),
  revision: expectedRevision,
  title: Shapes.optional(Shapes.Name, "A new title."),
  description: Shapes.optional(Shapes.Line, "A new description."),
  tags: Shapes.optional(Shapes.Tags, "Replaces all of the page's tags."),
  isPublished: Shapes.optional(Schema.Boolean, "Publishes the page, or makes it a draft."),
});

const whyInvalid = (edit: typeof Edit.Type): string | undefined => {
  const { oldText, newText, content, title, description, tags, isPublished } = edit;
  if ((oldText === undefined) !== (newText === undefined)) {
    return "Give oldText and newText together.";
  }
  if (content !== undefined && oldText !== undefined) {
    return "Give either content, or oldText and newText.";
  }
  if (content !== undefined && edit.revision === undefined) {
    return "Replacing the whole text needs the revision from get_page, so that no one else's change is lost.";
  }
  if (content !== undefined && Revision.isPartial(edit.revision ?? "")) {
    return "That revision came without the page's whole text, so replacing the text would delete what you have not read. Change one passage with oldText and newText, or first read all of the page in one get_page, with no section and a limit above its total.";
  }
  const changes = [oldText, content, title, description, tags, isPublished];
  if (changes.every((given) => given === undefined)) {
    return "Give something to change: oldText and newText, content, title, description, tags or isPublished.";
  }
  return undefined;
};

const replaceOnce = Effect.fnUntraced(function* (
  content: string,
  oldText: string,
  newText: string,
) {
  // Callers type LF, whatever the page was saved with.
  const usesCrlf = content.includes("\r\n") && !/(?<!\r)\n/.test(content);
  const inPageStyle = (text: string) => (usesCrlf ? text.replace(/\r?\n/g, "\r\n") : text);
  const wanted = inPageStyle(oldText);

  const start = content.indexOf(wanted);
  if (start < 0) {
    return yield* WikiError.refused(
      "oldText is not in the page. Read it with get_page, and copy the text exactly.",
    );
  }
  if (content.includes(wanted, start + 1)) {
    return yield* WikiError.refused(
      "oldText occurs more than once. Include more of the text around it.",
    );
  }
  return content.slice(0, start) + inPageStyle(newText) + content.slice(start + wanted.length);
});

export const editPage = WikiTool.make({
  name: "edit_page",
  title: "Edit a wiki page",
  description:
    "Change a page: replace one unique passage (oldText and newText), or the whole text (content and revision), or set its title, description, tags or published state. Whatever is not given is kept.",
  access: "changes",
  input: Edit,
  output: Updated,
  run: Effect.fnUntraced(function* (edit) {
    const reason = whyInvalid(edit);
    if (reason) return yield* WikiError.refused(reason);

    const { oldText, newText = "" } = edit;
    const change = Effect.fnUntraced(function* (current: Reader.WholePage) {
      const text =
        oldText === undefined
          ? edit.content
          : yield* replaceOnce(Blobs.hide(current.content), oldText, newText);
      if (text === undefined) return edit;
      return { ...edit, content: yield* Blobs.restore(text, current.content) };
    });
    const { entry } = yield* Lookup.findFor(edit, "write");
    const knowsText = edit.revision !== undefined && !Revision.isPartial(edit.revision);
    return yield* updated(yield* Update.apply(entry, edit.revision, change), knowsText);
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
