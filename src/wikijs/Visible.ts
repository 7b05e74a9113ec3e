/** The pages that a key may see, for the tools that list and count them. */
import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import * as AwakeClock from "../platform/AwakeClock.ts";
import type { Finding } from "./Findings.ts";
import * as PageAccess from "./PageAccess.ts";
import type { Entries, Entry } from "./PageList.ts";
import * as PageList from "./PageList.ts";
import * as Surveys from "./Surveys.ts";
import * as Limits from "./WikiLimits.ts";

/** The API's list already applies rules on paths. Only a tagged page or a draft may be listed and yet refused. */
const isInDoubt = (entry: Entry): boolean => entry.tags.length > 0 || !entry.isPublished;

/** The entry as the caller is to see it. Undefined if it is not to be shown or counted. */
export const judge = (
  entry: Entry,
  finding: Pick<Finding, "access" | "problem"> | undefined,
  { includeDrafts }: PageList.Filter,
  now: number,
): Entry | undefined => {
  if (!finding?.access) {
    const isRefused = finding !== undefined && !finding.problem;
    return isRefused || isInDoubt(entry) ? undefined : entry;
  }
  const dated = PageAccess.dated(entry, finding.access, now);
  return dated.isPublished || includeDrafts ? dated : undefined;
};

/** A note on why pages may be missing. It names none, since the key may have no right to know of them. */
const whyLeftOut = (findings: ReadonlyArray<Finding | undefined>) => {
  if (findings.includes(undefined)) {
    return "Some pages are left out, as the wiki has yet to confirm that this key may see them. That goes on in the background, so ask again shortly.";
  }
  return findings.some((finding) => finding?.problem && !finding.access)
    ? "Some pages are left out, as the wiki failed to say whether this key may see them. Try again, and check any proxy in front of it."
    : undefined;
};

/**
 * Builds a result from the pages that pass the filter. Counts rest on the key's survey, and each
 * page that the result `shows` is confirmed with the wiki during this call.
 */
export const select = Effect.fnUntraced(function* <A extends { readonly shows: Entries }>(
  filter: PageList.Filter,
  build: (entries: Entries, folder: string) => A,
) {
  const survey = yield* Surveys.current;
  const { folder, entries } = yield* PageList.filterBy(filter, yield* survey.list);
  const byId = new Map(entries.map((entry) => [entry.id, entry]));
  const doubtful = entries.filter(isInDoubt);
  const began = yield* AwakeClock.millis;
  const confirmed = new Set<number>();
  yield* survey.spotCheck(Limits.spotChecks);

  // Confirming a page can change the findings, and so what the result shows.
  while (true) {
    if ((yield* AwakeClock.millis) - began < Limits.surveySeconds * 1000) {
      yield* survey.prepare("list", doubtful, entries);
    }
    const now = yield* Clock.currentTimeMillis;
    const visible = entries.flatMap(
      (entry) => judge(entry, survey.finding(entry), filter, now) ?? [],
    );
    const result = build(visible, folder);

    const unconfirmed = new Set(
      result.shows.map(({ id }) => id).filter((id) => !confirmed.has(id)),
    );
    if (unconfirmed.size === 0) {
      const note = whyLeftOut(doubtful.map(survey.finding));
      return { ...result, note: note ?? PageList.emptyNote(filter, visible.length) };
    }
    yield* survey.recheck([...unconfirmed].flatMap((id) => byId.get(id) ?? []));
    for (const id of unconfirmed) confirmed.add(id);
  }
}, Effect.scoped);
