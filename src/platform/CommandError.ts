import * as Data from "effect/Data";
import * as Effect from "effect/Effect";
import type { PlatformError } from "effect/PlatformError";
import * as SystemError from "./SystemError.ts";

/** Ends a command. The message is printed as it is, so it names the cause and the next step. */
export class CommandError extends Data.TaggedError("CommandError")<{
  readonly message: string;
  /** 1 unless given. */
  readonly exitCode?: number | undefined;
}> {}

/** Turns a failure of the file system into a message for the user. */
export const explainFileErrors = Effect.mapError((error: CommandError | PlatformError) => {
  if (error._tag === "CommandError") return error;
  const path = SystemError.unwrap(error)?.path ?? "a file";
  return new CommandError({ message: `Cannot use ${path}: ${SystemError.explain(error)}` });
});
