/**
 * The pages that one call may show or count: those that the wiki shows its key during the call.
 * We ask until enough are shown, however many are refused, so no count depends on a hidden page.
 */
import * as Effect from "effect/Effect";
import * as Keys from "./Keys.ts";
import type { Entries, Entry } from "./PageList.ts";
import * as PageList from "./PageList.ts";
import * as Paging from "./Paging.ts";
import type { Step } from "./Session.ts";
import * as WikiError from "./WikiError.ts";
import * as Limits from "./WikiLimits.ts";

const tooSlow = () =>
  WikiError.unexpected(
    "The wiki took too long to confirm which pages this key may see. Ask again, which goes on from there, or ask for less.",
  );

/** The first `count` candidates for which `test` finds something, with what it found. */
export const first = Effect.fnUntraced(
  function* <A, B>(
    candidates: ReadonlyArray<A>,
    count: number,
    test: (a: A) => Step<B | undefined>,
  ) {
    const found: Array<readonly [A, B]> = [];
    let next = 0;
    while (found.length < count && next < candidates.length) {
      // After refusals, test more than are needed, or a long run of them would go one at a time.
      const spare = Math.min(next - found.length, Limits.readsAtOnce);
      const size = Math.max(count - found.length, spare);
      const batch = candidates.slice(next, next + size);
      const results = yield* Effect.forEach(batch, test, { concurrency: Limits.readsAtOnce });
      for (const [at, candidate] of batch.entries()) {
        if (results[at] !== undefined) found.push([candidate, results[at]]);
      }
      next += size;
    }
    return found.slice(0, count);
  },
  Effect.timeoutOrElse({ duration: `${Limits.readSeconds} seconds`, orElse: tooSlow }),
);

export const confirmer = (memory: Keys.Memory, { includeDrafts }: PageList.Filter) => {
  const asked = new Map<number, Step<Keys.Answer>>();
  let retries = Limits.retriesPerCall;
  let hasFailed = false;

  const judge = (answer: Keys.Answer) => {
    if (answer === "failed") hasFailed = true;
    const isWanted = typeof answer === "object" && (answer.shown.isPublished || includeDrafts);
    return isWanted ? answer : undefined;
  };

  /** Asks once in a call. Of the pages that were lately refused, only a few are tried again. */
  const confirm = Effect.fnUntraced(function* (entry: Entry) {
    let asking = asked.get(entry.id);
    if (!asking) {
      const last = memory.lastAnswer(entry);
      const isSettled = typeof last === "string" && retries-- <= 0;
      asking = isSettled ? Effect.succeed(last) : yield* Effect.cached(memory.ask(entry));
      asked.set(entry.id, asking);
    }
    return judge(yield* asking);
  });

  /** For the rows before an offset, which are not shown. */
  const recall = (entry: Entry) => {
    const last = memory.lastAnswer(entry);
    return last ? Effect.succeed(judge(last)) : confirm(entry);
  };

  return { confirm, recall, hasFailed: () => hasFailed };
};

const failureNote =
  "Some pages are left out, as the wiki failed to say whether this key may see them. Try again, and check any proxy in front of it.";

/** The entries that pass the filter, which a result may use only through the functions beside them. */
export const open = Effect.fnUntraced(function* (filter: PageList.Filter) {
  const memory = yield* Keys.memory;
  const { folder, entries } = yield* PageList.filterBy(filter, yield* memory.list);
  const { confirm, recall, hasFailed } = confirmer(memory, filter);
  const counted = new Set<number>();

  const take = Effect.fnUntraced(function* (pages: Entries, count: number) {
    const shown = (yield* first(pages, count, confirm)).map(([, answer]) => answer.shown);
    for (const { id } of shown) counted.add(id);
    return shown;
  });

  /** A row is shown if one of its pages is, and comes with the first such page. */
  const rows = Effect.fnUntraced(function* <A>(
    all: ReadonlyArray<A>,
    pagesOf: (row: A) => Entries,
    range: Paging.Range,
  ) {
    const by = (test: typeof confirm) => (row: A) =>
      Effect.map(first(pagesOf(row), 1, test), (found) => found[0]?.[1].shown);
    const skipped = yield* first(all, range.offset, by(recall));
    const last = skipped.at(-1);
    const rest = last ? all.slice(all.indexOf(last[0]) + 1) : all;
    const found = yield* first(rest, range.limit + 1, by(confirm));
    for (const [, { id }] of found) counted.add(id);

    const total = skipped.length + found.length;
    return {
      rows: found.slice(0, range.limit),
      ...Paging.position(total, range),
      atLeast: found.length > range.limit || hasFailed() || undefined,
      note: hasFailed() ? failureNote : PageList.emptyNote(filter, total),
    };
  });

  /** How many of the pages this call has taken, or shown as a row's. */
  const count = (pages: Entries) => pages.filter(({ id }) => counted.has(id)).length;

  return { folder, entries, take, rows, count };
});
