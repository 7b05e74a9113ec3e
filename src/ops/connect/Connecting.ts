/** Adds the service to one client. */
import * as Effect from "effect/Effect";
import * as Predicate from "effect/Predicate";
import { omit } from "effect/Struct";
import { createHash } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import {
  type Client,
  type Entry,
  entryFor,
  type Layout,
  urlKeys,
} from "../../config/clients/ClientTable.ts";
import { CommandError, explainFileErrors } from "../../platform/CommandError.ts";
import * as ClientFile from "./ClientFile.ts";
import * as Connections from "./Connections.ts";
import * as Entries from "./Entries.ts";
import * as Locations from "./Locations.ts";
import * as Ownership from "./Ownership.ts";
import { type Target, withCore } from "./Target.ts";
import type { Path } from "./TextEdits.ts";
import * as WikiKeys from "./WikiKeys.ts";

const programKeys = [
  "command",
  "args",
  "env",
  "environment",
  "env_vars",
  "envFile",
  "cwd",
  "source",
];

const digest = (authorization: string): string =>
  createHash("sha256").update(authorization).digest("base64url");

const headersFor = (
  existing: Entry,
  target: Target,
  written: Connections.EntryRecord | undefined,
): Entry => {
  const named = (header: string) =>
    Object.keys(existing).find((key) => key.toLowerCase() === header.toLowerCase());
  const key = named("Authorization") ?? "Authorization";
  const value = existing[key];
  const others = omit(existing, [key]);
  const isUsers =
    Predicate.isString(value) &&
    value !== target.authorization &&
    digest(value) !== written?.tokenDigest;

  if (target.authorization === undefined) return isUsers ? existing : others;
  const movesWikiKey =
    isUsers && target.server.kind === "wikijs" && named(WikiKeys.header) === undefined;
  return {
    ...others,
    ...(movesWikiKey && { [WikiKeys.header]: value.replace(/^Bearer +/i, "") }),
    Authorization: target.authorization,
  };
};

/** Merges `ours` in. Of two numbers the larger wins, since the only numbers we write are timeouts. */
const overlay = (existing: Entry, ours: Entry): Entry => {
  const choose = (theirs: unknown, value: unknown) => {
    if (Predicate.isNumber(theirs) && Predicate.isNumber(value)) return Math.max(theirs, value);
    return Predicate.isObject(theirs) && Predicate.isObject(value) ? overlay(theirs, value) : value;
  };
  const chosen = Object.entries(ours).map(([key, value]) => [key, choose(existing[key], value)]);
  return { ...existing, ...Object.fromEntries(chosen) };
};

/** An entry that already runs `stdio` goes on doing so, as its environment may hold a key. */
const asProgram = (existing: Entry, { program }: Target): Entry => {
  if (!Array.isArray(existing.command)) return overlay(existing, { ...program });
  const command = [program.command, ...program.args];
  return overlay(existing, program.env ? { command, environment: program.env } : { command });
};

/** Points an entry at the service, and keeps what the user set in it: filters, keys, approvals. */
const merge = (
  layout: Layout,
  found: Entry,
  target: Target,
  written: Connections.EntryRecord | undefined,
): Entry => {
  const kept: Entry = omit(found, Entries.isDirect(found) ? [...programKeys, "type"] : urlKeys);
  if (layout.remote === undefined || "command" in kept) return asProgram(kept, target);

  const { headersPath } = layout.remote;
  const headers = headersFor(Entries.objectAt(kept, headersPath), target, written);
  const entry = overlay(
    omit(Entries.without(kept, headersPath), ["type", "transport"]),
    entryFor(layout, { ...target, headers }),
  );
  // Copilot's entry must list its tools, and ours lists all. A narrower list is the user's filter.
  return "tools" in kept ? { ...entry, tools: kept.tools } : entry;
};

/** A place in the file where we will write an entry, and what it holds now. */
interface Slot extends Entries.Found {
  readonly holds: "nothing" | "direct" | "ours";
  readonly written?: Connections.EntryRecord | undefined;
}

const leadsTo = ({ server, service, entryName }: Target, entry: Ownership.OwnEntry) => {
  const { destination, written, name } = entry;
  if (name === entryName && destination.port === service.port) return true;
  // An entry that we wrote for this server follows the service to a new port.
  if (destination.port !== service.port) return written?.server === server.name;
  return destination.server === undefined ? server.isDefault : destination.server === server.name;
};

