/** A small seeded generator, so that a failure can be run again. */
export function makeRandom(seed) {
  let state = (Math.imul(seed, 0x9e3779b1) | 1) >>> 0;

  function next() {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  }
  const below = (limit) => Math.floor(next() * limit);

  return {
    below,
    chance: (probability) => next() < probability,
    pick: (choices) => choices[below(choices.length)],
    several: (most, make) => Array.from({ length: below(most + 1) }, make),
  };
}
