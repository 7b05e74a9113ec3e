/** The section of a page that best matches a query, and snippets of it. */
import * as Arr from "effect/Array";
import * as Order from "effect/Order";
import { escape } from "effect/RegExp";
import { anchorOf } from "../text/Headings.ts";
import * as Index from "./Index.ts";
import type { Match } from "./Ranking.ts";
import type { Query } from "./Terms.ts";

const snippetRadius = 80;
const snippetsPerPage = 3;
const termsLookedFor = 16;

/** Finds a stem in the text. A final i or e is dropped, as stemming may have put it there: `copy` becomes `copi`. */
const patternFor = (term: string) => {
  const start = escape(term.replace(/(?<=...)[ie]$/, ""));
  // A short one would be found inside too many other words.
  return new RegExp(/^\w{1,3}$/.test(start) ? `(?:\\b|_)${start}` : start, "i");
};

const sectionsOf = (document: Index.Document) => {
  const { text, headings } = Index.bodyOf(document);
  return [undefined, ...headings].map((heading, index) => ({
    heading,
    text: text.slice(heading?.offset, headings[index]?.offset),
  }));
};

const snippetAt = (text: string, index: number): string => {
  const start = Math.max(0, index - snippetRadius);
  const end = index + 2 * snippetRadius;
  const snippet = text
    .slice(start, end)
    .replace(/\p{Surrogate}/gu, "")
    .replace(/\s+/g, " ")
    .trim();
  return `${start > 0 ? "…" : ""}${snippet}${end < text.length ? "…" : ""}`;
};

const snippets = (text: string, patterns: ReadonlyArray<RegExp>) => {
  const places: Array<number> = [];
  for (const index of patterns.map((pattern) => text.search(pattern))) {
    const isShown = places.some((place) => Math.abs(place - index) < 2 * snippetRadius);
    if (index >= 0 && !isShown) places.push(index);
  }
  return places.slice(0, snippetsPerPage).map((index) => snippetAt(text, index));
};

/** With no match in the text, there is no section, and the snippet is the page's opening. */
export const of = ({ document, terms }: Match, query: Query) => {
  const patterns = [
    ...query.phrases,
    ...query.literals,
    ...[...new Set(terms)].slice(0, termsLookedFor).map(patternFor),
  ];
  const sections = sectionsOf(document).map((section) => ({ ...section, score: 0 }));
  for (const pattern of patterns) {
    const holding = sections.filter(({ text }) => pattern.test(text));
    // The fewer sections hold a word, the more it says about them.
    const rarity = Math.log(1 + sections.length / holding.length);
    const weight = query.phrases.includes(pattern) ? 100 * rarity : rarity;
    for (const section of holding) {
      section.score += pattern.test(section.heading?.title ?? "") ? 2 * weight : weight;
    }
  }

  const [best] = Arr.sortWith(sections, ({ score }) => -score, Order.Number);
  if (!best?.score) {
    const opening = Index.bodyOf(document).text.trim();
    return { snippets: opening === "" ? [] : [snippetAt(opening, 0)] };
  }
  const { heading, text } = best;
  // The wiki strips an id such as `name`, which would shadow a property of the browser's document.
  const section = heading && {
    title: heading.title,
    anchor: heading.anchor || anchorOf(heading.title),
  };
  return { section, snippets: snippets(text.trim(), patterns) };
};
