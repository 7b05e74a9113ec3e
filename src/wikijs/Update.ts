/**
 * Changes a page, and keeps all that the change does not touch.
 *
 * Wiki.js has no versioned write, so two saves from different places can overlap. The first to
 * arrive wins: a later one sees it in the history, puts it back and fails.
 */
import * as Effect from "effect/Effect";
import * as Equal from "effect/Equal";
import * as Schedule from "effect/Schedule";
import * as Struct from "effect/Struct";
import * as Lookup from "./Lookup.ts";
import * as Operations from "./Operations.ts";
import * as PageList from "./PageList.ts";
import * as Reader from "./Reader.ts";
import * as Revision from "./Revision.ts";
import * as Session from "./Session.ts";
import * as WikiError from "./WikiError.ts";
import * as Limits from "./WikiLimits.ts";
import * as Writer from "./Writer.ts";

type Fields = Operations.Fields;
type Version = Omit<Fields, "tags"> & Operations.Dates;

const dates = ["publishStartDate", "publishEndDate"] as const;

/** The ids of the page's latest versions, oldest first. */
const latestVersions = ({ id }: PageList.Entry) =>
  Session.query(Operations.history, { id, count: 10 }).pipe(
    Effect.map(({ trail }) => trail.map(({ versionId }) => versionId).sort((a, b) => a - b)),
  );

/** All that a version records of what an update overwrites: not the tags, nor the scripts. */
const recorded = (page: Version) =>
  Struct.pick(page, ["content", "title", "description", "isPublished", ...dates]);

const isSame = (a: Version, b: Version) => Equal.equals(recorded(a), recorded(b));

/**
 * Finds someone else's save that came between our last read and our save, and so was overwritten.
 * Each save adds the state that it replaced to the history, so ours must have added the first new version.
 */
const overwritten = Effect.fnUntraced(function* (
  ours: Reader.WholePage,
  now: Reader.WholePage,
  knownVersions: ReadonlyArray<number>,
) {
  const newest = knownVersions.at(-1) ?? 0;
  const added = (yield* latestVersions(ours)).filter((id) => id > newest);
  if (added.length < 2) return undefined;

  const versions = yield* Effect.forEach(added, (versionId) =>
    Effect.map(Reader.version(ours, versionId), (version) => ({ ...version, versionId })),
  );
  // What each save left. A change of tags leaves no trace, so of saves that look alike, the last counts as ours.
  const left = [...versions.slice(1), now];
  const start = left.findIndex((state) => isSame(state, ours));
  const end = left.findIndex((state, at) => at > start && !isSame(state, ours));
  const oursAt = (end < 0 ? left.length : end) - 1;
  return oursAt > 0 ? versions[oursAt] : undefined;
});

const linesOf = ({ content }: Fields) => new Set(content.split(/\r?\n/));

/** Whether a later state of the page still has all that we changed. */
const survives = (before: Fields, ours: Fields, later: Fields): boolean => {
  const keeps = <A>(part: (page: Fields) => A) =>
    Equal.equals(part(ours), part(before)) || Equal.equals(part(ours), part(later));
  const [old, mine, theirs] = [linesOf(before), linesOf(ours), linesOf(later)];
  const touched = [...old, ...mine].filter((line) => old.has(line) !== mine.has(line));
  return (
    (keeps((page) => page.content) ||
      (touched.length > 0 && touched.every((line) => mine.has(line) === theirs.has(line)))) &&
    keeps((page) => page.title) &&
    keeps((page) => page.description) &&
    keeps((page) => page.isPublished) &&
    keeps((page) => PageList.normalTags(page.tags).join("\n"))
  );
};

/** If another copy of this service overwrote our save, it will restore it shortly. Polls the page for that. */
const awaitReturn = (before: Reader.WholePage, ours: Fields) =>
  Effect.repeat(Reader.whole(before), {
    until: (page) => survives(before, ours, page),
    schedule: Schedule.spaced("250 millis"),
    times: Limits.raceSeconds * 4,
  });

const notOnPage =
  "Someone else saved this page at the same moment, and your change is not on it. Read it again with get_page, and redo the change on the new text.";

const tagsMayBeLost =
  "Any change that they made to its tags or scripts may be lost, as the history keeps none. A tag may be what hides a page, so have the tags checked now.";

const changedSince =
  "Your change is on the page, and someone else has changed it since. Read it before changing it again.";

const unchecked =
  "The history could not be read, which takes read:history, so a save by someone else at the same instant would have been lost unnoticed.";

