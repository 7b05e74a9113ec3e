/** Orders the documents that match a query. MiniSearch scores each word, and we combine the scores. */
import type { SearchOptions } from "minisearch";
import * as Index from "./Index.ts";
import { isUnspaced, type Query, termOf, type Word } from "./Terms.ts";

export interface Match {
  readonly document: Index.Document;
  score: number;
  /** The query's words that it holds, without the extras. */
  readonly words: Array<Word>;
  /** The terms by which it holds any of them. */
  readonly terms: Array<string>;
}

type Documents = ReadonlyMap<number, Index.Document>;
type Scored = { readonly id: number; readonly score: number; readonly terms: Array<string> };

const scoring: SearchOptions = {
  boost: { title: 2, name: 1.5, folder: 1, tags: 1.5, description: 1.5, headings: 1, text: 0.75 },
  weights: { prefix: 0.1, fuzzy: 0.6 },
  bm25: { k: 1.5, b: 0.75, d: 0 },
};

/** How many of the best matches have their text looked through for the query as it was typed. */
const looksAt = 30;

/** The documents that hold the parts of a name. They count for less than the name itself. */
const byParts = (index: Index.Index, { parts }: Word) =>
  index
    .search({ queries: [...parts], combineWith: "AND" }, scoring)
    .map(({ id, score, terms }) => ({ id, terms, score: score / parts.length ** 2 }));

const asTyped = (index: Index.Index, word: Word): ReadonlyArray<Scored> => {
  const prefix = isUnspaced(word.term) || /^\D{4}/.test(word.term);
  return [...index.search(word.term, { ...scoring, prefix }), ...byParts(index, word)];
};

/** Two letters swapped count as two edits to the index, which is too loose for a short word. */
const swaps = (text: string) =>
  Array.from({ length: text.length - 1 }, (_, at) =>
    termOf(text.slice(0, at) + text.charAt(at + 1) + text.charAt(at) + text.slice(at + 2)),
  );

/** For a word that was mistyped, or that a page's unspaced text was split across. */
const loosely = (index: Index.Index, documents: Documents, word: Word): ReadonlyArray<Scored> => {
  const { text, term } = word;
  if (isUnspaced(term)) {
    return [...documents.values()]
      .filter((document) => holds(document, new RegExp(term)))
      .map(({ id }) => ({ id, score: 1, terms: [term] }));
  }
  if (text.length < 4 || /\d/.test(text)) return [];
  return [
    ...index.search(term, { ...scoring, fuzzy: term.length < 7 ? 1 : 2 }),
    ...[...new Set(swaps(text))].flatMap((swapped) => index.search(swapped, scoring)),
  ];
};

const holds = (document: Index.Document, pattern: RegExp) => {
  const { title, description, path, tags } = document.entry;
  return [title, description, path, ...tags, Index.bodyOf(document).text].some((text) =>
    pattern.test(text),
  );
};

const byScore = (a: Match, b: Match) =>
  b.score - a.score || b.document.entry.updatedAt.localeCompare(a.document.entry.updatedAt);

/** Leaves out the matches that hold far fewer of the query's words than the leading ones do. */
export const closeTo = (leading: ReadonlyArray<Match>, matches: ReadonlyArray<Match>) => {
  const most = Math.max(0, ...leading.map(({ words }) => words.length));
  const needed = Math.min(most, Math.max(2, most / 2));
  return matches.filter(({ words }) => words.length >= needed);
};

/** `missed` are the words to match loosely. */
export const rank = (
  index: Index.Index,
  documents: Documents,
  query: Query,
  missed: ReadonlyArray<Word> = [],
): ReadonlyArray<Match> => {
  const matches = new Map<number, Match>();
  const matchFor = (document: Index.Document) => {
    const match = matches.get(document.id) ?? { document, score: 0, words: [], terms: [] };
    matches.set(document.id, match);
    return match;
  };

  for (const word of query.words) {
    const loose = missed.includes(word) ? loosely(index, documents, word) : [];
    const holders = new Map<Index.Document, Scored>();
    for (const scored of [...asTyped(index, word), ...loose]) {
      const document = documents.get(scored.id);
      if (document && !holders.has(document)) holders.set(document, scored);
    }
    // MiniSearch measures a word's rarity per field, over every key's pages. Rescale it to the pages searched.
    const best = [...holders.values()].reduce((most, { score }) => Math.max(most, score), 0);
    const rarity = Math.log(1 + documents.size / holders.size);
    for (const [document, { score, terms }] of holders) {
      const match = matchFor(document);
      match.score += (rarity * score) / best;
      match.terms.push(...terms);
      if (!word.isExtra) match.words.push(word);
    }
  }

  // A phrase may be part of a word, or symbols alone, which the index cannot find.
  const found =
    query.phrases.length === 0
      ? [...matches.values()].filter(({ words }) => words.length > 0)
      : [...documents.values()]
          .filter((document) => query.phrases.every((phrase) => holds(document, phrase)))
          .map(matchFor);

  for (const match of found) match.score *= match.words.length;
  for (const match of found.sort(byScore).slice(0, looksAt)) {
    const held = query.literals.filter((literal) => holds(match.document, literal));
    match.score *= 1 + 0.3 * held.length;
  }
  return found.sort(byScore);
};
