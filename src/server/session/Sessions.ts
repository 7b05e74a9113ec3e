/** The clients that stay between requests. An idle one leaves memory, and is read back when it returns. */
import * as Clock from "effect/Clock";
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Layer from "effect/Layer";
import * as Scope from "effect/Scope";
import * as Semaphore from "effect/Semaphore";
import { randomUUID } from "node:crypto";
import { ServerConfig } from "../../config/ServerSpec.ts";
import * as Json from "../../protocol/Json.ts";
import * as Limits from "../../protocol/Limits.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import { ProtocolError } from "../../protocol/ProtocolError.ts";
import { LogLevels } from "../features/LogLevels.ts";
import { Subscriptions } from "../features/Subscriptions.ts";
import { ServerCapabilities } from "../ServerCapabilities.ts";
import * as Agents from "./Agents.ts";
import { Client, type Profile } from "./Client.ts";
import * as SessionStore from "./SessionStore.ts";

export interface Sessions {
  readonly open: (profile: Profile) => Effect.Effect<{ id: string; client: Client }, ProtocolError>;
  /** A client for one request. Closing the scope cancels whatever it still has running. */
  readonly sessionless: (profile: Profile) => Effect.Effect<Client, never, Scope.Scope>;
  /** Looks in memory only. */
  readonly get: (id: string) => Client | undefined;
  /** Looks in memory, and then on disk. */
  readonly find: (id: string) => Effect.Effect<Client | undefined, ProtocolError>;
  readonly all: () => ReadonlyArray<Client>;
  readonly save: (client: Client) => Effect.Effect<void>;
  /** Ends the session for good, with its calls and streams. */
  readonly end: (client: Client) => Effect.Effect<void>;
  /** Ends every client's calls and streams. Stored sessions stay, to be read back later. */
  readonly closeAll: Effect.Effect<void>;
}

export const Sessions = Context.Service<Sessions>("xcode-mcp-bridge/Sessions");

const idleMinutes = 30;

const make = Effect.gen(function* () {
  const capabilities = yield* ServerCapabilities;
  const subscriptions = yield* Subscriptions;
  const logLevels = yield* LogLevels;
  const clientScopes = yield* Scope.fork(yield* Effect.scope, "parallel");
  const clock = yield* Clock.Clock;
  const revivals = yield* Semaphore.make(1);
  const agents = Agents.make(yield* Effect.scope);
  /** The one that was used longest ago comes first. */
  const byId = new Map<string, Client>();
  const ids = new Map<Client, string>();
  const store = yield* SessionStore.open((yield* ServerConfig).name, () =>
    [...byId].flatMap(([id, client]) => (client.transport === "http" ? id : [])),
  );

  const newClient = (profile: Profile, hasSession: boolean) =>
    new Client(profile, hasSession, Scope.forkUnsafe(clientScopes, "parallel"), agents);

  /** An HTTP+SSE session is its stream, so only the other kind is worth storing. */
  const save = (client: Client) => {
    const id = client.transport === "http" ? ids.get(client) : undefined;
    return id === undefined ? Effect.void : store.save(id, client);
  };

  const free = Effect.fnUntraced(function* (client: Client) {
    const id = ids.get(client) ?? "";
    byId.delete(id);
    ids.delete(client);
    if (!store.isSaved(id)) yield* store.release(id, client);
    yield* client.close;
    if (client.agent) agents.release(client.agent);
    yield* subscriptions.release(client);
    yield* logLevels.release(client);
  });

  const makeRoom = Effect.suspend(() => {
    if (byId.size < Limits.sessions) return Effect.void;
    for (const client of byId.values()) if (client.isIdle) return free(client);
    return Effect.fail(new ProtocolError({ _tag: "TooManySessions" }));
  });

  const open = Effect.fnUntraced(function* (profile: Profile, id: string = randomUUID()) {
    yield* makeRoom;
    const client = newClient(profile, true);
    client.agent = agents.ofSession(client, id);
    client.lastSeenAt = clock.currentTimeMillisUnsafe();
    byId.set(id, client);
    ids.set(client, id);
    return { id, client };
  });

  const revive = Effect.fnUntraced(
    function* (id: string) {
      if (byId.has(id)) return byId.get(id);
      const stored = yield* store.load(id);
      if (stored === undefined) return undefined;

      const { client } = yield* open({ ...stored, transport: "http" }, id);
      client.capabilities = stored.abilities;
      client.logLevel = stored.logLevel;
      yield* subscriptions.restore(client, stored.subscriptions);
      if (stored.logLevel !== undefined) yield* logLevels.restore(client, stored.logLevel);
      // Anything may have changed while the session was away.
      for (const list of capabilities.lists()) {
        client.announce(Mcp.listChanged(list), Json.noMembers);
      }
      // Saving marks the file as recently used.
      yield* save(client);
      return client;
    },
    revivals.withPermits(1),
    Effect.uninterruptible,
  );

  const end = Effect.fnUntraced(function* (client: Client) {
    const id = ids.get(client);
    ids.delete(client);
    // The file goes first: until it has, a request could bring the session back.
    if (id !== undefined && client.transport === "http") yield* store.remove(id, client);
    byId.delete(id ?? "");
    yield* free(client);
  }, Effect.uninterruptible);

  const find = (id: string) => {
    const client = byId.get(id);
    if (client === undefined) return revive(id);
    byId.delete(id);
    byId.set(id, client);
    return Effect.succeed(client);
  };

  /** Counted in rounds of `review`, because `lastSeenAt` is by the wall clock. */
  const idleness = new WeakMap<Client, { readonly lastSeenAt: number; minutes: number }>();

  const review = Effect.fnUntraced(function* (client: Client, id: string) {
    const idle = idleness.get(client);
    if (client.isIdle && idle?.lastSeenAt === client.lastSeenAt) {
      if (++idle.minutes >= idleMinutes && store.isSaved(id)) yield* free(client);
      return;
    }
    idleness.set(client, { lastSeenAt: client.lastSeenAt, minutes: 0 });
    if (client.transport !== "http") return;
    yield* store.touch(id).pipe(
      Effect.flatMap((exists) => (exists ? Effect.void : save(client))),
      Effect.forkChild,
    );
  });
  yield* Effect.suspend(() => Effect.forEach([...ids], (entry) => review(...entry))).pipe(
    Effect.delay("1 minute"),
    Effect.forever,
    Effect.forkScoped,
  );

  return Sessions.of({
    open,
    sessionless: (profile) =>
      Effect.acquireRelease(
        Effect.sync(() => newClient(profile, false)),
        (client) => client.close,
      ),
    get: (id) => byId.get(id),
    find,
    all: () => [...byId.values()],
    save,
    end,
    closeAll: Effect.map(Scope.close(clientScopes, Exit.void), () => {
      for (const client of byId.values()) client.streams.end();
    }),
  });
});

export const layer = Layer.effect(Sessions, make);
