import * as Effect from "effect/Effect";

/** For a command that runs until it is told to stop. That is no failure, so it exits with 0. */
export const untilStopped = Effect.onInterrupt(() =>
  Effect.sync(() => void (process.exitCode = 0)),
);
