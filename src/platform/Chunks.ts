/**
 * The program's own files. A small entry script loads `chunks/HASH/main.mjs` beside it, and each
 * dynamic import loads more from that folder. The hash covers every chunk, so the entry's text
 * stands for the whole build, and replacing the entry switches builds in one step.
 */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import * as PrivateFile from "./PrivateFile.ts";

declare global {
  /** Set by the entry script. */
  var entryUrl: string | undefined;
}

export const entry = () => fileURLToPath(globalThis.entryUrl ?? import.meta.url);

/** Every module has the URL of the chunk that it is in. */
const ownFolder = dirname(fileURLToPath(import.meta.url));

const readChunks = Effect.gen(function* () {
  const fs = yield* FileSystem;
  const names = (yield* fs.readDirectory(ownFolder)).filter((name) => name.endsWith(".mjs"));
  return yield* Effect.forEach(names, (name) =>
    Effect.map(fs.readFile(join(ownFolder, name)), (bytes) => ({ name, bytes })),
  );
});

const buildsBeside = (script: string) => join(dirname(script), "chunks");

/** Gives a copy of the entry at `script` the chunks that it needs. */
export const copyBeside = Effect.fnUntraced(function* (script: string) {
  const folder = join(buildsBeside(script), basename(ownFolder));
  for (const { name, bytes } of yield* readChunks) {
    yield* PrivateFile.write(join(folder, name), bytes);
  }
});

/** Removes every build but the one that `script` loads. With no script, none is left. */
export const pruneBeside = Effect.fnUntraced(
  function* (script: string) {
    const fs = yield* FileSystem;
    const builds = buildsBeside(script);
    if (!(yield* fs.exists(script))) return yield* fs.remove(builds, { recursive: true });

    const text = yield* fs.readFileString(script);
    for (const name of yield* fs.readDirectory(builds)) {
      if (!text.includes(`/${name}/`)) yield* fs.remove(join(builds, name), { recursive: true });
    }
  },
  (pruning) => Effect.ignore(pruning),
);

/**
 * A rebuild removes the folder of chunks, from which a running service may still have to import.
 * This reads them now, and gives an Effect that writes them back if they are gone.
 */
export const hold = Effect.gen(function* () {
  const fs = yield* FileSystem;
  const chunks = yield* readChunks;
  return Effect.gen(function* () {
    if (yield* fs.exists(ownFolder)) return;
    // Not recursively, which would bring back a checkout that was deleted.
    yield* fs.makeDirectory(ownFolder);
    for (const { name, bytes } of chunks) yield* fs.writeFile(join(ownFolder, name), bytes);
  });
});
