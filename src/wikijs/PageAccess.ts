/** Whether a key may see a page. The API lists pages that the wiki's own routes refuse, so we ask those. */
import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import * as Address from "./Address.ts";
import * as Operations from "./Operations.ts";
import type { Entry } from "./PageList.ts";
import * as Session from "./Session.ts";
import * as Web from "./Web.ts";
import * as WikiError from "./WikiError.ts";

/** A key gets a page rendered, unless the wiki will give it only the source, as of a draft. */
export type Form = "rendered" | "source";

/** When a page is published, if its flag is set, in milliseconds. */
interface Period {
  readonly from: number;
  readonly until: number;
}

export interface Access extends Period {
  readonly form: Form;
}

export interface Visit extends Access {
  readonly may: Web.Permissions;
  /** Absent for a source, and for a page that no URL leads to. */
  readonly html?: string;
}

const always = { from: -Infinity, until: Infinity };
const never = { from: Infinity, until: -Infinity };

/** The entry, counted as a draft while it is outside its publish dates. */
export const dated = (entry: Entry, { from, until }: Period, now: number): Entry =>
  entry.isPublished && (now < from || now > until) ? { ...entry, isPublished: false } : entry;

export const period = ({ publishStartDate, publishEndDate }: Operations.Dates) => ({
  from: Date.parse(publishStartDate) || always.from,
  until: Date.parse(publishEndDate) || always.until,
});

/** Only a key that may write is shown a page outside its publish dates, so for other keys they do not matter. */
const periodOf = (entry: Entry, { pages }: Web.Permissions) => {
  if (!entry.isPublished || !pages.write) return Effect.succeed(always);
  if (pages.manage || pages.delete) {
    return Session.query(Operations.dates, { id: entry.id }).pipe(
      // The API ignores a rule that grants these on a tag.
      Effect.catchIf(WikiError.isDenied, () => Web.editor(entry)),
      Effect.map(period),
    );
  }
  return Address.isReserved(entry.path)
    ? Effect.succeed(always)
    : Effect.map(Web.editor(entry), period);
};

/** Claims every permission, which leaves it to the API to refuse. */
const leftToTheApi: Visit = {
  form: "rendered",
  ...always,
  may: {
    pages: { read: true, write: true, manage: true, delete: true },
    source: { read: true },
    history: { read: true },
  },
};

/** No URL leads to this page, so we cannot ask whether a rule on a tag hides it. If it has tags, only an administrator sees it. */
const visitWithoutUrl = (entry: Entry) =>
  entry.tags.length === 0
    ? Effect.succeed(leftToTheApi)
    : Session.query(Operations.systemFlags, undefined).pipe(
        Effect.as(leftToTheApi),
        Effect.catchIf(WikiError.isDenied, () => Effect.undefined),
      );

/** A page whose rendering failed has no view, and must still be open to the edit that mends it. */
const visitUnrendered = Effect.fnUntraced(function* (entry: Entry, error: WikiError.WikiError) {
  const may = yield* Effect.mapError(Web.permissionsBySource(entry), () => error);
  if (!may) return yield* error;
  if (!may.pages.read) return undefined;
  return { form: "source", ...(yield* periodOf(entry, may)), may } satisfies Visit;
});

/** Undefined when the wiki refuses the page to this key. */
export const visit = Effect.fnUntraced(function* (
  entry: Entry,
): Effect.fn.Return<Visit | undefined, WikiError.WikiError, Session.Session> {
  if (!Address.hasUrl(entry)) return yield* visitWithoutUrl(entry);

  const viewing = yield* Effect.result(Web.view(entry));
  if (Result.isFailure(viewing)) {
    const error = viewing.failure;
    return yield* error.reason === "unexpected" ? visitUnrendered(entry, error) : error;
  }
  const viewed = viewing.success;
  if (viewed) return { form: "rendered", ...(yield* periodOf(entry, viewed.may)), ...viewed };

  const may = yield* Web.permissionsBySource(entry);
  return may?.pages.read ? { form: "source", ...never, may } : undefined;
});

/** The key's access now. If it could view the page before, one HEAD request is enough to confirm that. */
export const confirm = Effect.fnUntraced(function* (entry: Entry, before: Access | undefined) {
  const isAsBefore =
    before?.form === "rendered" && Address.hasUrl(entry) && (yield* Web.isViewable(entry));
  const now: Access | undefined = isAsBefore ? before : yield* visit(entry);
  return now;
});

/** Recovers from an error that concerns one page, such as a proxy's 502 while the API still answers. */
export const orElseForPage =
  <B>(recover: (error: WikiError.WikiError) => Effect.Effect<B>) =>
  <A>(step: Session.Step<A>) =>
    Effect.catch(
      step,
      Effect.fnUntraced(function* (error) {
        if (error.reason === "bad-key") return yield* error;
        if (error.reason === "unreachable") yield* Session.query(Operations.profile, undefined);
        return yield* recover(error);
      }),
    );
