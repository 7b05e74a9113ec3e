/** The user's own processes, and the Xcodes among them. */
import * as Effect from "effect/Effect";
import * as Program from "../../platform/Program.ts";
import { realPath } from "../../platform/RealPath.ts";

export interface RunningXcode {
  readonly pid: number;
  readonly ageSeconds: number;
  /** The `.app` folder. */
  readonly path: string;
  /** It is Xcode 27's headless server, which has no windows. */
  readonly isServer: boolean;
}

const row = /^\s*(\d+)\s+(\d+)\s+([-\d:]+)\s+(.*)$/;
const xcodeCommand = /^(\/.*?\.app)\/Contents\/MacOS\/Xcode(?: |$)/;
/** The server is an app inside Xcode's: `Xcode Service`, or `XcodeService` in the betas. */
const serverCommand =
  /^(\/.*?\.app)\/Contents\/Developer\/.*\/Contents\/MacOS\/Xcode ?Service(?: |$)/;

/** From `[[days-]hours:]minutes:seconds`. */
const toSeconds = (elapsed: string): number => {
  const [seconds = 0, minutes = 0, hours = 0, days = 0] = elapsed
    .split(/[-:]/)
    .map(Number)
    .reverse();
  return ((days * 24 + hours) * 60 + minutes) * 60 + seconds;
};

export const parse = (listing: string) =>
  listing.split("\n").flatMap((line) => {
    const [, pid, parentPid, elapsed, command] = row.exec(line) ?? [];
    if (elapsed === undefined || command === undefined) return [];
    return {
      pid: Number(pid),
      parentPid: Number(parentPid),
      ageSeconds: toSeconds(elapsed),
      command,
    };
  });

export const ownProcesses = Effect.gen(function* () {
  // One -o a column: on macOS, whatever follows "=" is the column's heading, commas included.
  const columns = ["pid=", "ppid=", "etime=", "args="].flatMap((column) => ["-o", column]);
  const user = String(process.getuid?.());
  const listing = yield* Program.output("ps", ["-ww", "-U", user, ...columns]);
  return parse(listing.stdout);
});

export const runningXcodes = Effect.gen(function* () {
  const candidates = (yield* ownProcesses).flatMap(({ pid, ageSeconds, command }) => {
    const server = serverCommand.exec(command);
    const path = (server ?? xcodeCommand.exec(command))?.[1];
    if (path === undefined) return [];
    return { pid, ageSeconds, path, isServer: server !== null } satisfies RunningXcode;
  });
  // "/usr/bin/lldb /Applications/Xcode.app/…" matches as well, but is no path on disk.
  return yield* Effect.filter(candidates, ({ path }) =>
    Effect.map(realPath(path), (real) => real !== undefined),
  );
});
