/**
 * What the service remembers between calls: one search index, and a survey for each key.
 * A survey visits pages with its key, to learn which that key may see and to read them into the index.
 */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as FiberMap from "effect/FiberMap";
import * as Option from "effect/Option";
import * as RcMap from "effect/RcMap";
import type * as Scope from "effect/Scope";
import * as Semaphore from "effect/Semaphore";
import * as AwakeClock from "../platform/AwakeClock.ts";
import * as Findings from "./Findings.ts";
import * as PageAccess from "./PageAccess.ts";
import * as PageList from "./PageList.ts";
import type { Entries, Entry } from "./PageList.ts";
import * as Reader from "./Reader.ts";
import * as Index from "./search/Index.ts";
import * as Session from "./Session.ts";
import * as Blobs from "./text/Blobs.ts";
import * as Headings from "./text/Headings.ts";
import * as PlainText from "./text/PlainText.ts";
import * as Limits from "./WikiLimits.ts";

type Step = Session.Step<void>;

/** What to learn about a page: whether this key may see it, its text (which any key may have indexed), or both. */
type Need = "access" | "text" | "both";

/** For each kind of call: what it must have before it answers, and what is then fetched if there is time. */
const needs = { list: ["access", "access"], search: ["text", "both"] } as const;
type Purpose = keyof typeof needs;

interface Shared {
  readonly index: Index.Index;
  readonly inLane: (pageId: number, work: Step) => Step;
  readonly sweep: Effect.Effect<void>;
}

const textOf = Effect.fnUntraced(function* (entry: Entry, visit: PageAccess.Visit) {
  if (visit.form === "rendered") return PlainText.fromHtml(yield* Reader.html(entry, visit));
  const source = yield* Reader.source(entry);
  if (entry.contentType === "html") return PlainText.fromHtml(source);
  const text = Blobs.remove(source);
  return { text, headings: Headings.sections(text, entry.contentType) };
});

const progressStep = 250;
const inParallel = { concurrency: 2 * Limits.visitsAtOnce, discard: true } as const;

export type Survey = Effect.Success<ReturnType<typeof makeSurvey>>;

const makeSurvey = Effect.fnUntraced(function* ({ index, inLane, sweep }: Shared) {
  const now = yield* AwakeClock.reader;
  const findings = Findings.make(now);
  const background = yield* FiberMap.make<Purpose | "spot checks">();
  const fetchList = PageList.makeLister();
  let lastList: Entries = [];
  let listed = new Map<number, Entry>();

  /** Gets the key's list, and forgets the pages that have left it. */
  const list = Effect.gen(function* () {
    const entries = yield* fetchList;
    if (entries === lastList) return entries;
    lastList = entries;
    const previous = listed;
    listed = new Map(entries.map((entry) => [entry.id, entry]));
    findings.keepOnly(listed);
    if ([...previous.keys()].some((id) => !listed.has(id))) yield* sweep;
    return entries;
  });

  const isUnread = (entry: Entry, form: PageAccess.Form) =>
    (index.get(entry, form)?.body ?? "unread") === "unread";

  const lacks = (need: Need, entry: Entry) => {
    const finding = findings.get(entry);
    if (finding?.problem || (finding && !finding.access)) return false;
    if (need !== "text" && !finding) return true;
    return need !== "access" && isUnread(entry, finding?.access?.form ?? "rendered");
  };

  /** Copies only the access, since `found` may be a whole visit with the page's HTML. */
  const record = (entry: Entry, found: PageAccess.Access | undefined, problem?: string) => {
    const access = found && { form: found.form, from: found.from, until: found.until };
    return Effect.sync(() => {
      // The page may have changed or gone during the visit.
      const latest = listed.get(entry.id);
      if (latest && PageList.isSameState(latest, entry)) {
        findings.set({ entry: latest, access, problem });
      }
    });
  };

  const visit = Effect.fnUntraced(function* (need: Need, entry: Entry) {
    const seen = yield* PageAccess.visit(entry);
    if (!seen || need === "access" || !isUnread(entry, seen.form)) {
      return yield* record(entry, seen);
    }
    yield* textOf(entry, seen).pipe(
      Effect.map((text) => index.put(entry, seen.form, text)),
      Effect.andThen(record(entry, seen)),
      PageAccess.orElseForPage(({ message }) => record(entry, seen, message)),
    );
  });

  const inTurn = (entry: Entry, step: Step) =>
    inLane(entry.id, step).pipe(
      PageAccess.orElseForPage(({ message }) => record(entry, undefined, message)),
    );

  /** Visits the pages that lack what is needed, in order. */
  const fill = Effect.fnUntraced(function* (need: Need, entries: Entries) {
    const { progress } = yield* Session.Session;
    // By the time of its turn, a page may have changed, or been visited for another call.
    const step = ({ id }: Entry) =>
      Effect.suspend(() => {
        const latest = listed.get(id);
        return latest && lacks(need, latest) ? visit(need, latest) : Effect.void;
      });
    // Rounded up, since an exact total would reveal how many pages are hidden from this key.
    const total = Math.ceil(entries.length / progressStep) * progressStep;
    let done = 0;
    yield* Effect.forEach(
      entries.filter((entry) => lacks(need, entry)),
      (entry) =>
        Effect.map(inTurn(entry, step(entry)), () => {
          if (need === "text" && ++done % progressStep === 0) progress(done, total);
        }),
      inParallel,
    );
  });

  const fillWithin = (seconds: number, need: Need, entries: Entries) =>
    Effect.map(Effect.timeoutOption(fill(need, entries), `${seconds} seconds`), Option.isSome);

  /** Goes on using the caller's key after the call has returned. An error beyond one page, such as a revoked key, ends it. */
  const fillInBackground = (purpose: Purpose, entries: Entries) =>
    FiberMap.run(
      background,
      purpose,
      Effect.forEach(needs[purpose], (need) => fill(need, entries)).pipe(
        Effect.updateService(Session.Session, (session) => ({ ...session, progress: () => {} })),
        Effect.ignore,
      ),
      { onlyIfMissing: true },
    );

  /**
   * Waits a while for `required`, and briefly for the rest of `wanted`. What that does not reach,
   * or a cancellation cuts short, goes on in the background, over all of the key's pages.
   */
  const prepare = Effect.fnUntraced(function* (
    purpose: Purpose,
    required: Entries,
    wanted: Entries,
  ) {
    const [first, then] = needs[purpose];
    const goOn = Effect.suspend(() => fillInBackground(purpose, [...required, ...listed.values()]));
    const isDone = yield* Effect.gen(function* () {
      if (!(yield* fillWithin(Limits.surveySeconds, first, required))) return false;
      if (yield* FiberMap.has(background, purpose)) return true;
      return yield* fillWithin(Limits.briefSurveySeconds, then, wanted);
    }).pipe(Effect.onInterrupt(() => goOn));
    if (!isDone) yield* goOn;
  });

  /** Asks the wiki about these pages now, whatever was found before. */
  const recheck = (entries: Entries) => {
    const step = Effect.fnUntraced(function* (entry: Entry) {
      const before = findings.get(entry);
      const access = yield* PageAccess.confirm(entry, before?.access);
      yield* record(entry, access, access && before?.access && before.problem);
    });
    return Effect.forEach(entries, (entry) => inTurn(entry, step(entry)), inParallel);
  };

  let lastFullCheck = now();

  /** Rechecks `count` pages before answering. If that is fewer than a full check, and one is due, runs one in the background. */
  const spotCheck = Effect.fnUntraced(function* (count: number) {
    yield* recheck(findings.samples(count));
    if (count < Limits.spotChecks) {
      if (now() - lastFullCheck < Limits.spotCheckSeconds * 1000) return;
      const rest = Effect.ignore(recheck(findings.samples(Limits.spotChecks)));
      yield* FiberMap.run(background, "spot checks", rest, { onlyIfMissing: true });
    }
    lastFullCheck = now();
  });

  return {
    list,
    lists: (pageId: number) => listed.has(pageId),
    lacksText: (entry: Entry) => lacks("text", entry),
    finding: findings.get,
    prepare,
    recheck,
    spotCheck,
  };
});

