/** What an upstream is doing. Health checks, logs, errors and the status page all word it from here. */

export const stateNames = [
  "starting",
  "waiting-for-xcode",
  "waiting-for-approval",
  "ready",
  "unresponsive",
  "backing-off",
  "cannot-start",
  "refused",
] as const;

export interface State {
  readonly name: (typeof stateNames)[number];
  /** What becomes of a call that arrives now. */
  readonly calls: "send" | "wait" | "fail";
  /** A sentence. */
  readonly cause: string;
  /** What the user should do, as a sentence. */
  readonly nextStep?: string;
}

export const starting: State = {
  name: "starting",
  calls: "wait",
  cause: "The server is starting.",
  nextStep:
    "If this lasts, read `xcode-mcp-bridge logs`. A command of your own has to be a stdio MCP server.",
};

export const ready: State = { name: "ready", calls: "send", cause: "The server is answering." };

const quoteStart = " It said: ";

/** The server's own words, which go at the end of a cause. */
export const quote = (words: string): string => words && quoteStart + words;

/** For someone who may not call the server, and so may not read what it says. */
export const withoutQuote = (state: State): State => ({
  ...state,
  cause: state.cause.split(quoteStart)[0] ?? "",
});

/** One line, whatever a child wrote into the cause. */
export const describe = (state: State): string =>
  [state.cause, state.nextStep ?? ""].join(" ").replace(/\s+/g, " ").trim();

/** To follow another sentence. Empty when there is no state worth telling. */
export const asAside = (state: State | undefined): string => (state ? ` ${describe(state)}` : "");
