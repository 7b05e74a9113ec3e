import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import * as Stream from "effect/Stream";
import * as Command from "effect/cli/Command";
import * as Flag from "effect/cli/Flag";
import { untilStopped } from "../ops/Terminal.ts";
import { explainFileErrors } from "../platform/CommandError.ts";
import { Home } from "../platform/Home.ts";
import * as Log from "../platform/Log.ts";
import { toggle } from "./Flags.ts";

const follow = toggle("follow", "Keep printing new lines until Ctrl-C").pipe(Flag.withAlias("f"));

const lines = Flag.Int("lines").pipe(
  Flag.withAlias("n"),
  Flag.withMetavar("N"),
  Flag.withDescription("How many of the last lines to print (default: 50)"),
  Flag.filter(
    (count) => count >= 0,
    () => "0 or more",
  ),
  Flag.withDefault(50),
);

export const logs = Command.make("logs", { follow, lines }, (flags) =>
  Effect.gen(function* () {
    const { logFile } = yield* Home;
    const { lines, next } = yield* Log.tail(logFile, flags.lines);
    if (lines.length > 0) yield* Console.log(lines.join("\n"));
    else if (next.size === 0) yield* Console.error(`Nothing has been logged to ${logFile} yet.`);

    const crashes = yield* Log.end(yield* Log.crashFile);
    if (crashes.size > 0) yield* Console.error(`Node also wrote to ${crashes.file}.`);
    if (flags.follow) yield* Stream.runForEach(Log.follow(next), (line) => Console.log(line));
  }).pipe(explainFileErrors, untilStopped),
).pipe(Command.withDescription("Print the end of the service's log"));
