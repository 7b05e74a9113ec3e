/** Full-text search of our own, since the default engine reads no bodies and none handles Chinese. */
import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import { clamp } from "effect/Number";
import * as PageAccess from "../PageAccess.ts";
import type { Entries, Entry } from "../PageList.ts";
import * as PageList from "../PageList.ts";
import * as Paging from "../Paging.ts";
import * as Surveys from "../Surveys.ts";
import * as Visible from "../Visible.ts";
import * as WikiError from "../WikiError.ts";
import * as Limits from "../WikiLimits.ts";
import * as Excerpt from "./Excerpt.ts";
import * as Index from "./Index.ts";
import * as Ranking from "./Ranking.ts";
import * as Terms from "./Terms.ts";

/** How much of the wiki a search looked through. It counts no page that the key may not see. */
const coverageOf = (
  survey: Surveys.Survey,
  index: Index.Index,
  entries: Entries,
  filter: PageList.Filter,
  now: number,
) => {
  let pages = 0;
  let bodiesSearched = 0;
  const notes = new Set<string>();
  let problem: string | undefined;

  for (const entry of entries) {
    const finding = survey.finding(entry);
    const isCounted = Visible.judge(entry, finding, filter, now) !== undefined;
    const body = index.get(entry, finding?.access?.form ?? "rendered")?.body ?? "unread";
    if (isCounted) pages++;

    if (finding?.problem) {
      // The message names the page, so it is given only for one that the key may see.
      problem = isCounted ? finding.problem : (problem ?? "Try again in a few minutes.");
    } else if (finding && !isCounted) {
      continue;
    } else if (body === "unread") {
      notes.add(
        "Some pages are not read yet, and were matched without their text. Reading goes on in the background, so search again shortly if nothing here fits.",
      );
    } else if (body === "no room") {
      notes.add("The wiki has more text than the index holds, so some pages' text is left out.");
    } else if (isCounted) {
      bodiesSearched++;
    }
  }
  if (problem) notes.add(`Some pages could not be read. ${problem}`);
  return { pages, bodiesSearched, note: [...notes].join(" ") || PageList.emptyNote(filter, pages) };
};

/** A word that none of this many best hits holds counts as mistyped. Fixed, so that every offset sees one ranking. */
const leadingHits = 5;

/** The document to search for each page, unless the key is known not to see that page. */
const documentsFor = Effect.fnUntraced(function* (
  survey: Surveys.Survey,
  entries: Entries,
  filter: PageList.Filter,
) {
  const { index } = yield* Surveys.Surveys;
  const now = yield* Clock.currentTimeMillis;
  const documents = new Map<number, Index.Document>();
  for (const entry of entries) {
    const finding = survey.finding(entry);
    if (finding && !Visible.judge(entry, finding, filter, now)) continue;
    const form = finding?.access?.form ?? "rendered";
    const document = index.get(entry, form) ?? index.put(entry, form);
    documents.set(document.id, document);
  }
  return documents;
});

const inTime = <A, R>(confirming: Effect.Effect<A, WikiError.WikiError, R>) =>
  Effect.timeoutOrElse(confirming, {
    duration: `${Limits.readSeconds} seconds`,
    orElse: () =>
      WikiError.unexpected(
        "The wiki took too long to confirm that this key may see the hits. Search again in a minute, or for fewer hits.",
      ),
  });

/**
 * Asks the wiki about the best matches until `count` are confirmed as visible to this key. The answers
 * stay out of the survey: a total that changed afterwards would reveal that a hidden page had matched.
 */
const confirmer = (survey: Surveys.Survey, filter: PageList.Filter, now: number) => {
  const verdicts = new Map<number, Entry | undefined>();

  const confirm = Effect.fnUntraced(function* ({ document: { id, entry } }: Ranking.Match) {
    if (verdicts.has(id)) return;
    const finding = yield* PageAccess.confirm(entry, survey.finding(entry)?.access).pipe(
      Effect.map((access) => ({ access })),
      PageAccess.orElseForPage(() => Effect.succeed({ access: undefined })),
    );
    const isSameForm = finding.access && Index.idOf(entry, finding.access.form) === id;
    verdicts.set(id, isSameForm ? Visible.judge(entry, finding, filter, now) : undefined);
  });

  return Effect.fnUntraced(function* (matches: ReadonlyArray<Ranking.Match>, count: number) {
    const hits: Array<Ranking.Match & { readonly entry: Entry }> = [];
    for (let next = 0; next < matches.length && hits.length < count;) {
      const batch = matches.slice(next, (next += count - hits.length));
      yield* Effect.forEach(batch, confirm, { concurrency: Limits.requestsAtOnce, discard: true });
      for (const match of batch) {
        const entry = verdicts.get(match.document.id);
        if (entry) hits.push({ ...match, entry });
      }
    }
    return hits;
  }, inTime);
};

export const run = Effect.fnUntraced(function* (
  text: string,
  filter: PageList.Filter,
  range: Paging.Range,
) {
  const query = Terms.parseQuery(text);
  if (query.words.length + query.phrases.length === 0) {
    return yield* WikiError.refused("Give at least one word to search for.");
  }
  const { index } = yield* Surveys.Surveys;
  const survey = yield* Surveys.current;
  const [, listed] = yield* Effect.all(
    [survey.spotCheck(Limits.spotChecksForSearch), survey.list],
    { concurrency: 2 },
  );
  const { entries } = yield* PageList.filterBy(filter, listed);

  // The likeliest pages are read first, in case time runs out.
  const unread = yield* documentsFor(survey, entries.filter(survey.lacksText), filter);
  const likeliest = unread.size > 0 ? Ranking.rank(index, unread, query) : [];
  const order = [...likeliest.map(({ document }) => document), ...unread.values()];
  yield* survey.prepare("search", [...new Set(order.map(({ entry }) => entry))], entries);
  const documents = yield* documentsFor(survey, entries, filter);

  // From here on, only confirmed hits decide anything, so that no other page shows in the result.
  const now = yield* Clock.currentTimeMillis;
  const confirmed = confirmer(survey, filter, now);
  let matches = Ranking.rank(index, documents, query);
  let leading = yield* confirmed(matches, leadingHits);
  const missed = query.words.filter(
    (word) => !word.isExtra && !leading.some(({ words }) => words.includes(word)),
  );
  if (missed.length > 0) {
    matches = Ranking.rank(index, documents, query, missed);
    leading = yield* confirmed(matches, leadingHits);
  }

  const close = Ranking.closeTo(leading, matches);
  const count = clamp(range.offset + range.limit + 1, {
    minimum: leadingHits,
    maximum: Limits.searchHits,
  });
  const hits = yield* confirmed(close, count);
  return {
    hits: Paging.items(hits, range).map((hit) => ({ entry: hit.entry, ...Excerpt.of(hit, query) })),
    ...Paging.position(hits.length, range),
    coverage: coverageOf(survey, index, entries, filter, now),
  };
}, Effect.scoped);
