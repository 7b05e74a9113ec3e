/** Full-text search of our own, since the default engine reads no bodies and none handles Chinese. */
import * as Effect from "effect/Effect";
import { clamp } from "effect/Number";
import * as Address from "../Address.ts";
import * as Keys from "../Keys.ts";
import * as Operations from "../Operations.ts";
import type { Entries } from "../PageList.ts";
import * as PageList from "../PageList.ts";
import * as Paging from "../Paging.ts";
import * as Session from "../Session.ts";
import * as Visible from "../Visible.ts";
import * as WikiError from "../WikiError.ts";
import * as Limits from "../WikiLimits.ts";
import * as Crawl from "./Crawl.ts";
import * as Excerpt from "./Excerpt.ts";
import type { Index } from "./Index.ts";
import * as Ranking from "./Ranking.ts";
import * as Terms from "./Terms.ts";

type Request = PageList.Filter & Paging.Range & { readonly query: string };

/** How much of the wiki a search looked through. It counts only pages that the wiki has shown to this key. */
const coverageOf = (index: Index, memory: Keys.Memory, entries: Entries) => {
  const incomplete = (note: string) => ({ isComplete: false, note });
  const isUnread = (entry: PageList.Entry) => Crawl.isUnread(index, memory, entry);
  if (entries.some(isUnread)) {
    const { length } = entries.filter(
      (entry) => typeof memory.lastAnswer(entry) === "object" && !isUnread(entry),
    );
    const note = `At least ${length} pages are read so far, and the others were matched without their text. Reading goes on in the background, so search again shortly if nothing here fits.`;
    return { ...incomplete(note), bodiesSearched: length };
  }
  if (entries.some((entry) => memory.lastAnswer(entry) === "failed")) {
    return incomplete("Some pages could not be read. Try again, and check any proxy.");
  }
  return entries.some((entry) => index.get(entry)?.body === "no room")
    ? incomplete("The wiki has more text than the index holds, so some pages' text is left out.")
    : { isComplete: true };
};

/** The pages that the wiki's own search finds, if it answers soon, and then those whose entries match. */
const likeliestFirst = Effect.fnUntraced(function* (index: Index, unread: Entries, text: string) {
  const { results } = yield* Session.query(Operations.search, { query: text }).pipe(
    Effect.timeout("500 millis"),
    Effect.orElseSucceed(() => ({ results: [] })),
  );
  const found = new Set(results.map(Address.label));
  const ranked = Ranking.rank(index, index.documentsOf(unread), Terms.parseQuery(text));
  const matching = ranked.map(({ document }) => document.entry);
  const byWiki = unread.filter((entry) => found.has(Address.label(entry)));
  return [...matching.slice(0, 20), ...byWiki, ...matching, ...unread];
});

/** A word that none of this many best hits holds counts as mistyped. Fixed, so that every offset sees one ranking. */
const leadingHits = 5;

/** Only confirmed hits decide anything, so that no other page shows in the result. */
const among = Effect.fnUntraced(function* (
  index: Index,
  memory: Keys.Memory,
  entries: Entries,
  request: Request,
) {
  const query = Terms.parseQuery(request.query);
  const documents = index.documentsOf(entries);
  const { confirm } = Visible.confirmer(memory, request);
  const confirmed = (matches: ReadonlyArray<Ranking.Match>, count: number) =>
    Visible.first(matches, count, ({ document }) =>
      Effect.map(confirm(memory.listed(document.id) ?? document.entry), (answer) =>
        !document.isSource || answer?.hasSource ? answer?.shown : undefined,
      ),
    );
  const leadingOf = (matches: ReadonlyArray<Ranking.Match>) =>
    Effect.map(confirmed(matches, leadingHits), (hits) => hits.map(([match]) => match));

  let matches = Ranking.rank(index, documents, query);
  let leading = yield* leadingOf(matches);
  const missed = query.words.filter(
    (word) => !word.isExtra && !leading.some(({ words }) => words.includes(word)),
  );
  if (missed.length > 0) {
    matches = Ranking.rank(index, documents, query, missed);
    leading = yield* leadingOf(matches);
  }

  const count = clamp(request.offset + request.limit + 1, {
    minimum: leadingHits,
    maximum: Limits.searchHits,
  });
  const hits = yield* confirmed(Ranking.closeTo(leading, matches), count);
  return {
    hits: Paging.items(hits, request).map(([hit, entry]) => ({ entry, ...Excerpt.of(hit, query) })),
    ...Paging.position(hits.length, request),
    atLeast: hits.length === count || undefined,
    coverage: coverageOf(index, memory, entries),
    note: PageList.emptyNote(request, hits.length),
  };
});

export const run = Effect.fnUntraced(function* (request: Request) {
  const { words, phrases } = Terms.parseQuery(request.query);
  if (words.length + phrases.length === 0) {
    return yield* WikiError.refused("Give at least one word to search for.");
  }
  const { index } = yield* Keys.Keys;
  const memory = yield* Keys.memory;
  const search = Effect.fnUntraced(function* (listed: Entries) {
    const { entries } = yield* PageList.filterBy(request, listed);
    const unread = entries.filter((entry) => Crawl.isUnread(index, memory, entry));
    if (unread.length > 0) {
      yield* Crawl.read(index, memory, yield* likeliestFirst(index, unread, request.query));
    }
    return yield* among(index, memory, entries, request);
  });
  const previous = memory.lastList();
  if (!(yield* memory.isListCurrent)) return yield* search(yield* memory.list);

  // Only a new list shows a deletion or a new rule, so a poor result is checked against one.
  const result = yield* search(previous);
  const isGood = result.total >= leadingHits && result.coverage.isComplete;
  const listed = isGood ? previous : yield* memory.list;
  return listed === previous ? result : yield* search(listed);
});