export class Surveys extends Context.Service<
  Surveys,
  {
    readonly index: Index.Index;
    readonly forKey: (key: Session.Key) => Effect.Effect<Survey, never, Scope.Scope>;
    readonly forget: (key: Session.Key) => Effect.Effect<void>;
    readonly clear: Effect.Effect<void>;
  }
>()("xcode-mcp-bridge/wikijs/Surveys") {}

/** The survey of the calling key. */
export const current = Effect.gen(function* () {
  return yield* (yield* Surveys).forKey((yield* Session.Session).key);
});

export const make = Effect.fnUntraced(function* (characters: number) {
  const index = Index.make(characters);
  const open = new Set<Survey>();
  /** A page's text is kept while some key's latest list has the page. */
  const sweep = Effect.suspend(() =>
    index.keepOnly((id) => [...open].some((survey) => survey.lists(id))),
  );

  // A page always takes the same lane, so calls that want it at once fetch it once.
  const lanes = Array.from({ length: Limits.visitsAtOnce }, () => Semaphore.makeUnsafe(1));
  const inLane: Shared["inLane"] = (id, work) => lanes[id % lanes.length]?.withPermit(work) ?? work;

  const scopedSurvey = Effect.gen(function* () {
    yield* Effect.addFinalizer(() => sweep);
    const survey = yield* makeSurvey({ index, inLane, sweep });
    open.add(survey);
    yield* Effect.addFinalizer(() => Effect.sync(() => open.delete(survey)));
    return survey;
  });
  const surveys = yield* RcMap.make({
    lookup: (_fingerprint: string) => scopedSurvey,
    idleTimeToLive: `${Limits.idleMinutes} minutes`,
    capacity: Limits.keys,
  });

  return Surveys.of({
    index,
    // Past the limit on keys, a key gets a survey that lasts only for its call.
    forKey: (key) =>
      RcMap.get(surveys, Session.fingerprint(key)).pipe(Effect.catch(() => scopedSurvey)),
    forget: (key) => RcMap.invalidate(surveys, Session.fingerprint(key)),
    clear: Effect.flatMap(RcMap.keys(surveys), (keys) =>
      Effect.forEach([...keys], (key) => RcMap.invalidate(surveys, key), { discard: true }),
    ),
  });
});
