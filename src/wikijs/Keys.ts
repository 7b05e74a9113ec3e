/** What the service remembers between calls: one search index, and the wiki's last answers to each key. */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as FiberHandle from "effect/FiberHandle";
import * as RcMap from "effect/RcMap";
import * as AwakeClock from "../platform/AwakeClock.ts";
import * as Operations from "./Operations.ts";
import * as PageAccess from "./PageAccess.ts";
import * as PageList from "./PageList.ts";
import type { Entries, Entry } from "./PageList.ts";
import * as Index from "./search/Index.ts";
import * as Session from "./Session.ts";
import * as Limits from "./WikiLimits.ts";

/** The wiki's answer about one page. It saves requests, and is never enough to show the page in a later call. */
export type Answer = "refused" | "failed" | { readonly shown: Entry; readonly hasSource: boolean };

export type Memory = Effect.Success<ReturnType<typeof makeMemory>>;

const makeMemory = Effect.fnUntraced(function* (sweep: Effect.Effect<void>) {
  const now = yield* AwakeClock.reader;
  const fetchList = PageList.makeLister();
  const answers = new Map<number, { entry: Entry; answer: Answer; until: number }>();
  let entries: Entries = [];
  let listed = new Map<number, Entry>();
  let listedAt = -Infinity;

  /** Gets the key's list, and forgets the pages that have left it. */
  const list = Effect.gen(function* () {
    const latest = yield* fetchList;
    listedAt = now();
    if (latest === entries) return latest;
    const previous = entries;
    entries = latest;
    listed = new Map(latest.map((entry) => [entry.id, entry]));
    const gone = previous.filter(({ id }) => !listed.has(id));
    for (const { id } of gone) answers.delete(id);
    if (gone.length > 0) yield* sweep;
    return latest;
  });

  /** Whether the last list is recent, and no page has been saved since. Far cheaper than a new list. */
  const isListCurrent = Effect.gen(function* () {
    if (now() - listedAt > Limits.listSeconds * 1000) return false;
    const [newest] = yield* Session.query(Operations.latestChanges, undefined);
    const dates = entries.map(({ updatedAt }) => updatedAt);
    return newest?.updatedAt === dates.reduce((a, b) => (a > b ? a : b), "");
  }).pipe(Effect.orElseSucceed(() => false));

  /** Answers expire, because rules and publish dates can take effect while the page does not change. */
  const lastAnswer = (entry: Entry): Answer | undefined => {
    const last = answers.get(entry.id);
    const holds = last && now() < last.until && PageList.isSameState(last.entry, entry);
    return holds ? last.answer : undefined;
  };

  const record = (entry: Entry, answer: Answer) => {
    // A rule has been lifted, and it may have hidden other pages.
    if (typeof answer === "object" && lastAnswer(entry) === "refused") answers.clear();
    const seconds = answer === "failed" ? Limits.failureSeconds : Limits.answerSeconds;
    answers.set(entry.id, { entry, answer, until: now() + seconds * 1000 });
    return answer;
  };

  /** Asks the wiki now, and runs `use` if it shows the page. */
  const ask = (entry: Entry, use?: (visit: PageAccess.Visit) => Session.Step<unknown>) => {
    const asking = Effect.gen(function* () {
      const visit = yield* PageAccess.visit(entry);
      if (!visit) return "refused" as const;
      if (use) yield* use(visit);
      return { shown: visit.shown, hasSource: visit.may.source.read };
    });
    return Effect.map(PageAccess.orElseForPage(asking, "failed"), (got) => record(entry, got));
  };

  return {
    list,
    isListCurrent,
    lastList: () => entries,
    listed: (pageId: number) => listed.get(pageId),
    lastAnswer,
    ask,
    background: yield* FiberHandle.make(),
  };
});

export const make = Effect.gen(function* () {
  const index = Index.make(Limits.indexedCharacters);
  const open = new Set<Memory>();
  /** A page's text is kept while some key's latest list has the page. */
  const sweep = Effect.suspend(() =>
    index.keepOnly((id) => [...open].some((memory) => memory.listed(id))),
  );

  const scopedMemory = Effect.gen(function* () {
    yield* Effect.addFinalizer(() => sweep);
    const memory = yield* makeMemory(sweep);
    open.add(memory);
    yield* Effect.addFinalizer(() => Effect.sync(() => open.delete(memory)));
    return memory;
  });
  const memories = yield* RcMap.make({
    lookup: (_fingerprint: string) => scopedMemory,
    idleTimeToLive: `${Limits.idleHours} hours`,
    capacity: Limits.keys,
  });

  return {
    index,
    // Past the limit on keys, a key is remembered only for its call.
    memoryOf: (key: Session.Key) =>
      RcMap.get(memories, Session.fingerprint(key)).pipe(Effect.catch(() => scopedMemory)),
    forget: (key: Session.Key) => RcMap.invalidate(memories, Session.fingerprint(key)),
    clear: Effect.flatMap(RcMap.keys(memories), (keys) =>
      Effect.forEach([...keys], (key) => RcMap.invalidate(memories, key)),
    ),
  };
});

export class Keys extends Context.Service<Keys, Effect.Success<typeof make>>()(
  "xcode-mcp-bridge/wikijs/Keys",
) {}

/** That of the calling key. */
export const memory = Effect.gen(function* () {
  return yield* (yield* Keys).memoryOf((yield* Session.Session).key);
});
