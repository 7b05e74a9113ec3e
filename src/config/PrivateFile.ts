/** Files that only the user can read, and that a crash never leaves half written. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import { randomUUID } from "node:crypto";
import { dirname } from "node:path";

export const makeFolder = Effect.fnUntraced(function* (path: string) {
  const fs = yield* FileSystem;
  yield* fs.makeDirectory(path, { recursive: true, mode: 0o700 });
});

export const write = Effect.fnUntraced(function* (
  path: string,
  content: string | Uint8Array,
  mode = 0o600,
) {
  const fs = yield* FileSystem;
  const draft = `${path}.${randomUUID()}.tmp`;
  yield* makeFolder(dirname(path));
  yield* fs.writeFile(draft, Buffer.from(content), { mode: 0o600 }).pipe(
    Effect.andThen(mode === 0o600 ? Effect.void : fs.chmod(draft, mode)),
    Effect.andThen(fs.rename(draft, path)),
    Effect.onError(() => Effect.ignore(fs.remove(draft))),
  );
}, Effect.uninterruptible);
