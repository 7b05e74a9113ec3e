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
  type Transport,
  urlKeys,
} from "../../config/clients/ClientTable.ts";
import { CommandError, explainFileErrors } from "../../platform/CommandError.ts";
import * as Clashes from "./Clashes.ts";
import * as ClientFile from "./ClientFile.ts";
import * as Connections from "./Connections.ts";
import * as Entries from "./Entries.ts";
import * as Locations from "./Locations.ts";
import * as Machine from "./Machine.ts";
import * as Ownership from "./Ownership.ts";
import { type Target, transportFor, withCore } from "./Target.ts";
import type { Path } from "./TextEdits.ts";
import * as WikiKeys from "./WikiKeys.ts";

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

/** Points an entry at the service, and keeps what the user set in it: filters, keys, approvals. */
const merge = (
  { layout, entry: found, holds, written }: Slot,
  target: Target,
  transport: Transport,
) => {
  const before = Entries.transportOf(found);
  const isConverted = before !== undefined && (holds === "direct" || before !== transport);
  const outdated = [...(isConverted ? Entries.keysOf[before] : urlKeys), "type", "transport"];
  const kept: Entry = omit(found, outdated);

  const headersPath = layout.remote?.headersPath ?? ["headers"];
  const headers = headersFor(Entries.objectAt(kept, headersPath), target, written);
  const ours = entryFor(layout, { ...target, headers, transport });
  const merged = overlay(Entries.without(kept, headersPath), ours);
  // Copilot's entry must list its tools, and ours lists all. A narrower list is the user's filter.
  const entry = "tools" in kept ? { ...merged, tools: kept.tools } : merged;

  const isServiceToken = (value: string) =>
    value === target.authorization || digest(value) === written?.tokenDigest;
  const movesKey = isConverted && target.server.kind === "wikijs";
  const key =
    target.wikiKey ?? (movesKey ? WikiKeys.keyIn(layout, found, isServiceToken) : undefined);
  return key ? WikiKeys.put(layout, entry, key) : entry;
};

/** An entry that runs `stdio` goes on doing so, and so does one whose wiki key comes from where we cannot move it. */
const chooseTransport = Effect.fnUntraced(function* (client: Client, slot: Slot, target: Target) {
  const current = slot.holds === "ours" ? Entries.transportOf(slot.entry) : undefined;
  const stays =
    current === "stdio" || (target.server.kind === "wikijs" && WikiKeys.isIndirect(slot.entry));
  const usual =
    (stays && target.transport === undefined && current) || transportFor(client, target);

  const namesakes = (yield* Clashes.projectEntries(client)).filter(
    ({ name }) => name === slot.name,
  );
  const hasCommand = namesakes.some(({ transport }) => transport === "stdio");
  const chosen = target.transport ?? (hasCommand ? "stdio" : usual);
  const clash = namesakes.find(({ transport }) => transport !== undefined && transport !== chosen);
  if (clash === undefined) return client.remote ? chosen : "stdio";
  return yield* new CommandError({
    message: `Nothing was changed, since it would merge our ${chosen} entry with the ${clash.transport} entry "${clash.name}" in ${clash.file}, and then not start there. Remove or rename that one, or give ours another --name.`,
  });
});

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
  const planned = yield* Effect.forEach(slots, (slot) =>
    Effect.map(chooseTransport(opened.client, slot, target), (transport) => {
      const keepsCore = target.tools === undefined && Entries.listsCore(slot.entry);
      const entry = merge(slot, keepsCore ? withCore(target) : target, transport);
      return { slot, entry, isChanged: !isDeepStrictEqual(entry, slot.entry) };
    }),
  );
  if (!target.force && planned.some(({ isChanged }) => isChanged)) {
    yield* Machine.requireClosed(opened.client, opened.file);
  }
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

  const replaced = slots.flatMap(({ holds, path }) => (holds === "direct" ? [path] : []));
  const excerpt = opened.format.excerpts(opened.text, replaced);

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