/** An entry that runs mcpbridge itself keeps its name, since clients store tool permissions by it. */
const existingSlots = (
  opened: ClientFile.ClientFile,
  fileRecord: Connections.FileRecord | undefined,
  target: Target,
) => {
  const found = Entries.all(opened.client, opened.data);
  const ours = Ownership.ours(found, fileRecord, target.service).filter((each) =>
    leadsTo(target, each),
  );
  const direct = found.filter(
    ({ name, entry }) =>
      target.isXcode &&
      Entries.isDirect(entry) &&
      (name === target.entryName || !Entries.isOff(entry)),
  );
  return [
    ...ours.map((each): Slot => ({ ...each, holds: "ours" })),
    ...direct.map((each): Slot => ({ ...each, holds: "direct" })),
  ];
};

const newSlot = Effect.fnUntraced(function* (opened: ClientFile.ClientFile, name: string) {
  const layout = Entries.layoutOf(opened.client, opened.data);
  const path = [...layout.section, name];
  if (Entries.valueAt(opened.data, path) !== undefined) {
    const message = `${opened.file} already has another server named "${name}", and was left untouched. Rename that one, or give ours a name with --name.`;
    return yield* new CommandError({ message });
  }
  return { path, name, layout, entry: {}, project: undefined, holds: "nothing" } satisfies Slot;
});

const createdFor = ({
  original,
  client,
  data,
}: ClientFile.ClientFile): Connections.FileRecord["created"] => {
  if (original === undefined) return "file";
  return Entries.valueAt(data, client.section) === undefined ? "section" : "nothing";
};

const record = (
  slot: Slot,
  target: Target,
  excerpt: (path: Path) => string,
): Connections.EntryRecord => ({
  path: slot.path,
  origin: target.service.origin,
  port: target.service.port,
  server: target.server.name,
  replaced: slot.holds === "direct" ? excerpt(slot.path) : slot.written?.replaced,
  tokenDigest: target.authorization && digest(target.authorization),
});

const report = (file: string, slot: Slot, isChanged: boolean) => {
  const entry = Entries.describe(slot);
  const done = {
    nothing: `added ${entry} to ${file}`,
    direct: `replaced the direct mcpbridge entry ${entry} in ${file}`,
    ours: isChanged ? `updated ${entry} in ${file}` : `already has ${entry} in ${file}`,
  }[slot.holds];
  return Entries.isOff(slot.entry) ? `${done}, where it is switched off` : done;
};

const write = Effect.fnUntraced(function* (
  opened: ClientFile.ClientFile,
  fileRecord: Connections.FileRecord | undefined,
  slots: ReadonlyArray<Slot>,
  target: Target,
) {
  const planned = slots.map((slot) => {
    const keepsCore = target.tools === undefined && Entries.listsCore(slot.entry);
    const merged = merge(
      slot.layout,
      slot.entry,
      keepsCore ? withCore(target) : target,
      slot.written,
    );
    const entry = target.wikiKey ? WikiKeys.put(slot.layout, merged, target.wikiKey) : merged;
    return { slot, entry, isChanged: !isDeepStrictEqual(entry, slot.entry) };
  });
  const edited = yield* ClientFile.change(
    opened,
    planned.flatMap(({ slot: { path }, entry, isChanged }) =>
      isChanged ? [{ _tag: "Put", path, entry }] : [],
    ),
  );
  const untouched = (fileRecord?.entries ?? []).filter(
    ({ path }) =>
      Entries.valueAt(opened.data, path) &&
      !slots.some((slot) => isDeepStrictEqual(slot.path, path)),
  );

  const excerpt = opened.format.excerpts(opened.text);

  // Record first: if we crash after saving, `disconnect` can still restore the replaced entry.
  yield* Connections.write(opened.file, {
    created: fileRecord?.created ?? createdFor(opened),
    entries: [...untouched, ...slots.map((slot) => record(slot, target, excerpt))],
  });
  const holdsToken =
    target.wikiKey !== undefined ||
    (target.authorization !== undefined && edited.text.includes(target.authorization));
  yield* ClientFile.save(edited, holdsToken).pipe(
    Effect.onError(() => Effect.ignore(Connections.write(opened.file, fileRecord))),
  );
  return planned.map(({ slot, isChanged }) => report(opened.file, slot, isChanged));
}, Effect.uninterruptible);

/** Says what was done, one entry a line. */
export const connect = Effect.fnUntraced(function* (client: Client, target: Target) {
  const { targets, existing } = yield* Locations.find(client);
  const lines: Array<string> = [];
  for (const file of new Set([...targets, ...existing])) {
    const opened = yield* ClientFile.open(client, file);
    const fileRecord = yield* Connections.read(file);
    const slots = existingSlots(opened, fileRecord, target);
    if (targets.includes(file) && slots.every(({ project }) => project !== undefined)) {
      slots.unshift(yield* newSlot(opened, target.entryName));
    }
    if (slots.length > 0) lines.push(...(yield* write(opened, fileRecord, slots, target)));
  }
  return lines;
}, explainFileErrors);
