/** Small records that outlive the service, one private file each. */
import * as Cache from "effect/Cache";
import * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Option from "effect/Option";
import * as Schema from "effect/Schema";
import { isDeepStrictEqual } from "node:util";
import * as KeyedFiles from "./KeyedFiles.ts";

export interface StoredRecord<A> {
  readonly get: () => A;
  /** Takes effect at once, and completes when it is on disk or writing has failed. That is then tried again. */
  readonly update: (changes: Partial<A>) => Effect.Effect<void>;
  /** Why the latest change is not on disk yet, if it is not. */
  readonly whyUnsaved: () => string | undefined;
}

const keptInMemory = 1_000;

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
  const decode = Schema.decodeOption(Schema.fromJsonString(schema));
  const files = yield* KeyedFiles.open<StoredRecord<A>>(folder, {
    maxFiles: 20_000,
    encode: (record) => JSON.stringify(record.get()),
  });

  const load = Effect.fnUntraced(function* (key: string) {
    const text = yield* files.read(key);
    const stored = text === undefined ? empty : Option.getOrElse(decode(text), () => damaged);
    const save = Effect.suspend(() => files.save(key, record));
    const record: StoredRecord<A> = files.unsaved(key) ?? {
      ...inMemory(stored, save),
      whyUnsaved: () => files.whyUnsaved(record),
    };
    return record;
  });

  const records = yield* Cache.makeWith(load, {
    capacity: keptInMemory,
    timeToLive: (exit) => (Exit.isSuccess(exit) ? Duration.infinity : Duration.zero),
  });
  return (key: string): Effect.Effect<StoredRecord<A>, Error> => Cache.get(records, key);
});
