/** The Xcodes behind one server. Each has an mcpbridge, and so an upstream, of its own. */
import * as Context from "effect/Context";
import type * as Effect from "effect/Effect";
import type { Upstream } from "../../contract/Upstream.ts";

export interface Bridge {
  /** Stays the same through a relaunch of this Xcode, while its child is replaced. */
  readonly upstream: Upstream;
  /** Undefined when the service did not choose it, as for a command after `--`. */
  readonly app: () => App | undefined;
  /** For the service's own work. Unlike `upstream.ready`, this starts no child, and so raises no dialog. */
  readonly untilTakingCalls: Effect.Effect<void>;
}

export interface App {
  /** The `.app` folder. */
  readonly path: string;
  /** Such as "26.3". */
  readonly version: string | undefined;
  /** Undefined for the headless server. */
  readonly pid: number | undefined;
}

/** All of them as one upstream. */
export interface Bridges extends Upstream {
  /** Never empty. A project that is not open yet is opened in the first that answers. */
  readonly all: () => ReadonlyArray<Bridge>;
}

export const Bridges = Context.Service<Bridges>("xcode-mcp-bridge/Bridges");

export const childOf = ({ upstream }: Bridge) => upstream.health().child?.pid;
export const stateOf = ({ upstream }: Bridge) => upstream.health().state;
export const takesCalls = (bridge: Bridge) => stateOf(bridge).calls === "send";
