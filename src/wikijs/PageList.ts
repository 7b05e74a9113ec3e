/**
 * The pages that the API lists for a key, which include some that it may not see: see PageAccess.ts.
 * We fetch the whole list and filter it here, as the wiki's own filters give wrong results.
 */
import * as Effect from "effect/Effect";
import { memoize } from "effect/Function";
import * as Address from "./Address.ts";
import * as Operations from "./Operations.ts";
import * as Session from "./Session.ts";
import * as WikiError from "./WikiError.ts";

export interface Entry extends Operations.Page {
  readonly title: string;
  readonly description: string;
  readonly tags: ReadonlyArray<string>;
}

export type Entries = ReadonlyArray<Entry>;

type Rows = typeof Operations.list.result.Type;

const toEntries = (rows: Rows): Entries =>
  rows.map((row) => ({
    ...row,
    title: row.title ?? "",
    description: row.description ?? "",
    tags: row.tags ?? [],
  }));

export const all = Effect.map(Session.query(Operations.list, undefined), toEntries);

/** Like `all`, for one key. While the wiki's list is unchanged, it returns the same array without decoding it again. */
export const makeLister = () => {
  const memo = {};
  return Effect.map(Session.query(Operations.list, undefined, memo), memoize(toEntries));
};

/** As the wiki stores them, and sorted, since it keeps no order. */
export const normalTags = (tags: ReadonlyArray<string>): ReadonlyArray<string> =>
  [...new Set(tags.map((tag) => tag.trim().toLowerCase()))].sort();

export const at = (entries: Entries, { locale, path }: Address.Place) =>
  entries.find((entry) => entry.locale === locale && entry.path === path);

/** Whether a page is unchanged between two lists. Tags are compared too, as renaming one leaves `updatedAt` alone. */
export const isSameState = (a: Entry, b: Entry): boolean =>
  a === b ||
  (a.updatedAt === b.updatedAt &&
    a.path === b.path &&
    a.locale === b.locale &&
    a.tags.length === b.tags.length &&
    a.tags.every((tag) => b.tags.includes(tag)));

/** What a caller asks for. The folder and the locale are read as they are likely meant. */
export interface Filter {
  readonly folder?: string;
  readonly locale?: string;
  readonly tags?: ReadonlyArray<string>;
  readonly includeDrafts?: boolean;
}

export const installedLocales = Effect.map(Session.query(Operations.locales, undefined), (known) =>
  known.filter(({ isInstalled }) => isInstalled).map(({ code }) => code),
);

export const noSuchLocale = (locale: string, installed: ReadonlyArray<string>) =>
  WikiError.refused(`The wiki has no locale "${locale}". Use one of: ${installed.join(", ")}.`);

const languageOf = (locale: string) => locale.split("-")[0];

/** Takes `zh-CN` or `en_US` for the wiki's own code for that language. */
const findLocale = Effect.fnUntraced(function* (given: string, entries: Entries) {
  const wanted = given.trim().toLowerCase().replace("_", "-");
  if (entries.some(({ locale }) => locale === wanted)) return wanted;

  const installed = yield* installedLocales;
  const exact = [wanted, languageOf(wanted)].find((code) => code && installed.includes(code));
  return exact ?? installed.find((code) => languageOf(code) === languageOf(wanted));
});

export const resolveLocale = Effect.fnUntraced(function* (given: string, entries: Entries) {
  return (
    (yield* findLocale(given, entries)) ?? (yield* noSuchLocale(given, yield* installedLocales))
  );
});

/** Accepts `ops`, `en/ops` or a URL. A two-letter folder that has pages, such as `db`, is not taken for a locale. */
const splitFolder = Effect.fnUntraced(function* (given: string, entries: Entries) {
  const { transport } = yield* Session.Session;
  const folder = /^https?:\/\//i.test(given)
    ? yield* Address.pathOfUrl(given, transport.base)
    : Address.trim(given);

  const [first = "", ...rest] = folder.split("/");
  const isLocale =
    Address.isLocaleLike(first) && !entries.some(({ path }) => Address.isWithin(folder, path));
  const locale = isLocale ? yield* findLocale(first, entries) : undefined;
  return { folder: locale === undefined ? folder : rest.join("/"), locale };
});

/** The entries in the filter's place and with its tags. Publish dates are for the caller to judge. */
export const filterBy = Effect.fnUntraced(function* (filter: Filter, listed: Entries) {
  const { folder, locale: prefix } = yield* splitFolder(filter.folder ?? "", listed);
  const locale = filter.locale ? yield* resolveLocale(filter.locale, listed) : prefix;
  if (prefix !== undefined && prefix !== locale) {
    return yield* WikiError.refused(
      `The folder is in the locale ${prefix}, but locale is ${locale}. Give only one of them.`,
    );
  }
  const tags = normalTags(filter.tags ?? []);
  const within = folder.toLowerCase();
  const entries = listed.filter(
    (entry) =>
      (entry.isPublished || filter.includeDrafts === true) &&
      (locale === undefined || entry.locale === locale) &&
      (within === "" || Address.isWithin(within, entry.path.toLowerCase())) &&
      tags.every((tag) => entry.tags.includes(tag)),
  );
  return { folder, entries };
});

/** A hint for the caller, when a filter was given and nothing was found. */
export const emptyNote = ({ folder, locale, tags }: Filter, found: number) =>
  found === 0 && (folder || locale || tags?.length)
    ? "Nothing that this key sees was found with these filters. page_tree shows the folders and their locales, and list_tags the tags."
    : undefined;
