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
import * as Operations from "./Operations.ts";
import * as PageList from "./PageList.ts";
import * as Reader from "./Reader.ts";
import * as Revision from "./Revision.ts";
import * as Session from "./Session.ts";
import * as WikiError from "./WikiError.ts";
import * as Limits from "./WikiLimits.ts";
import * as Writer from "./Writer.ts";

type Fields = Operations.Fields;
type Version = Omit<Fields, "tags">;

/** The ids of the page's latest versions, oldest first. Undefined for a key without read:history. */
const latestVersions = ({ id }: PageList.Entry) =>
  Session.query(Operations.history, { id, count: 10 }).pipe(
    Effect.map(({ trail }) => trail.map(({ versionId }) => versionId).sort((a, b) => a - b)),
    Effect.catchIf(WikiError.isDenied, () => Effect.undefined),
  );

/** A version does not record its tags. */
const isSame = (a: Version, b: Version) =>
  Revision.whole({ ...a, tags: [] }) === Revision.whole({ ...b, tags: [] });

/**
 * Finds another person's save that came between our read (`before`) and our save, and so was overwritten.
 * Each save adds the state that it replaced to the history, so two new versions mean two saves.
 */
const overwritten = Effect.fnUntraced(function* (
  before: Reader.WholePage,
  ours: Fields,
  knownVersions: ReadonlyArray<number>,
) {
  const newest = knownVersions.at(-1) ?? 0;
  const added = ((yield* latestVersions(before)) ?? []).filter((id) => id > newest);
  if (added.length < 2) return undefined;

  const versions = yield* Effect.forEach(added, (id) => Reader.version(before, id));
  const oursAt = versions.findIndex((version, at) => at > 0 && isSame(version, ours));
  const replaced = versions.at(oursAt < 0 ? -1 : oursAt - 1);
  return replaced && !isSame(replaced, before) ? replaced : undefined;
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

export const lost = () =>
  WikiError.refused(
    `Someone else saved this page at the same moment, and your change is not on it. Read it again with get_page, and redo the change on the new text.`,
  );

const stale = () =>
  WikiError.refused(
    "The page has changed since that revision, so nothing was written. Read it again with get_page, and redo the change on the new text.",
  );

const fieldsOf = (page: Fields): Fields =>
  Struct.pick(page, ["content", "title", "description", "tags", "isPublished"]);

const save = (page: Reader.WholePage) =>
  Session.mutate(Operations.update, {
    id: page.id,
    ...fieldsOf(page),
    ...Struct.pick(page, Struct.keys(Operations.Settings.fields)),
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
  if (!after) return { after: ours, isExact: false, warning };
  if (!hasOurs(after)) return yield* lost();
  if (Revision.whole(after) !== Revision.whole(ours)) {
    const notice = "Your change is on the page, and someone else has changed it since.";
    return { after: ours, isExact: false, warning: `${notice} Read it before changing it again.` };
  }

  // The change is saved, so a failure to read the history must not fail the call.
  const theirs =
    knownVersions &&
    (yield* Effect.orElseSucceed(overwritten(before, ours, knownVersions), () => undefined));
  if (!theirs) return { after, isExact: true, warning };

  yield* Effect.mapError(save({ ...before, ...theirs }), ({ message }) =>
    WikiError.unexpected(
      `Your change replaced one that someone else saved at the same moment, and putting theirs back failed. ${message} See page_history, and merge the two.`,
    ),
  );
  return yield* lost();
}, Effect.uninterruptible);

/** Locks and reads the whole page, and sends all of it back with `change` applied. */
export const apply = Effect.fnUntraced(function* (
  entry: PageList.Entry,
  revision: string | undefined,
  change: (current: Reader.WholePage) => Session.Step<Partial<Fields>>,
) {
  yield* Writer.lock(entry.id);
  const knownVersions = yield* latestVersions(entry);
  const before = yield* Reader.whole(entry);
  if (revision !== undefined && !Revision.matches(revision, before)) return yield* stale();

  const ours = { ...before, ...fieldsOf({ ...before, ...(yield* change(before)) }) };
  if (ours.content.trim() === "") {
    return yield* WikiError.refused("Wiki.js does not allow an empty page. Leave some text in it.");
  }
  return Revision.whole(ours) === Revision.whole(before)
    ? { before, after: before, isExact: true, warning: undefined }
    : { before, ...(yield* saveOver(before, ours, knownVersions)) };
}, Effect.scoped);
