/** A client's config file: read, changed in memory with a check that nothing else changed, and saved. */
import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import * as Option from "effect/Option";
import * as Predicate from "effect/Predicate";
import * as Result from "effect/Result";
import { basename, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { Client, Entry } from "../../config/clients/ClientTable.ts";
import { CommandError } from "../../platform/CommandError.ts";
import { Home } from "../../platform/Home.ts";
import * as PrivateFile from "../../platform/PrivateFile.ts";
import * as TextFile from "../../platform/TextFile.ts";
import * as Entries from "./Entries.ts";
import * as JsonFormat from "./JsonFormat.ts";
import { type Change, type Format, type Path, startsWith } from "./TextEdits.ts";
import * as TomlFormat from "./TomlFormat.ts";

/** Claude Code keeps history in its file, which can grow to tens of megabytes. */
const maxMegabytes = 64;

/** Each step copies the text. Left alone, V8 lets the copies of a large file pile up to twenty times its size. */
const freeCopies = (file: string) =>
  FileSystem.use((fs) => fs.stat(file)).pipe(
    Effect.map(({ size }) => {
      if (Number(size) < 1_000_000) return;
      setFlagsFromString("--expose-gc --semi-space-growth-factor=1");
      runInNewContext("gc()");
    }),
    Effect.ignore,
  );

export interface ClientFile {
  readonly client: Client;
  readonly file: string;
  readonly format: Format;
  /** As on disk, or `undefined` when there is no file yet. */
  readonly original: string | undefined;
  readonly byteOrderMark: string;
  readonly text: string;
  /** May lack what is not about servers. */
  readonly data: Entry;
}

/** Leads to a client's entries or into one, or to a project that it lists. The rest of a file can be large. */
const isAboutServers =
  ({ section }: Client) =>
  (path: Path) => {
    const own = path[0] === "projects" ? path.slice(2) : path;
    return startsWith(own, section) || startsWith(section, own);
  };

export const open = Effect.fnUntraced(function* (client: Client, file: string) {
  const broken = (what: string) =>
    new CommandError({ message: `${file}${what}. It was left untouched: fix it and try again.` });

  const format = client.format === "toml" ? TomlFormat.format : JsonFormat.format;
  yield* freeCopies(file);
  const original = yield* TextFile.readExactly(file, maxMegabytes);
  const text = TextFile.withoutByteOrderMark(original ?? "");
  const data = yield* Effect.fromResult(format.parse(text, isAboutServers(client))).pipe(
    Effect.mapError(({ line, reason }) => broken(`, line ${line}: ${reason}`)),
  );
  if (!Predicate.isObject(data)) return yield* broken(" should hold an object");
  const section = Entries.valueAt(data, client.section);
  if (section !== undefined && !Predicate.isObject(section)) {
    return yield* broken(`: "${client.section.join(".")}" should be an object`);
  }

  const byteOrderMark = original?.slice(0, original.length - text.length) ?? "";
  return { client, file, format, original, byteOrderMark, text, data } satisfies ClientFile;
});

/** Undefined for a file that cannot be read or parsed. */
export const dataIn = (client: Client, file: string) =>
  Effect.match(open(client, file), { onSuccess: ({ data }) => data, onFailure: () => undefined });

const tookEffect = (data: Entry, change: Change) => {
  const value = Entries.valueAt(data, change.path);
  if (change._tag === "Put") return isDeepStrictEqual(value, change.entry);
  return change._tag === "Restore"
    ? Entries.isDirect(Entries.flat(Entries.objectAt(data, change.path)))
    : value === undefined;
};

export const change = Effect.fnUntraced(function* (
  before: ClientFile,
  changes: ReadonlyArray<Change>,
): Effect.fn.Return<ClientFile, CommandError, FileSystem> {
  if (changes.length === 0) return before;
  yield* freeCopies(before.file);
  const text = before.format.apply(before.text, changes);
  const data = Result.getOrUndefined(before.format.parse(text, isAboutServers(before.client)));
  const rest = (whole: Entry) =>
    changes.reduce((left, { path }) => Entries.without(left, path), whole);

  const isAsMeant =
    Predicate.isObject(data) &&
    changes.every((each) => tookEffect(data, each)) &&
    isDeepStrictEqual(rest(data), rest(before.data));
  if (isAsMeant) return { ...before, text, data };

  const { file, client } = before;
  return yield* new CommandError({
    message: `${file} lists its servers in a form that cannot be edited safely, and was left untouched. Edit it by hand; \`xcode-mcp-bridge connect ${client.id} --print\` shows the entry.`,
  });
});

const backupsPerClient = 5;

export const backupFolder = Home.useSync(({ state }) => join(state, "backups"));

const backUp = Effect.fnUntraced(function* ({ client, file }: ClientFile, original: string) {
  const folder = join(yield* backupFolder, client.id);
  const time = new Date(yield* Clock.currentTimeMillis).toISOString().replaceAll(":", "");
  yield* PrivateFile.write(join(folder, `${time}-${basename(file)}`), original);
  yield* PrivateFile.keepNewest(folder, backupsPerClient);
});

const refuse = (file: string, why: string) =>
  new CommandError({ message: `${file} was left untouched: ${why}` });

const isLink = (file: string) => FileSystem.use((fs) => Effect.isSuccess(fs.readLink(file)));

/** A running client, Claude Code above all, may have saved the file since it was read. */
const ensureUnchanged = Effect.fnUntraced(function* ({ file, original }: ClientFile) {
  const isSame =
    original === undefined
      ? !(yield* TextFile.pathExists(file))
      : Buffer.from(original).equals(yield* FileSystem.use((fs) => fs.readFile(file)));
  if (isSame) return;
  return yield* refuse(file, "another program changed it just now. Try again.");
});

const create = Effect.fnUntraced(function* (edited: ClientFile) {
  const { file, text } = edited;
  if (yield* isLink(file)) return yield* refuse(file, "it links to nothing. Mend the link.");
  yield* ensureUnchanged(edited);
  yield* PrivateFile.write(file, text);
});

/**
 * Saves after a backup, atomically, through a symlink and with the same mode.
 * A file that holds the token loses all access for group and others.
 */
export const save = Effect.fnUntraced(function* (edited: ClientFile, holdsToken: boolean) {
  const { file, original, byteOrderMark, text } = edited;
  if (original === undefined) return yield* create(edited);

  const fs = yield* FileSystem;
  const target = yield* fs.realPath(file);
  const { mode, uid } = yield* fs.stat(target);
  const newMode = mode & (holdsToken ? 0o700 : 0o777);
  if (byteOrderMark + text === original) {
    return newMode === (mode & 0o777) ? undefined : yield* fs.chmod(target, newMode);
  }

  // Saving by rename ignores the file's owner and mode, so check them here.
  if (Option.exists(uid, (owner) => owner !== process.geteuid?.())) {
    return yield* refuse(file, "it belongs to another user. Run this as that user, without sudo.");
  }
  if ((mode & 0o200) === 0) {
    return yield* refuse(file, "it is read-only. Make it writable, or edit it by hand.");
  }
  yield* freeCopies(file);
  yield* backUp(edited, original);
  yield* freeCopies(file);
  yield* ensureUnchanged(edited);
  yield* freeCopies(file);
  yield* PrivateFile.write(target, byteOrderMark + text, newMode);
});

/** Removes a file that we created and is now empty. If it has become a symlink, it is only saved. */
export const discard = Effect.fnUntraced(function* (edited: ClientFile) {
  yield* save(edited, false);
  if (!(yield* isLink(edited.file))) yield* FileSystem.use((fs) => fs.remove(edited.file));
});
