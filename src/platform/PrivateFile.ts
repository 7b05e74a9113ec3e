/** Files that only the user can read, and that a crash never leaves half written. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import * as Option from "effect/Option";
import { randomUUID } from "node:crypto";
import { dirname, join } from "node:path";

export const makeFolder = Effect.fnUntraced(function* (path: string) {
  const fs = yield* FileSystem;
  yield* fs.makeDirectory(path, { recursive: true, mode: 0o700 });
});

export const write = Effect.fnUntraced(function* (
  path: string,
  content: string | Uint8Array | Iterable<Uint8Array>,
  mode = 0o600,
) {
  const fs = yield* FileSystem;
  const temporary = `${path}.${randomUUID()}.tmp`;
  yield* makeFolder(dirname(path));
  const isWhole = typeof content === "string" || content instanceof Uint8Array;
  yield* Effect.gen(function* () {
    for (const chunk of isWhole ? [Buffer.from(content)] : content) {
      yield* fs.writeFile(temporary, chunk, { mode: 0o600, flag: "a" });
    }
  }).pipe(
    Effect.andThen(mode === 0o600 ? Effect.void : fs.chmod(temporary, mode)),
    Effect.andThen(fs.rename(temporary, path)),
    Effect.onError(() => Effect.ignore(fs.remove(temporary))),
  );
}, Effect.uninterruptible);

/** Bounds a folder by removing the files that were changed longest ago, but none of those in use. */
export const keepNewest = Effect.fnUntraced(function* (
  folder: string,
  count: number,
  inUse: ReadonlySet<string> = new Set(),
) {
  const fs = yield* FileSystem;
  const paths = (yield* fs.readDirectory(folder)).map((name) => join(folder, name));
  if (paths.length <= count) return;

  const dated = yield* Effect.forEach(paths, (path) =>
    fs.stat(path).pipe(
      Effect.map((info) => Number(Option.getOrElse(info.mtime, () => 0))),
      Effect.orElseSucceed(() => 0),
      Effect.map((changedAt) => ({
        path,
        changedAt: inUse.has(path) ? Number.MAX_VALUE : changedAt,
      })),
    ),
  );
  const surplus = dated.sort((a, b) => b.changedAt - a.changedAt).slice(count);
  yield* Effect.forEach(surplus, ({ path }) => fs.remove(path, { force: true }), { discard: true });
});
