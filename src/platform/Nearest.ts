/** Finds the name that was probably meant. */

const maxCompared = 128;

/** Levenshtein's distance. */
const distance = (from: string, to: string) => {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (const letter of from) {
    const above = row;
    row = [];
    for (const [index, cost] of above.entries()) {
      const replaced = (above[index - 1] ?? Infinity) + (letter === to[index - 1] ? 0 : 1);
      row.push(Math.min(replaced, cost + 1, (row.at(-1) ?? Infinity) + 1));
    }
  }
  return row.at(-1) ?? 0;
};

const comparable = (name: string) => name.slice(0, maxCompared).toLowerCase();

/** A name that holds the given one wins, so that "read" finds XcodeRead. */
export const nearest = (given: string, names: Iterable<string>): string | undefined => {
  const wanted = comparable(given);
  const scored = Array.from(names, (name) => {
    const holdsIt = comparable(name).includes(wanted);
    return { name, score: distance(wanted, comparable(name)) + (holdsIt ? 0 : maxCompared) };
  });
  return scored.toSorted((one, other) => one.score - other.score)[0]?.name;
};

/** A sentence that starts with a space, or nothing when there are no names. */
export const didYouMean = (given: string, names: Iterable<string>): string => {
  const name = nearest(given, names);
  return name === undefined ? "" : ` Did you mean ${name}?`;
};
