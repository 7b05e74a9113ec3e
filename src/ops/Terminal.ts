/** What a command prints, and its exit code when it is interrupted. */
import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import { CommandError } from "../platform/CommandError.ts";
import * as Json from "../protocol/Json.ts";

/** Clients and servers choose their own names, and must not be able to steer the terminal. */
export const printable = (text: string) => text.replace(/\p{Cc}+/gu, " ");

/** A server's text must not steer the terminal. A file or a pipe gets it exactly. */
const forStdout = (text: string) =>
  process.stdout.isTTY ? text.replace(/(?![\n\t]|\r\n)\p{Cc}/gu, "\ufffd") : text;

/** Waits until it is written, since exiting would cut a long text short. */
export const print = (text: string) =>
  Effect.callback<void, CommandError>((resume) => {
    const ending = text === "" || text.endsWith("\n") ? "" : "\n";
    process.stdout.on("error", () => {});
    process.stdout.write(forStdout(text) + ending, (error?: NodeJS.ErrnoException | null) => {
      // A reader that has had enough, as `head` has, is no failure.
      if (!error || error.code === "EPIPE") return resume(Effect.void);
      resume(Effect.fail(new CommandError({ message: `Cannot write to stdout (${error.code}).` })));
    });
  });

/** As the server wrote it, so that 64-bit integers survive. */
export const printAsSent = (json: Json.Json) => print(Json.toBytes(json).toString());

export const printJson = (value: unknown) => Console.log(JSON.stringify(value, null, 2));

/** Under --json a failure is JSON too, so that a script always has something to parse. */
export const printErrorAsJson =
  (isJson: boolean) =>
  <A, R>(command: Effect.Effect<A, CommandError, R>) =>
    Effect.tapError(command, ({ message }) =>
      isJson ? printJson({ error: { message } }) : Effect.void,
    );

/** For a command that runs until it is told to stop. That is no failure, so it exits with 0. */
export const untilStopped = Effect.onInterrupt(() =>
  Effect.sync(() => void (process.exitCode = 0)),
);
