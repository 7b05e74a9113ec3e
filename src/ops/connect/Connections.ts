/** What `connect` did to each file, so that `disconnect` can undo it. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type Client, clients } from "../../config/clients/ClientTable.ts";
import { CommandError } from "../../platform/CommandError.ts";
import { Home } from "../../platform/Home.ts";
import * as PrivateFile from "../../platform/PrivateFile.ts";
import * as TextFile from "../../platform/TextFile.ts";
import * as ClientFile from "./ClientFile.ts";
import * as Entries from "./Entries.ts";
import * as Locations from "./Locations.ts";
import type { Path } from "./TextEdits.ts";

const maxMegabytes = 16;

const EntryRecord = Schema.Struct({
  path: Schema.Array(Schema.String),
  origin: Schema.String,
  port: Schema.Int,
  server: Schema.String,
  /** The text of the entry that we replaced, which ran mcpbridge itself. */
  replaced: Schema.optional(Schema.String),
  /** Tells a token that we wrote, even an outdated one, from a key that the user added. */
  tokenDigest: Schema.optional(Schema.String),
});
export type EntryRecord = typeof EntryRecord.Type;

const FileRecord = Schema.Struct({
  /** What `connect` had to create, which `disconnect` removes again once it is empty. */
  created: Schema.Literals(["file", "section", "nothing"]),
  entries: Schema.Array(EntryRecord),
});
export type FileRecord = typeof FileRecord.Type;

const Stored = Schema.fromJsonString(
  Schema.Struct({ format: Schema.Literal(1), files: Schema.Record(Schema.String, FileRecord) }),
);

const location = Home.useSync(({ state }) => join(state, "connections.json"));

const readAll = Effect.gen(function* () {
  const file = yield* location;
  const text = yield* TextFile.read(file, maxMegabytes);
  if (text === undefined) return {};
  const message = `${file}, the record of earlier connections, is damaged or from a later release. Upgrade, or delete it; \`disconnect\` then cannot bring back replaced entries.`;
  const { files } = yield* Schema.decodeEffect(Stored)(text).pipe(
    Effect.mapError(() => new CommandError({ message })),
  );
  return files;
});

export const read = (file: string) =>
  Effect.map(readAll, (files): FileRecord | undefined => files[file]);

export const write = Effect.fnUntraced(function* (
  file: string,
  fileRecord: FileRecord | undefined,
) {
  const { [file]: _, ...others } = yield* readAll;
  const files = fileRecord?.entries.length ? { ...others, [file]: fileRecord } : others;
  yield* PrivateFile.write(yield* location, `${JSON.stringify({ format: 1, files }, null, 2)}\n`);
});

export const entryAt = (fileRecord: FileRecord | undefined, path: Path): EntryRecord | undefined =>
  fileRecord?.entries.find((written) => isDeepStrictEqual(written.path, path));

/** The other clients whose files this one reads, and moves its entries into. */
export const destinationsOf = (client: Client) =>
  clients.filter(({ id }) => id === client.migratesTo);

const moveRecords = Effect.fnUntraced(function* (from: Client, to: Client) {
  const { main } = yield* Locations.find(to);
  for (const file of Locations.candidatesOf(from)) {
    const record = yield* read(file);
    if (record === undefined) continue;

    const source = yield* ClientFile.open(from, file);
    const destination = yield* ClientFile.open(to, main);
    const pathThere = ({ path }: EntryRecord) => [...to.section, ...path.slice(-1)];
    const moved = record.entries.filter(
      (entry) =>
        !Entries.valueAt(source.data, entry.path) &&
        Entries.valueAt(destination.data, pathThere(entry)),
    );
    if (moved.length === 0) continue;

    const known = (yield* read(main)) ?? { created: "nothing", entries: [] };
    const arrived = moved
      .map((entry) => ({ ...entry, path: pathThere(entry) }))
      .filter(({ path }) => entryAt(known, path) === undefined);
    yield* write(main, { ...known, entries: [...known.entries, ...arrived] });
    const entries = record.entries.filter((entry) => !moved.includes(entry));
    yield* write(file, { ...record, entries });
  }
}, Effect.uninterruptible);

/**
 * VS Code moves its entries into Copilot's file, and our record of each has to move with it.
 * Errors are ignored here: they are reported when the file's own client is edited.
 */
export const followMigrations = Effect.gen(function* () {
  for (const from of clients) {
    for (const to of destinationsOf(from)) yield* Effect.ignore(moveRecords(from, to));
  }
});