const stale = () =>
  WikiError.refused(
    "The page has changed since it was read, so nothing was written. Read it again with get_page, and redo the change on the new text.",
  );

const fieldsOf = (page: Fields): Fields =>
  Struct.pick(page, ["content", "title", "description", "tags", "isPublished"]);

/** All that an update overwrites. */
const variablesOf = (page: Reader.WholePage) => ({
  ...Struct.pick(page, ["id", ...Struct.keys(Operations.Settings.fields)]),
  ...fieldsOf(page),
  tags: PageList.normalTags(page.tags),
});

const save = (page: Reader.WholePage) => Session.mutate(Operations.update, variablesOf(page));

/** Writes only if the page is still `expected`. Nothing may come between the read and the write. */
const ifStill = <A>(expected: Reader.WholePage, write: Session.Step<A>) =>
  Effect.flatMap(Reader.whole(expected), (latest) =>
    Equal.equals(variablesOf(latest), variablesOf(expected)) ? write : stale(),
  );

/** Says what became of a save that ours replaced, after putting it back if ours is still the latest. */
const collision = Effect.fnUntraced(function* (
  before: Reader.WholePage,
  ours: Reader.WholePage,
  theirs: Version & { readonly versionId: number },
) {
  const replaced = "Your change was saved, but someone else saved this page at the same moment.";
  if (isSame(theirs, before) || isSame(theirs, ours)) return `${replaced} ${tagsMayBeLost}`;

  const putBack = ifStill(ours, save({ ...before, ...recorded(theirs) }));
  return (yield* Effect.isSuccess(putBack))
    ? `${notOnPage} Their save was overwritten and put back. ${tagsMayBeLost}`
    : `${replaced} Their text, title and publishing are version ${theirs.versionId} in page_history: merge the two. ${tagsMayBeLost}`;
});

/** Saves, and succeeds only if the change is then on the page and overwrote no one else's save. */
const saveOver = Effect.fnUntraced(function* (
  before: Reader.WholePage,
  ours: Reader.WholePage,
  knownVersions: ReadonlyArray<number> | undefined,
) {
  const isChanged = (page: Fields) => Revision.whole(page) !== Revision.whole(before);
  const { seen, warning } = yield* Writer.commit(
    save(ours),
    Effect.map(Reader.whole(before), (page) => (isChanged(page) ? page : undefined)),
  );

  const hasOurs = (page: Fields) => survives(before, ours, page);
  const after =
    seen && hasOurs(seen)
      ? seen
      : yield* Effect.orElseSucceed(awaitReturn(before, ours), () => seen);

  const theirs = knownVersions
    ? yield* Effect.orElseSucceed(overwritten(ours, after ?? ours, knownVersions), () => "unknown")
    : "unknown";
  if (typeof theirs === "object") {
    return yield* WikiError.refused(yield* collision(before, ours, theirs));
  }
  if (after && !hasOurs(after)) return yield* WikiError.refused(notOnPage);

  const isExact = after !== undefined && Revision.whole(after) === Revision.whole(ours);
  const notices = Writer.warnings(
    warning,
    after && !isExact ? changedSince : undefined,
    theirs === "unknown" ? unchecked : undefined,
  );
  return { after: isExact ? after : ours, isExact, warning: notices };
}, Effect.uninterruptible);

/** Locks and reads the whole page, and sends all of it back with `change` applied. */
export const apply = Effect.fnUntraced(function* (
  entry: PageList.Entry,
  revision: string | undefined,
  change: (current: Reader.WholePage) => Session.Step<Partial<Fields>>,
) {
  yield* Writer.lock(entry.id);
  const knownVersions = yield* latestVersions(entry).pipe(
    Effect.catchIf(WikiError.isDenied, () => Effect.undefined),
  );
  const before = yield* Reader.whole(entry);
  // It may have been given a tag that hides it, which the API ignores.
  if (!PageList.isSameState(entry, before)) yield* Lookup.findFor({ id: entry.id }, "write");
  if (revision !== undefined && !Revision.matches(revision, before)) return yield* stale();

  const ours = { ...before, ...fieldsOf({ ...before, ...(yield* change(before)) }) };
  if (ours.content.trim() === "") {
    return yield* WikiError.refused("Wiki.js does not allow an empty page. Leave some text in it.");
  }
  if (Revision.whole(ours) === Revision.whole(before)) {
    return { before, after: before, isExact: true, warning: undefined };
  }
  return { before, ...(yield* ifStill(before, saveOver(before, ours, knownVersions))) };
});
