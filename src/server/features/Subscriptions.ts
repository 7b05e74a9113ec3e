/** Resource subscriptions, counted: the server is subscribed for the first holder and released after the last. */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Layer from "effect/Layer";
import * as Semaphore from "effect/Semaphore";
import { Upstream } from "../../contract/Upstream.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Limits from "../../protocol/Limits.ts";
import { ProtocolError } from "../../protocol/ProtocolError.ts";

export interface Holder {
  readonly subscriptions: Set<string>;
  readonly announce: (method: string, params: Json.Members) => void;
}

export interface Subscriptions {
  readonly subscribe: (holder: Holder, uri: string) => Effect.Effect<JsonRpc.Reply, ProtocolError>;
  readonly unsubscribe: (holder: Holder, uri: string) => Effect.Effect<void>;
  /** For a session that comes back. The server need not be up. */
  readonly restore: (holder: Holder, uris: ReadonlyArray<string>) => Effect.Effect<void>;
  readonly release: (holder: Holder) => Effect.Effect<void>;
  /** Subscribes a new child to all that is held. */
  readonly renew: Effect.Effect<void>;
  readonly holdersOf: (uri: string) => ReadonlySet<Holder>;
}

export const Subscriptions = Context.Service<Subscriptions>("xcode-mcp-bridge/Subscriptions");

interface Entry {
  readonly holders: Set<Holder>;
  readonly lock: Semaphore.Semaphore;
  isSubscribed: boolean;
}

const noAnswer = JsonRpc.failure(
  JsonRpc.Code.internal,
  "The server did not answer in time. Try again.",
);

const sizeOf = (uri: string) => Math.max(uri.length, Limits.subscriptionOverhead);

/** The URI itself, and each resource that it lies under. */
const selfAndParents = (uri: string) => [
  uri,
  ...Array.from(uri.slice(0, Limits.uriLength).matchAll(/[/?#]/g)).flatMap(({ index }) => [
    uri.slice(0, index),
    uri.slice(0, index + 1),
  ]),
];

const make = Effect.gen(function* () {
  const upstream = yield* Upstream;
  const scope = yield* Effect.scope;
  const entries = new Map<string, Entry>();
  let heldBytes = 0;

  const tellServer = (method: string, uri: string) =>
    upstream.request({ method, params: JsonRpc.params({ uri: Json.encode(uri) }) }).pipe(
      Effect.catch(({ reply }) => Effect.succeed(reply)),
      Effect.timeoutOrElse({ duration: "50 seconds", orElse: () => Effect.succeed(noAnswer) }),
    );

  /** Brings the server into line with the holders, one change at a time for each URI. */
  const reconcile = (uri: string, entry: Entry) =>
    Effect.gen(function* () {
      const isWanted = entry.holders.size > 0;
      let reply = JsonRpc.emptyResult;
      if (isWanted !== entry.isSubscribed) {
        reply = yield* tellServer(isWanted ? "resources/subscribe" : "resources/unsubscribe", uri);
        entry.isSubscribed = isWanted && reply._tag === "Result";
      }
      const isUnused = entry.holders.size === 0 && !entry.isSubscribed;
      if (isUnused && entries.get(uri) === entry) entries.delete(uri);
      return reply;
    }).pipe(entry.lock.withPermit);

  const hold = (holder: Holder, uri: string) => {
    const entry = entries.get(uri) ?? {
      holders: new Set(),
      lock: Semaphore.makeUnsafe(1),
      isSubscribed: false,
    };
    entries.set(uri, entry);
    if (!entry.holders.has(holder)) heldBytes += sizeOf(uri);
    entry.holders.add(holder);
    holder.subscriptions.add(uri);
    return entry;
  };

  const unsubscribe = Effect.fnUntraced(function* (holder: Holder, uri: string) {
    holder.subscriptions.delete(uri);
    const entry = entries.get(uri);
    if (entry?.holders.delete(holder)) {
      heldBytes -= sizeOf(uri);
      yield* Effect.forkIn(reconcile(uri, entry), scope, { startImmediately: true });
    }
  });

  const subscribe = Effect.fnUntraced(function* (holder: Holder, uri: string) {
    const isNew = !holder.subscriptions.has(uri);
    const isFull = isNew && holder.subscriptions.size >= Limits.subscriptionsPerClient;
    if (isFull || uri.length > Limits.uriLength) {
      return yield* new ProtocolError({ _tag: "TooManyUris" });
    }
    if (isNew && heldBytes + sizeOf(uri) > Limits.subscriptionBytes) {
      return yield* new ProtocolError({ _tag: "SubscriptionsFull" });
    }
    // Forked so that it finishes even if the client stops waiting, or our count would differ from the server's.
    const change = yield* reconcile(uri, hold(holder, uri)).pipe(
      Effect.tap((reply) => (reply._tag === "Error" ? unsubscribe(holder, uri) : Effect.void)),
      Effect.forkIn(scope, { startImmediately: true }),
    );
    return yield* Fiber.join(change);
  });

  const reconcileLater = (pending: ReadonlyArray<readonly [string, Entry]>) =>
    Effect.forEach(pending, ([uri, entry]) => reconcile(uri, entry), {
      concurrency: 8,
      discard: true,
    }).pipe(Effect.forkIn(scope), Effect.asVoid);

  return Subscriptions.of({
    subscribe,
    unsubscribe,
    restore: (holder, uris) =>
      Effect.suspend(() => reconcileLater(uris.map((uri) => [uri, hold(holder, uri)]))),
    release: (holder) =>
      Effect.forEach(holder.subscriptions, (uri) => unsubscribe(holder, uri), { discard: true }),
    renew: Effect.suspend(() => {
      for (const entry of entries.values()) entry.isSubscribed = false;
      return reconcileLater([...entries]);
    }),
    holdersOf: (uri) =>
      new Set(selfAndParents(uri).flatMap((held) => [...(entries.get(held)?.holders ?? [])])),
  });
});

export const layer = Layer.effect(Subscriptions, make);
