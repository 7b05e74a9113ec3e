/** A command line that a shell reads back as these words. */
export const join = (words: ReadonlyArray<string>): string =>
  words
    .map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(" ");
