import * as Effect from "effect/Effect";
import { realpath } from "node:fs/promises";

/**
 * With links resolved, and undefined for a path that does not exist.
 * The system resolves it in one step, where `FileSystem` takes one for each folder.
 */
export const realPath = (path: string) =>
  Effect.orElseSucceed(
    Effect.tryPromise(() => realpath(path)),
    () => undefined,
  );
