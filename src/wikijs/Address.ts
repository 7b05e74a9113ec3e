/** Where pages are: the wiki's rules for paths, and its URLs. */
import * as Effect from "effect/Effect";
import { unescape } from "node:querystring";
import * as WikiError from "./WikiError.ts";

export interface Place {
  readonly locale: string;
  readonly path: string;
}

const localeLike = /^[a-z]{2}(-[a-z]{2})?$/i;
/** Wiki.js drops these from a URL, and so would serve another page or none. */
const lostInUrls = /[\p{Cc}\p{Surrogate}\\"|<>:*?.]/u;
const routes =
  /^(login|logout|register|verify|favicons|fonts|img|js|svg|graphql|healthz|_assets|_userav)$/i;

export const isLocaleLike = (name: string): boolean => localeLike.test(name);

export const label = ({ locale, path }: Place): string => `${locale}/${path}`;

/** Always includes the locale. Otherwise Wiki.js would take a two-letter first folder for one. */
export const route = (place: Place): string =>
  `/${label(place).split("/").map(encodeURIComponent).join("/")}`;

/** False for a page that was created through the API at a path that no URL can reach. */
export const hasUrl = ({ locale, path }: Place): boolean =>
  localeLike.test(locale) && path !== "" && path === path.trim() && !lostInUrls.test(path);

export const trim = (path: string): string => path.trim().replace(/^\/+|\/+$/g, "");

export const isWithin = (folder: string, path: string): boolean =>
  folder === "" || path === folder || path.startsWith(`${folder}/`);

/** Reads `zh/guide` as the wiki reads it in a URL. */
export const withLocale = (path: string, fallback: string): Place => {
  const [first = "", ...rest] = path.split("/");
  return localeLike.test(first)
    ? { locale: first, path: rest.join("/") || "home" }
    : { locale: fallback, path: path || "home" };
};

/** The part of a URL below the wiki's address. */
export const pathOfUrl = (
  text: string,
  wiki: string,
): Effect.Effect<string, WikiError.WikiError> => {
  const home = new URL(`${wiki}/`);
  const url = URL.canParse(text, home.href) ? new URL(text, home) : undefined;
  return url?.host === home.host && `${url.pathname}/`.startsWith(home.pathname)
    ? Effect.succeed(trim(unescape(url.pathname.slice(home.pathname.length))))
    : WikiError.refused(`That URL is not under ${wiki}. If it is the same wiki, pass the path.`);
};

/** The page that a URL shows, edits or downloads. */
export const fromUrl = (text: string, wiki: string, defaultLocale: string) =>
  Effect.map(pathOfUrl(text, wiki), (path): Place | { readonly id: number } => {
    const id = /^i\/(\d+)$/.exec(path)?.[1];
    if (id !== undefined) return { id: Number(id) };
    const viewed = path.replace(/^[dehs]\//, "").replace(/\.(md|html|txt)$/, "");
    return withLocale(viewed, defaultLocale);
  });

/** Wiki.js's editor opens no page in these first folders, though the API can put one there. */
export const isReserved = (path: string): boolean => {
  const [first = ""] = path.split("/");
  return first.length === 1 || localeLike.test(first) || routes.test(first);
};

export const anchor = (url: string): string => unescape(/#(.*)/.exec(url)?.[1] ?? "");

/** Why a page should not be put at `path`. The API itself checks only a few of these. */
export const whyInvalid = (path: string): string | undefined => {
  const [first = ""] = path.split("/");
  if (path === "") return "it is empty";
  if (lostInUrls.test(path) || /[\s#%]|\/\//.test(path)) {
    return 'a path cannot hold spaces, two slashes in a row, or any of . \\ " | < > : * ? # %';
  }
  if (localeLike.test(first)) {
    return `Wiki.js would take "${first}" for a locale, which belongs in the locale argument`;
  }
  if (isReserved(path)) return `Wiki.js reserves "${first}" for itself`;
  return undefined;
};
