/** Random JSON texts, as varied in spelling as the grammar allows, and random damage to them. */
import { makeRandom } from "../support/random.mjs";

/** `npm run fuzz` sets these for a long run. */
const rounds = Number(process.env.FUZZ_ROUNDS ?? 2_000);
const firstSeed = Number(process.env.FUZZ_SEED ?? 1);

export function forEachSeed(check) {
  for (let seed = firstSeed; seed < firstSeed + rounds; seed++) {
    try {
      check(makeRandom(seed));
    } catch (error) {
      error.message = `With FUZZ_SEED=${seed}: ${error.message}`;
      throw error;
    }
  }
}

const spaces = ["", "", "", " ", "\n", "\r\n", "\t "];
const scalars = [
  "0",
  "-0",
  "7",
  "-12.50",
  "1e3",
  "2E-2",
  "18446744073709551615",
  "true",
  "false",
  "null",
];
const plain = ["a", "id", "__proto__", " ", "{", "]", ",", ":", "é", "你", "😀", "\x7f"];
const lineBreaks = ["\u0085", "\u2028", "\u2029"];
const escapes = ['\\"', "\\\\", "\\/", "\\n", "\\u0069", "\\ud83d", "\\u2028"];
const characters = [...plain, ...lineBreaks, ...escapes];

export const stringText = (random, choices = characters) =>
  `"${random.several(4, () => random.pick(choices)).join("")}"`;

// Once Node 24's JSON.parse has seen a key with a backslash, it can misread other escaped keys as that one.
const keyCharacters = characters.filter((character) => character !== "\\\\");

export function objectText(random, depth = 3) {
  const space = () => random.pick(spaces);
  const member = () =>
    `${space()}${stringText(random, keyCharacters)}${space()}:${jsonText(random, depth - 1)}`;
  return `{${random.several(4, member).join(",")}${space()}}`;
}

export function jsonText(random, depth = 3) {
  const kinds = [
    () => random.pick(scalars),
    () => stringText(random),
    () => `[${random.several(4, () => jsonText(random, depth - 1)).join(",")}]`,
    () => objectText(random, depth),
  ];
  return (
    random.pick(spaces) + random.pick(depth > 0 ? kinds : kinds.slice(0, 2))() + random.pick(spaces)
  );
}

const damage = [...'"\\{}[],:0-+.eEtu \n\x00\x1f\f', "", "", "NaN", "//", "\\u12", "\\x"];

export function damaged(random, text) {
  const pieces = [...text];
  for (let edits = 1 + random.below(2); edits > 0; edits--) {
    pieces.splice(random.below(pieces.length + 1), random.below(2), random.pick(damage));
  }
  return pieces.join("");
}

export function inChunks(random, bytes) {
  const chunks = [];
  for (let at = 0; at < bytes.length;) {
    chunks.push(bytes.subarray(at, (at += 1 + random.below(random.pick([2, 9, 80])))));
  }
  return chunks;
}
