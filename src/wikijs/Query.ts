/** What a search asks for, and how well a page answers. Terms are substrings, as Chinese has no spaces. */
import { escape } from "effect/RegExp";
import type { Entry } from "./Catalog.ts";

export interface Query {
  /** A page must hold them all. */
  readonly terms: ReadonlyArray<RegExp>;
  /** The terms side by side, which ranks higher. */
  readonly phrase: RegExp;
}

const quotedOrWord = /["“]([^"“”]+)["”]|[^\s"“”，。、；：？！]+/g;
const snippetRadius = 80;
const snippetsPerPage = 3;

export const parse = (text: string): Query => {
  const sources = [...text.matchAll(quotedOrWord)]
    .map(([word, quoted]) => escape((quoted ?? word).trim()).replace(/\s+/g, "\\s+"))
    .filter((source) => source !== "");
  return {
    terms: [...new Set(sources)].map((source) => new RegExp(source, "i")),
    phrase: new RegExp(sources.join("\\s+"), "i"),
  };
};

const occurrences = (term: RegExp, body: string): number => body.split(term, 6).length - 1;

const weigh = (term: RegExp, entry: Entry, body: string): number =>
  (term.test(entry.title) ? 20 : 0) +
  (entry.tags.some((tag) => term.test(tag)) ? 10 : 0) +
  (term.test(entry.path) ? 6 : 0) +
  (term.test(entry.description) ? 6 : 0) +
  occurrences(term, body);

/** Zero when a term is missing. */
export const score = ({ terms, phrase }: Query, entry: Entry, body: string): number => {
  let sum = 0;
  for (const term of terms) {
    const weight = weigh(term, entry, body);
    if (weight === 0) return 0;
    sum += weight;
  }
  return sum + 2 * weigh(phrase, entry, body);
};

const excerpt = (body: string, index: number): string => {
  const start = Math.max(0, index - snippetRadius);
  const end = index + 2 * snippetRadius;
  const text = body
    .slice(start, end)
    .replace(/\p{Surrogate}/gu, "")
    .replace(/\s+/g, " ")
    .trim();
  return `${start > 0 ? "…" : ""}${text}${end < body.length ? "…" : ""}`;
};

/** The text around the first matches, or the page's opening when they are all outside its body. */
export const snippets = ({ terms, phrase }: Query, body: string): ReadonlyArray<string> => {
  const places: Array<number> = [];
  for (const pattern of [phrase, ...terms]) {
    const index = body.search(pattern);
    const isShown = places.some((place) => Math.abs(place - index) < snippetRadius);
    if (index >= 0 && !isShown) places.push(index);
  }
  if (places.length === 0 && body !== "") places.push(0);
  return places.slice(0, snippetsPerPage).map((index) => excerpt(body, index));
};
