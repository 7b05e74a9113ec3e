/** Whether a key may see a page. The API lists pages that the wiki's own routes refuse, so we ask those. */
import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import * as Address from "./Address.ts";
import * as Operations from "./Operations.ts";
import type { Entry } from "./PageList.ts";
import * as Session from "./Session.ts";
import * as Web from "./Web.ts";
import * as WikiError from "./WikiError.ts";

export interface Visit {
  /** The page as a result gives it: a draft, if it is outside its publish dates. */
  readonly shown: Entry;
  readonly may: Web.Permissions;
  /** Absent when the wiki gives this key only the source, as of a draft. */
  readonly html?: string;
}

const asDraft = (entry: Entry): Entry => ({ ...entry, isPublished: false });

export const dated = (entry: Entry, { publishStartDate, publishEndDate }: Operations.Dates) =>
  Effect.map(Clock.currentTimeMillis, (now) =>
    now < Date.parse(publishStartDate) || now > Date.parse(publishEndDate) ? asDraft(entry) : entry,
  );

/** A change of dates changes the page's entry, so they are asked for once for each. */
const knownDates = new WeakMap<Entry, Operations.Dates>();

/** Only a key that may write is shown a page outside its publish dates, so for other keys they do not matter. */
const shownTo = Effect.fnUntraced(function* (entry: Entry, { pages }: Web.Permissions) {
  const mayUseApi = pages.manage || pages.delete;
  const mayAsk = pages.write && (mayUseApi || !Address.isReserved(entry.path));
  if (!entry.isPublished || !mayAsk) return entry;

  const asking = mayUseApi
    ? Session.query(Operations.dates, { id: entry.id }).pipe(
        // The API ignores a rule that grants these on a tag.
        Effect.catchIf(WikiError.isDenied, () => Web.editor(entry)),
      )
    : Web.editor(entry);
  const { publishStartDate, publishEndDate } = knownDates.get(entry) ?? (yield* asking);
  // A copy, since a slice of a string keeps all of that string in memory.
  const dates = structuredClone({ publishStartDate, publishEndDate });
  knownDates.set(entry, dates);
  return yield* dated(entry, dates);
});

const everything: Web.Permissions = {
  pages: { read: true, write: true, manage: true, delete: true },
  source: { read: true },
  history: { read: true },
};

/** No route can show this page, so only an administrator sees it, whom no rule or date binds. */
const visitWithoutUrl = (entry: Entry) =>
  Session.query(Operations.systemFlags, undefined).pipe(
    Effect.andThen(shownTo(entry, everything)),
    Effect.map((shown) => ({ shown, may: everything })),
    Effect.catchIf(WikiError.isDenied, () => Effect.undefined),
  );

const visitByUrl = Effect.fnUntraced(function* (entry: Entry) {
  const viewed = yield* Web.view(entry);
  if (viewed) return { shown: yield* shownTo(entry, viewed.may), ...viewed };
  const may = yield* Web.permissionsBySource(entry);
  return may?.pages.read ? { shown: asDraft(entry), may } : undefined;
});

/** A page whose rendering failed has no view, and must still be open to the edit that mends it. */
const visitUnrendered = Effect.fnUntraced(function* (entry: Entry, error: WikiError.WikiError) {
  const may = yield* Effect.mapError(Web.permissionsBySource(entry), () => error);
  if (!may) return yield* error;
  return may.pages.read ? { shown: yield* shownTo(entry, may), may } : undefined;
});

/** Undefined when the wiki refuses the page to this key. */
export const visit = (entry: Entry): Session.Step<Visit | undefined> =>
  Address.hasUrl(entry)
    ? Effect.catchIf(visitByUrl(entry), WikiError.isUnexpected, (error) =>
        visitUnrendered(entry, error),
      )
    : visitWithoutUrl(entry);

/** Recovers from an error that concerns one page, such as a proxy's 502 while the API still answers. */
export const orElseForPage = <A, const B>(step: Session.Step<A>, fallback: B) =>
  Effect.catch(
    step,
    Effect.fnUntraced(function* (error) {
      if (error.reason === "bad-key") return yield* error;
      if (error.reason === "unreachable") yield* Session.query(Operations.profile, undefined);
      return fallback;
    }),
  );
