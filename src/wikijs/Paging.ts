/** Long lists and long texts, a part at a time. */
import * as TextDiff from "effect/TextDiff";

export interface Range {
  readonly offset: number;
  readonly limit: number;
}

export const position = (total: number, { offset, limit }: Range) => ({
  total,
  nextOffset: offset + limit < total ? offset + limit : undefined,
});

export const items = <A>(all: ReadonlyArray<A>, { offset, limit }: Range): ReadonlyArray<A> =>
  all.slice(offset, offset + limit);

/** Never ends between the halves of a surrogate pair. */
export const text = (whole: string, { offset, limit }: Range) => {
  const splitsPair = (whole.codePointAt(offset + limit - 1) ?? 0) > 0xffff;
  const range = { offset, limit: splitsPair ? limit + 1 : limit };
  return { text: whole.slice(offset, offset + range.limit), ...position(whole.length, range) };
};

/** A unified diff. The cap on the search keeps its cost linear, at worst for a longer diff. */
export const diff = (before: string, after: string, range: Range) =>
  text(TextDiff.unified(TextDiff.lines(before, after, { maxEdits: 200 })), range);
