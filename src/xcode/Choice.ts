/** Which of the running Xcodes to serve. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import * as Developer from "./Developer.ts";
import type { RunningXcode } from "./Processes.ts";

export interface Preference {
  /** Of the Xcode that we were serving. Its tab identifiers would mean other projects elsewhere. */
  readonly pid: string | undefined;
  readonly path: string | undefined;
}

/** The Xcode that the user pointed to, or else the one launched last. */
export const choose = Effect.fnUntraced(function* (
  xcodes: ReadonlyArray<RunningXcode>,
  preference: Preference,
) {
  const withPid = (wanted: string | undefined) => xcodes.find(({ pid }) => String(pid) === wanted);
  const pinned = withPid(process.env.MCP_XCODE_PID) ?? withPid(preference.pid);
  if (pinned !== undefined || xcodes.length <= 1) return pinned ?? xcodes[0];

  const fs = yield* FileSystem;
  const real = (path: string) => Effect.orElseSucceed(fs.realPath(path), () => path);
  const newestFirst = xcodes.toSorted((a, b) => a.ageSeconds - b.ageSeconds || b.pid - a.pid);
  // An Xcode from before 26.3 is often kept, and selected, beside a newer one.
  const capable = yield* Effect.filter(newestFirst, ({ path }) =>
    Effect.orElseSucceed(fs.exists(Developer.mcpbridgeOf(path)), () => false),
  );

  for (const preferred of [preference.path, yield* Developer.selectedDeveloperDir]) {
    if (preferred === undefined) continue;
    const inside = `${yield* real(preferred)}/`;
    for (const xcode of capable) {
      if (inside.startsWith(`${yield* real(xcode.path)}/`)) return xcode;
    }
  }
  return capable[0] ?? newestFirst[0];
});
