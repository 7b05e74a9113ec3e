/** Splits a page into the terms of the index, and a query into the terms to look for. */
import * as Arr from "effect/Array";
import { escape } from "effect/RegExp";
import { stemmer } from "stemmer";

/** Scripts that put no spaces between words. */
const unspaced = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`;
const letters = String.raw`(?:(?![${unspaced}])[\p{L}\p{N}\p{M}]){1,80}`;

/**
 * A run of unspaced text, kept short since the segmenter is quadratic in Node 20, or a word.
 * A word may be joined as in `max-age`, `DB_HOST` or `10.0.0.1`, or end as `C++` and `C#` do.
 */
const token = new RegExp(
  String.raw`[${unspaced}]{1,100}|\b[a-zA-Z](?:\+\+|#)(?!\w)|${letters}(?:(?:[_-]+|(?<=\d)\.(?=\d))${letters}){0,12}`,
  "gu",
);
const betweenParts = /[_.-]+|(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;

const segmenter = new Intl.Segmenter("zh", { granularity: "word" });

const startsUnspaced = new RegExp(`^[${unspaced}]`, "u");
export const isUnspaced = (word: string): boolean => startsUnspaced.test(word);

/** Without case, accents or an English ending. */
export const termOf = (word: string): string =>
  isUnspaced(word)
    ? word
    : stemmer(
        word
          .toLowerCase()
          .normalize("NFD")
          .replace(/[\u0300-\u036f]/g, "")
          .normalize(),
      );

/** Each is one thing as it was written: a word, a name such as `bodyLimit`, or an unspaced run. */
const tokens = (text: string): ReadonlyArray<string> => text.normalize("NFKC").match(token) ?? [];

const wordsOf = (found: string): ReadonlyArray<string> =>
  isUnspaced(found)
    ? Array.from(segmenter.segment(found), ({ segment }) => segment)
    : found.split(betweenParts);

/** The same for `bodyLimit`, `body-limit` and `BODY_LIMIT`. */
const joinedTermOf = (text: string): string => termOf(text.replace(/[_-]/g, ""));

/** The segmenter leaves a word that it does not know, such as 插槽, as single characters. */
const pairsIn = (words: ReadonlyArray<string>): ReadonlyArray<string> =>
  words.flatMap((word, index) => {
    const next = words[index + 1];
    return word.length === 1 && next?.length === 1 ? [word + next] : [];
  });

const termsOfToken = (found: string): ReadonlyArray<string> => {
  const words = wordsOf(found);
  if (isUnspaced(found)) return [...words, ...pairsIn(words)];
  return words.length === 1 ? [termOf(found)] : [...words.map(termOf), joinedTermOf(found)];
};

export const ofText = (text: string): Array<string> => {
  // Stemming is the slow part, and a page repeats its words.
  const known = new Map<string, ReadonlyArray<string>>();
  return tokens(text).flatMap((found) => {
    const own = known.get(found) ?? termsOfToken(found);
    known.set(found, own);
    return own;
  });
};

export interface Word {
  /** As it was typed. */
  readonly text: string;
  readonly term: string;
  /** The terms of a name such as `bodyLimit`, which a page may have as separate words. */
  readonly parts: ReadonlyArray<string>;
  /** A lone Chinese character improves a match, but makes none. */
  readonly isExtra: boolean;
}

export interface Query {
  readonly words: ReadonlyArray<Word>;
  /** A page must hold each of these. */
  readonly phrases: ReadonlyArray<RegExp>;
  /** The query, and the names in it, as they were typed. A page that holds one ranks higher. */
  readonly literals: ReadonlyArray<RegExp>;
}

/** The words that make a question, and say nothing of its subject. */
const fillers = new Set(
  `a about am an and any are as at be by can could did do does for from had has have how i if in into
  is it its itself me my of on or our please s should t that the their there these this to us was we
  were what when where which who why will with would you your`.split(/\s+/),
);
const chineseFillers =
  /请问|为什么|什么是|是什么|有哪些|怎么样|怎么办|怎么[用写做]?|怎样|如何|什么|哪些|哪里|是否|能否|可以|应该|一个|一下|我们|[吗呢]/g;
const chineseParticles = /^[的了和与及或在是有用要我把被向从对中里]$/;

const quoted = /["“「]([^"“”「」]+)["”」]/g;

/** Leaves out the marks of Markdown code, which a rendered page does not hold. */
const exactly = (text: string) =>
  new RegExp(escape(text.trim()).replaceAll("`", "`?").replace(/\s+/g, "\\s+"), "i");

const wordsOfToken = (text: string): ReadonlyArray<Word> => {
  const words = wordsOf(text);
  if (!isUnspaced(text)) {
    const parts = words.length > 1 ? words.map(termOf) : [];
    return [{ text, term: joinedTermOf(text), parts, isExtra: false }];
  }
  const kept = words.map((word) => (chineseParticles.test(word) ? "" : word));
  const pairs = pairsIn(kept);
  const unpaired = kept.filter((word) => word !== "" && !pairs.some((pair) => pair.includes(word)));
  return [...unpaired, ...pairs].map((term) => ({
    text: term,
    term,
    parts: [],
    isExtra: term.length === 1,
  }));
};

const wordsIn = (text: string) => tokens(text).flatMap(wordsOfToken);

/** Drops filler words, unless the query has no others. Lone characters likewise count in full if they are all there is. */
const chooseWords = (text: string): ReadonlyArray<Word> => {
  const telling = wordsIn(text.replace(chineseFillers, " ")).filter(
    (each) => !fillers.has(each.text.toLowerCase()),
  );
  const words = telling.length > 0 ? telling : wordsIn(text);
  const needed = words.every(({ isExtra }) => isExtra)
    ? words.map((each) => ({ ...each, isExtra: false }))
    : words;
  return Arr.dedupeWith(needed, (a, b) => a.term === b.term);
};

export const parseQuery = (text: string): Query => {
  const words = chooseWords(text);
  const inQuotes = Array.from(text.matchAll(quoted), ([, phrase = ""]) => phrase);
  const bare = text.replace(/["“”「」]/g, " ");
  // A query of symbols alone, such as `=>`, has no terms, and is looked for as it stands.
  const phrases = words.length === 0 && inQuotes.length === 0 ? [bare] : inQuotes;
  const names = bare.match(/--[\w-]+|[\w$@]+(?:[./:]+[\w$-]+)+/g) ?? [];
  const whole = bare.replace(/(?:\(\)|[\s?？!！.。])+$/, "");
  const patterns = (texts: ReadonlyArray<string>) =>
    [...new Set(texts)].filter((each) => each.trim() !== "").map(exactly);
  return { words, phrases: patterns(phrases), literals: patterns([whole, ...names]) };
};
