/** Small records that outlive the service, one private file each. */
import * as Cache from "effect/Cache";
import * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import { FileSystem } from "effect/FileSystem";
import * as Latch from "effect/Latch";
import * as Option from "effect/Option";
import type { PlatformError } from "effect/PlatformError";
import * as Schema from "effect/Schema";
import * as Semaphore from "effect/Semaphore";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import * as PrivateFile from "./PrivateFile.ts";
import * as SystemError from "./SystemError.ts";

export interface StoredRecord<A> {
  readonly get: () => A;
  /** Takes effect at once, and completes when it is on disk or writing has failed. That is then tried again. */
  readonly update: (changes: Partial<A>) => Effect.Effect<void>;
  /** Why the latest change is not on disk yet, if it is not. */
  readonly whyUnsaved: () => string | undefined;
}

const keptInMemory = 1_000;
const keptOnDisk = 20_000;
const writesBetweenPrunings = 1_000;

/** Any other failure, such as running out of descriptors, must not pass for an empty record. */
const isMissing = ({ reason }: PlatformError) => ["NotFound", "BadResource"].includes(reason._tag);

export const inMemory = <A extends object>(
  initial: A,
  save: Effect.Effect<void> = Effect.void,
): StoredRecord<A> => {
  let value = initial;
  const update = Effect.fnUntraced(function* (changes: Partial<A>) {
    const changed = { ...value, ...changes };
    if (isDeepStrictEqual(changed, value)) return;
    value = changed;
    yield* save;
  }, Effect.uninterruptible);
  return { get: () => value, update, whyUnsaved: () => undefined };
};

/** Gives the function that finds a record by its key. One with no file starts as `empty`, and one with a bad file as `damaged`. */
export const open = Effect.fnUntraced(function* <A extends object>(
  folder: string,
  schema: Schema.Codec<A, unknown>,
  { empty, damaged }: { readonly empty: A; readonly damaged: A },
) {
  const fs = yield* FileSystem;
  const decode = Schema.decodeOption(Schema.fromJsonString(schema));
  const lock = yield* Semaphore.make(1);
  const unsaved = new Map<string, { record: StoredRecord<A>; cause: string }>();
  const hasUnsaved = yield* Latch.make();
  let writes = 0;

  const save = (path: string, record: StoredRecord<A>) =>
    Effect.gen(function* () {
      yield* PrivateFile.write(path, JSON.stringify(record.get()));
      unsaved.delete(path);
      if (++writes % writesBetweenPrunings !== 1) return;
      yield* Effect.ignore(PrivateFile.keepNewest(folder, keptOnDisk));
    }).pipe(
      Effect.catch((error) => {
        const cause = `Cannot write in ${folder}: ${SystemError.explain(error)}`;
        const isNews = unsaved.size === 0;
        if (unsaved.size < keptOnDisk) unsaved.set(path, { record, cause });
        hasUnsaved.openUnsafe();
        return isNews ? Effect.logWarning(cause) : Effect.void;
      }),
      lock.withPermit,
      Effect.provideService(FileSystem, fs),
    );

  const saveUnsaved = Effect.gen(function* () {
    for (const [path, { record }] of unsaved) {
      yield* save(path, record);
      if (unsaved.has(path)) return;
    }
    hasUnsaved.closeUnsafe();
  });
  yield* Effect.addFinalizer(() => saveUnsaved);
  yield* saveUnsaved.pipe(
    Effect.delay("1 second"),
    hasUnsaved.whenOpen,
    Effect.forever,
    Effect.forkScoped,
  );

  const load = Effect.fnUntraced(function* (key: string) {
    const path = join(folder, `${createHash("sha256").update(key).digest("hex")}.json`);
    const stored = yield* fs.readFileString(path).pipe(
      Effect.map((text) => Option.getOrElse(decode(text), () => damaged)),
      Effect.catchIf(isMissing, () => Effect.succeed(empty)),
    );
    const saveIt = Effect.suspend(() => save(path, record));
    const record: StoredRecord<A> = unsaved.get(path)?.record ?? {
      ...inMemory(stored, saveIt),
      whyUnsaved: () => unsaved.get(path)?.cause,
    };
    return record;
  });

  const records = yield* Cache.makeWith(load, {
    capacity: keptInMemory,
    timeToLive: (exit) => (Exit.isSuccess(exit) ? Duration.infinity : Duration.zero),
  });
  return (key: string): Effect.Effect<StoredRecord<A>, Error> => Cache.get(records, key);
});
