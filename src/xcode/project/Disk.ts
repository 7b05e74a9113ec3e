/** Every read of a user's folders. What is missing gives undefined, and what cannot be read fails: that is not the same. */
import * as Effect from "effect/Effect";
import * as Schedule from "effect/Schedule";
import fs from "node:fs/promises";
import * as GuardedRead from "../../platform/GuardedRead.ts";
import * as SystemError from "../../platform/SystemError.ts";
import { WorkspaceError } from "../WorkspaceError.ts";

const isMissing = (error: unknown) =>
  /^E(NOENT|NOTDIR)$/.test(SystemError.unwrap(error)?.code ?? "");

const read = <A>(path: string, operation: () => Promise<A>) =>
  GuardedRead.read(path, operation).pipe(
    Effect.catchIf(isMissing, () => Effect.undefined),
    Effect.mapError(
      (error) =>
        new WorkspaceError(
          error._tag === "Blocked"
            ? { _tag: "Blocked", error }
            : { _tag: "Unreadable", path, error },
        ),
    ),
  );

export const briefRetries = Schedule.spaced("200 millis").pipe(Schedule.upTo({ times: 2 }));

export const entries = (folder: string) =>
  read(folder, () => fs.readdir(folder, { withFileTypes: true }));

export const stat = (path: string) => read(path, () => fs.stat(path));

export const realPath = (path: string) => read(path, () => fs.realpath(path));

/** Undefined too for anything but a regular file of at most `maxBytes`, since reading a pipe would never end. */
export const text = Effect.fnUntraced(function* (file: string, maxBytes = 1024 * 1024) {
  const info = yield* stat(file);
  if (!info?.isFile() || info.size > maxBytes) return undefined;
  return yield* read(file, async () => new TextDecoder().decode(await fs.readFile(file)));
});

export const isInside = (path: string, folder: string): boolean =>
  `${path}/`.startsWith(folder.endsWith("/") ? folder : `${folder}/`);
