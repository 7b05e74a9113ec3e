/** What clients are told that the server can do: its own claims, less what cannot be shared. */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import type { RequestError } from "../contract/CallError.ts";
import { Upstream } from "../contract/Upstream.ts";
import { memoizeLast } from "../platform/Memo.ts";
import * as Product from "../platform/Product.ts";
import * as Json from "../protocol/Json.ts";
import * as Mcp from "../protocol/Mcp.ts";
import { methodNotFound } from "../protocol/ProtocolError.ts";

export interface Advertised {
  readonly capabilities: Json.Json;
  readonly serverInfo: Json.Json;
  readonly instructions: Json.Json | undefined;
  readonly supports: (method: string) => boolean;
}

export interface ServerCapabilities {
  readonly current: () => Advertised;
  /** The same, after a wait on a cold start. */
  readonly awaited: Effect.Effect<Advertised, RequestError>;
  /** Fails for a method outside the server's capabilities. */
  readonly require: (method: string) => Effect.Effect<void, RequestError>;
  /** The lists that the server is known to have. */
  readonly lists: () => ReadonlyArray<Mcp.List>;
}

export const ServerCapabilities = Context.Service<ServerCapabilities>(
  "xcode-mcp-bridge/ServerCapabilities",
);

/** For a client that arrives before the server has answered. Tools are announced when they come. */
const provisionalHandshake = Json.encode({ capabilities: { tools: {} } });

const advertise = (handshake = provisionalHandshake): Advertised => {
  const fields = Json.members(handshake);
  const capabilities = new Map(Json.members(fields.get("capabilities")));
  // Tasks would show every client's work to every other, and extensions may hold state too.
  capabilities.delete("tasks");
  capabilities.delete("extensions");
  // Any list can change when the child is replaced.
  for (const list of Mcp.lists.filter((list) => capabilities.has(list))) {
    capabilities.set(list, Json.patch(capabilities.get(list), { listChanged: Json.encode(true) }));
  }

  const canSubscribe = Json.isTrue(Json.at(capabilities.get("resources"), "subscribe"));
  const predatesCompletions = Json.string(fields.get("protocolVersion")) === "2024-11-05";

  const supports = (method: string) => {
    if (method === "resources/subscribe" || method === "resources/unsubscribe") return canSubscribe;
    const needed = Mcp.capabilityFor(method);
    if (needed === undefined || (needed === "completions" && predatesCompletions)) return true;
    return capabilities.has(needed);
  };

  return {
    capabilities: Json.fromMembers(capabilities),
    serverInfo: fields.get("serverInfo") ?? Json.encode(Product.implementation),
    instructions: fields.get("instructions"),
    supports,
  };
};

const make = Effect.map(Upstream, (upstream): ServerCapabilities => {
  const advertised = memoizeLast(advertise);
  const current = () => advertised(upstream.handshake());
  const check = (method: string) =>
    current().supports(method) ? Effect.void : Effect.fail(methodNotFound(method));

  return {
    current,
    awaited: Effect.map(upstream.awaitHandshake, current),
    require: (method) =>
      upstream.handshake() !== undefined || method.startsWith("tools/")
        ? check(method)
        : Effect.flatMap(upstream.ready, () => check(method)),
    lists: () => Mcp.lists.filter((list) => Mcp.offers(upstream.handshake(), list)),
  };
});

export const layer = Layer.effect(ServerCapabilities, make);
