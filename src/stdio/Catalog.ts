/** What is known of a server's handshake and tools. It outlives children, and the service too. */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as Semaphore from "effect/Semaphore";
import * as Stream from "effect/Stream";
import * as SubscriptionRef from "effect/SubscriptionRef";
import { isDeepStrictEqual } from "node:util";
import { currentPolicy, ServerConfig } from "../config/ServerSpec.ts";
import type { Tools } from "../contract/Upstream.ts";
import { memoizeLast } from "../platform/Memo.ts";
import * as Json from "../protocol/Json.ts";
import type * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Mcp from "../protocol/Mcp.ts";
import * as CatalogStore from "./CatalogStore.ts";
import { capabilitiesFor } from "./ChildRequests.ts";
import { Launcher } from "./Launcher.ts";
import type { Listing } from "./ToolLister.ts";

export interface Contents {
  /** The result of `initialize`. For a server that speaks 2026-07-28, with that of `server/discover` as `discovery`. */
  readonly handshake: Json.Json | undefined;
  readonly tools: Tools;
  /** The error that the latest request for the tools got. */
  readonly failure: JsonRpc.Failure | undefined;
}

export interface Catalog {
  readonly current: () => Contents;
  /** Judges by the known handshake unless it is given a newer one. */
  readonly needsApproval: (handshake?: Json.Json) => boolean;
  readonly discovery: () => Json.Json | undefined;
  readonly until: (isEnough: (contents: Contents) => boolean) => Effect.Effect<void>;
  readonly setHandshake: (handshake: Json.Json) => Effect.Effect<void>;
  /** Tells whether clients would now get another list. */
  readonly setTools: (listing: Listing) => Effect.Effect<boolean>;
}

export const Catalog = Context.Service<Catalog>("xcode-mcp-bridge/Catalog");

const byName = (definitions: ReadonlyArray<Json.Json>): Tools =>
  new Map(definitions.map((tool) => [Json.string(Json.at(tool, "name")) ?? "", tool]));

const make = Effect.gen(function* () {
  const { source } = yield* ServerConfig;
  const launcher = yield* Launcher;
  const capabilities = capabilitiesFor(yield* currentPolicy);
  const store = yield* CatalogStore.open({ source, capabilities });
  const stored = yield* store.load();
  const lock = yield* Semaphore.make(1);
  const contents = yield* SubscriptionRef.make<Contents>({
    handshake: stored?.handshake,
    tools: byName(stored?.tools ?? []),
    failure: undefined,
  });
  const current = () => SubscriptionRef.getUnsafe(contents);

  const needsApproval = (handshake = current().handshake) => launcher.needsApproval(handshake);
  const discoveryIn = memoizeLast((handshake: Json.Json | undefined) =>
    needsApproval(handshake) ? undefined : Json.at(handshake, "discovery"),
  );

  /** A server may wait long for approval, so each of its versions has a stored list. The latest is served until a handshake names the version. */
  const save = Effect.fnUntraced(function* (stored: CatalogStore.Stored) {
    if (!needsApproval(stored.handshake)) return yield* store.save(stored);
    if (stored.tools.length > 0) yield* store.save(stored, Mcp.serverVersion(stored.handshake));
    // A version that is yet to be approved must not wipe out the list of one that was.
    if (stored.tools.length > 0 || current().handshake === undefined) yield* store.save(stored);
  });

  /** Tells whether anything changed. */
  const change = Effect.fnUntraced(function* (changes: Partial<Contents>) {
    const before = current();
    const after = { ...before, ...changes };
    if (isDeepStrictEqual(after, before)) return false;

    const { handshake, tools } = after;
    if (handshake !== undefined) yield* save({ handshake, tools: [...tools.values()] });
    yield* SubscriptionRef.set(contents, { ...after, tools: new Map(tools) });
    return true;
  }, lock.withPermit);

  const setHandshake = Effect.fnUntraced(function* (handshake: Json.Json) {
    const build = Mcp.serverVersion(handshake);
    const isOtherBuild =
      needsApproval(handshake) && build !== Mcp.serverVersion(current().handshake);
    const ofBuild = isOtherBuild && { tools: byName((yield* store.load(build))?.tools ?? []) };
    yield* change({ handshake, ...ofBuild });
  });

  const setTools = (listing: Listing) => {
    const hasFailed = "error" in listing;
    // Such a server lists nothing until the user approves, but its tools are still there.
    const keepsKnown =
      needsApproval() &&
      Mcp.offers(current().handshake, "tools") &&
      (hasFailed || listing.length === 0);
    if (keepsKnown) return Effect.succeed(false);
    if (!hasFailed) return change({ tools: byName(listing), failure: undefined });
    // Not announced: an error that differs each time would have clients list without end.
    return Effect.as(change({ failure: listing }), false);
  };

  return Catalog.of({
    current,
    needsApproval,
    discovery: () => discoveryIn(current().handshake),
    until: (isEnough) =>
      Effect.suspend(() =>
        isEnough(current())
          ? Effect.void
          : Stream.runForEachWhile(SubscriptionRef.changes(contents), (now) =>
              Effect.succeed(!isEnough(now)),
            ),
      ),
    setHandshake,
    setTools,
  });
});

export const layer = Layer.effect(Catalog, make);
