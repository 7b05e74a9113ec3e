/** Recognises a command line that starts Apple's mcpbridge. */

const withShell = /^(\S*\/)?(ba|z)?sh -l?c (exec )?/;
const throughXcrun = /^((\/usr\/bin\/)?env )?(\/usr\/bin\/)?(xcrun )?mcpbridge$/;
const insideApp = /^(\/.+\.app)\/Contents\/Developer\/usr\/bin\/mcpbridge$/;

export interface DirectBridge {
  /** The Xcode.app, when the command is a path into one. */
  readonly app: string | undefined;
}

export const recognise = (words: ReadonlyArray<string>): DirectBridge | undefined => {
  const line = words
    .map((word) => word.trim())
    .join(" ")
    .replace(withShell, "");
  const app = words.length === 1 ? insideApp.exec(line)?.[1] : undefined;
  return app !== undefined || throughXcrun.test(line) ? { app } : undefined;
};
