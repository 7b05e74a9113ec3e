/** How a stdio server's process ended, or why we ended it. */
import * as Data from "effect/Data";
import * as Match from "effect/Match";

export type Reason =
  | { readonly _tag: "Exited"; readonly code: number }
  | { readonly _tag: "Signaled"; readonly signal: string }
  | { readonly _tag: "HandshakeRefused"; readonly code: number | undefined }
  | { readonly _tag: "HandshakeTimedOut"; readonly minutes: number }
  | { readonly _tag: "HandshakeUnreadable" | "NoCommonRevision" | "PipeClosed" }
  | { readonly _tag: "Stopped" | "Reconnected" }
  /** What it served has gone. */
  | { readonly _tag: "Obsolete"; readonly because: string };

export class ChildEnded extends Data.TaggedError("ChildEnded")<{
  readonly reason: Reason;
  /** What names the cause on its stderr, or its own account of the failure. */
  readonly lastWords?: string | undefined;
}> {}

/** Completes "The server …". */
export const describeEnd = Match.typeTags<Reason, string>()({
  Exited: ({ code }) => `exited with status ${code}`,
  Signaled: ({ signal }) => `was killed by ${signal}`,
  PipeClosed: () => "closed its end of the connection",
  HandshakeRefused: ({ code }) => `refused the handshake with error ${code}`,
  HandshakeTimedOut: ({ minutes }) => `did not answer the handshake in ${minutes} minutes`,
  HandshakeUnreadable: () => "gave no readable answer to the handshake",
  NoCommonRevision: () => "speaks none of the protocol revisions that the bridge does",
  Stopped: () => "was stopped",
  Reconnected: () => "was reconnected by the user",
  Obsolete: ({ because }) => `was stopped because ${because}`,
});
