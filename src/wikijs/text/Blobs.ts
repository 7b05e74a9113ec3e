/** Encoded data in a page, such as a diagram or an image. Callers see a short placeholder for each. */
import * as Effect from "effect/Effect";
import { createHash } from "node:crypto";
import * as WikiError from "../WikiError.ts";

/** On one line, or wrapped. */
const base64 = /[A-Za-z\d+/]{60}[A-Za-z\d+/]*(?:\r?\n[A-Za-z\d+/]{60}[A-Za-z\d+/]*){0,5000}={0,2}/g;
const announced = /(?:;base64,|(?:```|~~~) *diagram\s*)$/;
const placeholder = /\[omitted data [\da-f]{12}[^\]\n]{0,40}\]?/g;

/** With no `;base64,` or diagram fence before it, a run must be longer than a certificate, and not just hex digests. */
const isData = (run: string, before: string) =>
  announced.test(before)
    ? run.length >= 200
    : run.length >= 8192 && [/[G-Z]/, /[g-z]/].every((letters) => letters.test(run));

const replace = (text: string, replacement: (data: string) => string) =>
  text.replace(base64, (run, offset: number) =>
    isData(run, text.slice(Math.max(0, offset - 20), offset)) ? replacement(run) : run,
  );

const placeholderFor = (data: string) => {
  const hash = createHash("sha256").update(data).digest("hex").slice(0, 12);
  return `[omitted data ${hash}, ${data.length} characters]`;
};

export const hide = (text: string): string => replace(text, placeholderFor);

/** For searching, where a placeholder would be matched as words. */
export const remove = (text: string): string => replace(text, () => " ");

/** Replaces each placeholder with its data from `original`. Fails on an unknown one, as saving that would lose data. */
export const restore = Effect.fnUntraced(function* (text: string, original: string) {
  const known = new Map(original.match(placeholder)?.map((literal) => [literal, literal]));
  replace(original, (data) => {
    known.set(placeholderFor(data), data);
    return "";
  });

  const unknown = text.match(placeholder)?.find((found) => !known.has(found));
  if (unknown === undefined) return text.replace(placeholder, (found) => known.get(found) ?? found);
  return yield* WikiError.refused(
    `${unknown} stands for data that this page does not hold. Keep a placeholder exactly as get_page gave it, on its own page, or remove it.`,
  );
});
