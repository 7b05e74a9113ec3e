import * as Effect from "effect/Effect";
import fs from "node:fs/promises";
import * as GuardedRead from "./GuardedRead.ts";

/**
 * With links resolved, and undefined for a path that does not exist or cannot be read in time.
 * The system resolves it in one step, where `FileSystem` takes one for each folder.
 */
export const realPath = (path: string, { waitMillis }: { readonly waitMillis?: number } = {}) =>
  Effect.orElseSucceed(
    GuardedRead.read(path, () => fs.realpath(path), waitMillis),
    () => undefined,
  );
