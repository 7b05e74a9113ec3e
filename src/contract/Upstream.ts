/**
 * The seam: something that answers MCP requests and reports its state and notifications.
 * It speaks the legacy era's shapes unless it has a `discovery`, and knows nothing of sessions or HTTP.
 */
import * as Context from "effect/Context";
import type * as Effect from "effect/Effect";
import type * as Stream from "effect/Stream";
import { memoizeLast } from "../platform/Memo.ts";
import type * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import type { Call } from "./Call.ts";
import type { CallError, RequestError } from "./CallError.ts";
import type { State } from "./State.ts";
import type { ServerStatus, XcodeStatus } from "./Status.ts";

export interface Upstream {
  /** The result of `initialize`, once one is known. */
  readonly handshake: () => Json.Json | undefined;
  /** The tools that are known now. The same map is returned until they change. */
  readonly tools: () => Tools;
  /** Names a tool of the service's own that says why there are no others. The tool filters spare it. */
  readonly statusTool?: () => string | undefined;
  readonly health: () => Health;
  /** On a cold start, waits for `handshake` to be known. For a server that needs approval, only briefly. */
  readonly awaitHandshake: Effect.Effect<void, CallError>;
  /** The same for `tools`, when none is known or a change is on its way. */
  readonly awaitTools: Effect.Effect<void, CallError>;
  /** The result of `server/discover`, from a server that takes modern requests as they are. It may ask the server. */
  readonly discovery?: Effect.Effect<Json.Json | undefined, CallError>;
  /** Waits, for a bounded time, until a request would be sent at once. */
  readonly ready: Effect.Effect<void, CallError>;
  /** Interrupting it cancels the call. A call is sent at most once. */
  readonly request: (call: Call) => Effect.Effect<JsonRpc.Reply, RequestError>;
  /** Has one consumer. */
  readonly events: Stream.Stream<Event>;
  /** The state after checking, within a few seconds, that the server really answers. */
  readonly probe: Effect.Effect<State>;
  /** Starts afresh; for a child, replaces it. */
  readonly reconnect: Effect.Effect<void>;
}

export const Upstream = Context.Service<Upstream>("xcode-mcp-bridge/Upstream");

/** Each tool's definition, by name. */
export type Tools = ReadonlyMap<string, Json.Json>;

/** Rewrites each definition of a list, or leaves it out where `change` gives undefined. The same list gives the same map. */
export const mapTools = (change: (definition: Json.Json, name: string) => Json.Json | undefined) =>
  memoizeLast((tools: Tools): Tools => {
    const changed = new Map<string, Json.Json>();
    for (const [name, original] of tools) {
      const definition = change(original, name);
      if (definition !== undefined) changed.set(name, definition);
    }
    return changed;
  });

export type Event =
  /** A notification that belongs to no one call. */
  | JsonRpc.Notification
  /** A new child is ready, with none of the last one's subscriptions or cursors. */
  | { readonly _tag: "Connected" };

export interface Health {
  readonly state: State;
  readonly stateSince: number;
  readonly child: { readonly pid: number; readonly startedAt: number } | undefined;
  readonly restartCount: number;
  /** The latest few, oldest first. */
  readonly restarts: ReadonlyArray<{ readonly at: number; readonly reason: string }>;
  readonly leftOpen?: ServerStatus["leftOpen"];
  readonly xcodes?: ReadonlyArray<XcodeStatus>;
}
