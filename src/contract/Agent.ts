/** Who is behind a call: its session, its `stdio` adapter, or else the process that holds its connection. */
import type * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import type { Call } from "./Call.ts";

export interface Agent {
  /** Safe to store, and the same after a restart of the service wherever the agent outlives one. */
  readonly key: string;
  /** For people, such as `claude-code (shop-login)`. No two live agents share one. */
  readonly name: string;
  /** A command such as `curl`, which acts for the user and keeps nothing from one call to the next. */
  readonly isOneShot: boolean;
  /** The folder that it was last seen to work in. */
  readonly folder: string | undefined;
  /** Where it works now, most likely first: what the call declares, its roots, or its process's folder. */
  readonly findFolders: (call: Call) => Effect.Effect<ReadonlyArray<string>>;
  /** Learns its process and folder if they are still unknown. No call has to wait for this. */
  readonly locate: (call: Call) => Effect.Effect<void>;
  /** False for as long as its process is unknown. */
  readonly hasProcessEnded: () => boolean;
  /** Its process or its session has ended. */
  readonly isGone: () => boolean;
  /** Holds what belongs to the agent, and closes within a second of its going. */
  readonly scope: Effect.Effect<Scope.Scope>;
}
