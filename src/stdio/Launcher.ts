/** Decides which command a stdio server's next child runs, and when. */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import type { StdioSource } from "../config/ServerSpec.ts";
import type { ChildEnded } from "../contract/CallError.ts";
import type { State } from "../contract/State.ts";
import type * as Json from "../protocol/Json.ts";
import * as Mcp from "../protocol/Mcp.ts";
import type { Command } from "./Child.ts";

export interface Launcher {
  /** The revision to offer in the handshake. */
  readonly revision: Mcp.LegacyRevision;
  /** Waits until there is something to start. */
  readonly nextLaunch: (waiting: Waiting) => Effect.Effect<Launch>;
  /** Whether the server lists no tools until the user approves. Its command may show that before its handshake does. */
  readonly needsApproval: (handshake: Json.Json | undefined) => boolean;
  /** What to tell the user while a child of such a server waits. Undefined until it is known to be waiting. */
  readonly approval: (handshake: Json.Json | undefined) => Approval | undefined;
}

export const Launcher = Context.Service<Launcher>("xcode-mcp-bridge/Launcher");

export interface Waiting {
  readonly report: (state: State) => Effect.Effect<void>;
  /** Completes when a client next wants the server. */
  readonly wanted: Effect.Effect<void>;
}

export interface Launch extends Command {
  /** What to tell the user when the command cannot be started. */
  readonly ifMissing: string;
  /** Completes when the child must be ended because what it served has gone. */
  readonly obsolete: Effect.Effect<ChildEnded["reason"]>;
  /** Completes when there is something new to try, after this launch was refused. */
  readonly superseded: Effect.Effect<void>;
}

export interface Approval {
  readonly pending: State;
  /** Given a sentence on how the last child ended. */
  readonly refused: (lastEnd: string) => State;
}

/** Runs the same command each time. */
export const layerCommand = (
  source: StdioSource,
  approval: Pick<Launcher, "needsApproval" | "approval">,
) =>
  Layer.succeed(Launcher, {
    revision: Mcp.newestLegacyRevision,
    ...approval,
    nextLaunch: () =>
      Effect.succeed({
        ...source,
        secrets: [...Object.values(source.env), ...(source.expanded ?? [])],
        ifMissing: "Check the command, or give its full path; it is tried again every few seconds.",
        obsolete: Effect.never,
        superseded: Effect.never,
      }),
  });
