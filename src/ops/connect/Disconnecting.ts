/** Takes the service out of one client, and brings back the direct entries that it replaced. */
import * as Effect from "effect/Effect";
import type { Client } from "../../config/clients/ClientTable.ts";
import { explainFileErrors } from "../../platform/CommandError.ts";
import * as ClientFile from "./ClientFile.ts";
import * as Connections from "./Connections.ts";
import * as Entries from "./Entries.ts";
import * as Locations from "./Locations.ts";
import * as Machine from "./Machine.ts";
import * as Ownership from "./Ownership.ts";
import type { Flags } from "./Target.ts";
import type { Change } from "./TextEdits.ts";

/** A port or a server narrows down which entries are removed. */
export type Filter = Pick<Flags, "port" | "server" | "force">;

const passes = ({ port, server }: Filter, { destination, written, name }: Ownership.OwnEntry) =>
  (port === undefined || port === destination.port) &&
  (server === undefined || server === (destination.server ?? written?.server ?? name));

const undo = ({ path, written }: Ownership.OwnEntry): Change =>
  written?.replaced === undefined
    ? { _tag: "Remove", path }
    : { _tag: "Restore", path, excerpt: written.replaced };

const report = (file: string, entry: Ownership.OwnEntry) =>
  entry.written?.replaced === undefined
    ? `removed ${Entries.describe(entry)} from ${file}`
    : `brought back the direct mcpbridge entry ${Entries.describe(entry)} in ${file}`;

const isBare = (text: string) => /^[\s{}]*$/.test(text);

/** Saves, without the section or the file if we made it and nothing is left in it. */
const tidyAndSave = Effect.fnUntraced(function* (
  edited: ClientFile.ClientFile,
  created: Connections.FileRecord["created"],
) {
  const { client, format, text } = edited;
  const isSpare =
    created !== "nothing" &&
    client.format === "json" &&
    isBare(format.excerpts(text, [client.section])(client.section));
  const tidy = yield* ClientFile.change(
    edited,
    isSpare ? [{ _tag: "Remove", path: client.section }] : [],
  );
  yield* created === "file" && isBare(tidy.text)
    ? ClientFile.discard(tidy)
    : ClientFile.save(tidy, false);
});

const fromFile = Effect.fnUntraced(function* (client: Client, file: string, filter: Filter) {
  const opened = yield* ClientFile.open(client, file);
  const fileRecord = yield* Connections.read(file);
  const ours = Ownership.ours(
    Entries.all(client, opened.data),
    fileRecord,
    yield* Ownership.locate(filter.port),
  );
  const leaving = ours.filter((entry) => passes(filter, entry));
  if (leaving.length === 0) return [];
  if (!filter.force) yield* Machine.requireClosed(client, file);

  const created = fileRecord?.created ?? "nothing";
  yield* tidyAndSave(yield* ClientFile.change(opened, leaving.map(undo)), created);
  const gone = leaving.map(({ written }) => written);
  const entries = fileRecord?.entries.filter((written) => !gone.includes(written)) ?? [];
  yield* Connections.write(file, { created, entries });
  return leaving.map((entry) => report(file, entry));
}, Effect.uninterruptible);

/** Says what was done, one entry a line. */
export const disconnect = Effect.fnUntraced(function* (client: Client, filter: Filter) {
  const lines: Array<string> = [];
  for (const owner of [client, ...Connections.destinationsOf(client)]) {
    const { existing } = yield* Locations.find(owner);
    for (const file of existing) lines.push(...(yield* fromFile(owner, file, filter)));
  }
  return lines;
}, explainFileErrors);
