/** A folder with one private file for each key. A file is named by its key's hash, so the folder gives no key away. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import * as Latch from "effect/Latch";
import * as Semaphore from "effect/Semaphore";
import { createHash } from "node:crypto";
import { join } from "node:path";
import * as PrivateFile from "./PrivateFile.ts";
import * as SystemError from "./SystemError.ts";

interface Options<A> {
  readonly maxFiles: number;
  /** Undefined for a value that is not stored. */
  readonly encode: (value: A) => string | undefined;
  /** Their files are never removed to make room. */
  readonly keysInUse?: () => ReadonlyArray<string>;
}

const writesBetweenPrunings = 1_000;
/** Any other failure, such as running out of descriptors, must not pass for a missing file. */
const missingFile = /^E(NOENT|NOTDIR|ISDIR)$/;

/** A write that fails is tried again every second, and when the scope closes. */
export const open = Effect.fnUntraced(function* <A extends object>(
  folder: string,
  { maxFiles, encode, keysInUse = () => [] }: Options<A>,
) {
  const scope = yield* Effect.scope;
  const fs = yield* FileSystem;
  const unsaved = new Map<string, A>();
  const hasUnsaved = yield* Latch.make();
  const failures = new WeakMap<A, string>();
  const locks = new WeakMap<A, Semaphore.Semaphore>();
  let writes = 0;
  let isFailing = false;

  const pathOf = (key: string) =>
    join(folder, `${createHash("sha256").update(key).digest("hex")}.json`);

  /** Changes to one value reach the disk in the order made, so a removed file stays removed. */
  const inOrder = (value: A) => {
    const lock = locks.get(value) ?? Semaphore.makeUnsafe(1);
    locks.set(value, lock);
    return lock.withPermits(1);
  };

  const prune = Effect.suspend(() =>
    PrivateFile.keepNewest(folder, maxFiles, new Set(keysInUse().map(pathOf))),
  );

  const markUnsaved = (key: string, value: A) => {
    if (unsaved.size < maxFiles) unsaved.set(key, value);
    hasUnsaved.openUnsafe();
  };

  const flush = (key: string, value: A) =>
    Effect.gen(function* () {
      const text = unsaved.delete(key) ? encode(value) : undefined;
      if (text === undefined) return;
      yield* PrivateFile.write(pathOf(key), text);
      isFailing = false;
      failures.delete(value);
      if (writes++ % writesBetweenPrunings === 0) yield* Effect.forkIn(Effect.ignore(prune), scope);
    }).pipe(
      Effect.catch((error) => {
        const cause = `Cannot write in ${folder}: ${SystemError.explain(error)}`;
        markUnsaved(key, value);
        failures.set(value, cause);
        if (isFailing) return Effect.void;
        isFailing = true;
        return Effect.logWarning(`${cause} Until then, its changes will not outlive a restart.`);
      }),
      Effect.uninterruptible,
      inOrder(value),
      Effect.provideService(FileSystem, fs),
    );

  const flushAll = Effect.gen(function* () {
    for (const [key, value] of Array.from(unsaved)) {
      yield* flush(key, value);
      if (isFailing) return;
    }
    if (unsaved.size === 0) hasUnsaved.closeUnsafe();
  });
  yield* Effect.addFinalizer(() => flushAll);
  yield* flushAll.pipe(
    Effect.delay("1 second"),
    hasUnsaved.whenOpen,
    Effect.forever,
    Effect.forkScoped,
  );

  return {
    /** Undefined when there is no such file. */
    read: (key: string) =>
      Effect.catchIf(
        fs.readFileString(pathOf(key)),
        (error) => missingFile.test(SystemError.unwrap(error)?.code ?? ""),
        () => Effect.undefined,
      ),
    saveSoon: (key: string, value: A) => Effect.sync(() => markUnsaved(key, value)),
    save: (key: string, value: A) =>
      Effect.suspend(() => {
        markUnsaved(key, value);
        return flush(key, value);
      }),
    unsaved: (key: string) => unsaved.get(key),
    whyUnsaved: (value: A) => failures.get(value),
    /** For a value that leaves memory: a last try to write it. */
    release: (key: string, value: A) =>
      Effect.map(flush(key, value), () => void unsaved.delete(key)),
    /** Marks the file as recently used. False when it has gone. */
    touch: (key: string) => Effect.isSuccess(fs.utimes(pathOf(key), new Date(), new Date())),
    remove: (key: string, value: A) =>
      Effect.suspend(() => {
        unsaved.delete(key);
        return Effect.ignore(fs.remove(pathOf(key), { force: true }));
      }).pipe(inOrder(value)),
  };
});
