/**
 * Sessions on disk, one small file each, because the official clients never recover from a 404.
 * A file is named by the hash of its session's id, so the folder gives no id away.
 */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import * as Latch from "effect/Latch";
import * as Option from "effect/Option";
import * as Schema from "effect/Schema";
import * as Semaphore from "effect/Semaphore";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { Home } from "../../platform/Home.ts";
import * as PrivateFile from "../../platform/PrivateFile.ts";
import { ClientCapability } from "../../protocol/ClientCapabilities.ts";
import * as SystemError from "../../platform/SystemError.ts";
import * as Limits from "../../protocol/Limits.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import { ProtocolError } from "../../protocol/ProtocolError.ts";
import type { Client } from "./Client.ts";

const Stored = Schema.Struct({
  format: Schema.Literal(1),
  name: Schema.String,
  revision: Schema.Literals(Mcp.legacyRevisions),
  abilities: Schema.Array(ClientCapability),
  logLevel: Schema.optional(Schema.Literals(Mcp.logLevels)),
  subscriptions: Schema.Array(Schema.String),
  wantsCore: Schema.optional(Schema.Boolean),
});
export type Stored = typeof Stored.Type;

const decode = Schema.decodeUnknownOption(Schema.fromJsonString(Stored));

const encode = (client: Client) => {
  const { name, revision, capabilities: abilities, logLevel, wantsCore } = client;
  if (!Mcp.isLegacyRevision(revision)) return undefined;
  const subscriptions = [...client.subscriptions];
  const stored: Stored = { format: 1, name, revision, abilities, logLevel, subscriptions };
  return JSON.stringify({ ...stored, wantsCore });
};

const savesBetweenPrunings = 1_000;
/** A session with more is written once a second, as writing it for each change would cost the square of its size. */
const subscriptionsWrittenAtOnce = 16;
const missingFile = /^E(NOENT|NOTDIR|ISDIR)$/;

export const open = Effect.fnUntraced(function* (
  serverName: string,
  idsInUse: () => ReadonlyArray<string>,
) {
  const scope = yield* Effect.scope;
  const fs = yield* FileSystem;
  const folder = join((yield* Home).state, "sessions", serverName);
  const pathOf = (id: string) =>
    join(folder, `${createHash("sha256").update(id).digest("hex")}.json`);
  /** Sessions with changes that have not reached the disk. */
  const unsaved = new Map<string, Client>();
  const hasUnsaved = yield* Latch.make();
  // Changes to one session reach the disk in the order made, so a deleted one stays deleted.
  const locks = new WeakMap<Client, Semaphore.Semaphore>();
  let saves = 0;
  let isFailing = false;

  const inOrder = (client: Client) => {
    const lock = locks.get(client) ?? Semaphore.makeUnsafe(1);
    locks.set(client, lock);
    return lock.withPermits(1);
  };

  const prune = Effect.suspend(() =>
    PrivateFile.keepNewest(folder, Limits.storedSessions, new Set(idsInUse().map(pathOf))),
  );

  const markUnsaved = (id: string, client: Client) => {
    unsaved.set(id, client);
    hasUnsaved.openUnsafe();
  };

  const write = (id: string, client: Client) =>
    Effect.gen(function* () {
      const text = unsaved.delete(id) ? encode(client) : undefined;
      if (text === undefined) return;
      yield* PrivateFile.write(pathOf(id), text);
      isFailing = false;
      if (saves++ % savesBetweenPrunings === 0) yield* Effect.forkIn(Effect.ignore(prune), scope);
    }).pipe(
      Effect.catch((error) => {
        markUnsaved(id, client);
        if (isFailing) return Effect.void;
        isFailing = true;
        return Effect.logWarning(
          `Sessions will not outlive a restart until ${folder} can be written: ${SystemError.explain(error)}`,
        );
      }),
      Effect.uninterruptible,
      inOrder(client),
      Effect.provideService(FileSystem, fs),
    );

  const writeUnsaved = Effect.gen(function* () {
    for (const [id, client] of Array.from(unsaved)) {
      yield* write(id, client);
      if (isFailing) return;
    }
    if (unsaved.size === 0) hasUnsaved.closeUnsafe();
  });
  yield* Effect.addFinalizer(() => writeUnsaved);
  yield* writeUnsaved.pipe(
    Effect.delay("1 second"),
    hasUnsaved.whenOpen,
    Effect.forever,
    Effect.forkScoped,
  );

  const save = (id: string, client: Client) =>
    Effect.suspend(() => {
      markUnsaved(id, client);
      return client.subscriptions.size > subscriptionsWrittenAtOnce
        ? Effect.void
        : write(id, client);
    });

  const read = (id: string) =>
    Effect.catch(fs.readFileString(pathOf(id)), (error) =>
      missingFile.test(SystemError.unwrap(error)?.code ?? "")
        ? Effect.undefined
        : new ProtocolError({ _tag: "SessionUnreadable", explanation: SystemError.explain(error) }),
    );

  return {
    save,
    /** Undefined when there is no such session, or its file is damaged. */
    load: (id: string) => Effect.map(read(id), (text) => Option.getOrUndefined(decode(text))),
    isSaved: (id: string) => !unsaved.has(id),
    /** For a session that leaves memory: a last try to write it. */
    release: (id: string, client: Client) =>
      Effect.map(write(id, client), () => void unsaved.delete(id)),
    /** Marks the session as recently used. False when its file has gone. */
    touch: (id: string) => Effect.isSuccess(fs.utimes(pathOf(id), new Date(), new Date())),
    remove: (id: string, client: Client) =>
      Effect.suspend(() => {
        unsaved.delete(id);
        return Effect.ignore(fs.remove(pathOf(id), { force: true }));
      }).pipe(inOrder(client)),
  };
});
