/** Writes that are sent once, lose nothing, and report what the wiki holds afterwards. */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as RcMap from "effect/RcMap";
import * as Result from "effect/Result";
import * as Semaphore from "effect/Semaphore";
import * as Address from "./Address.ts";
import * as Lookup from "./Lookup.ts";
import * as PageList from "./PageList.ts";
import type * as Session from "./Session.ts";
import * as WikiError from "./WikiError.ts";

/** A page's id, or "paths" to create, move or delete. To avoid deadlock, lock the page first. */
type Subject = number | "paths";

/** Wiki.js has no locks and no versioned writes, so we lock the writes that pass through us. */
export class WriteLocks extends Context.Service<
  WriteLocks,
  RcMap.RcMap<Subject, Semaphore.Semaphore>
>()("xcode-mcp-bridge/wikijs/WriteLocks") {}

export const makeLocks = RcMap.make({ lookup: (_subject: Subject) => Semaphore.make(1) });

/** Waits for the lock, and holds it until the scope closes. */
export const lock = Effect.fnUntraced(function* (subject: Subject) {
  yield* Semaphore.takeScoped(yield* RcMap.get(yield* WriteLocks, subject), 1);
});

export const warnings = (...all: ReadonlyArray<string | undefined>) =>
  all.filter((warning) => warning !== undefined).join(" ") || undefined;

const unconfirmed =
  "Wiki.js accepted the change, but reading back did not confirm it. Read the page before changing it again.";
const madeAnyway =
  "Reading back shows that the change was made, so do not repeat it, but the wiki may not have finished rendering or indexing it.";

const mayHaveWritten = ({ reason }: WikiError.WikiError) =>
  reason === "unreachable" || reason === "unexpected";

/**
 * Sends a write, then looks for its effect, as Wiki.js can report a failure after saving.
 * `seen` is absent when that look did not show it.
 * A cancellation waits for both, so that the lock is not released while the write is under way.
 */
export const commit = Effect.fnUntraced(function* <A>(
  write: Session.Step<void>,
  look: Session.Step<A | undefined>,
) {
  const failure = yield* Effect.orElseSucceed(Effect.flip(write), () => undefined);
  if (failure && !mayHaveWritten(failure)) return yield* failure;

  const looked = yield* Effect.result(look);
  const seen = Result.getOrUndefined(looked);
  if (!failure) return { seen, warning: seen === undefined ? unconfirmed : undefined };
  if (seen !== undefined) return { seen, warning: `${madeAnyway} ${failure.message}` };
  const finding = Result.isFailure(looked)
    ? "Reading back failed too, so the change may or may not have been made."
    : `Reading back does not show the change${failure.reason === "unreachable" ? ", though the wiki may still be working on it" : ""}.`;
  return yield* WikiError.unexpected(
    `${failure.message} ${finding} Check the page before trying again.`,
  );
}, Effect.uninterruptible);

/** Checks a place for a page, and keeps our other writes from taking it until the scope closes. */
export const claim = Effect.fnUntraced(function* (wanted: Address.Place, forPage?: number) {
  const place = { locale: wanted.locale.toLowerCase(), path: Address.trim(wanted.path) };
  const reason = Address.whyInvalid(place.path);
  if (reason) {
    return yield* WikiError.refused(`Choose another path than "${place.path}": ${reason}.`);
  }

  const installed = yield* PageList.installedLocales;
  if (!installed.includes(place.locale)) {
    return yield* PageList.noSuchLocale(place.locale, installed);
  }

  yield* lock("paths");
  const entries = yield* PageList.all;
  const label = Address.label(place).toLowerCase();
  const existing =
    PageList.at(entries, place) ??
    entries.find((entry) => entry.id !== forPage && Address.label(entry).toLowerCase() === label);
  if (!existing) return place;
  return yield* WikiError.refused(
    (yield* Lookup.tryVisit(existing))
      ? `There is already a page at ${Address.label(existing)} (id ${existing.id}). Choose another path, or change that page with edit_page.`
      : "That path is not available to this key. Choose another.",
  );
});
