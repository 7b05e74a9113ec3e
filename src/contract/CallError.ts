/** Why a call ended without the server's reply, and the words for each reason. */
import * as Data from "effect/Data";
import * as Match from "effect/Match";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Limits from "../protocol/Limits.ts";
import type { ProtocolError } from "../protocol/ProtocolError.ts";
import * as State from "./State.ts";

export type EndReason =
  | { readonly _tag: "Exited"; readonly code: number }
  | { readonly _tag: "Signaled"; readonly signal: string }
  | { readonly _tag: "HandshakeRefused"; readonly code: number | undefined }
  | { readonly _tag: "HandshakeTimedOut"; readonly minutes: number }
  | { readonly _tag: "HandshakeUnreadable" | "NoCommonRevision" | "PipeClosed" }
  | { readonly _tag: "Stopped" | "Reconnected" }
  /** What it served has gone. */
  | { readonly _tag: "Obsolete"; readonly because: string };

/** How a stdio server's process ended, or why we ended it. */
export class ChildEnded extends Data.TaggedError("ChildEnded")<{
  readonly reason: EndReason;
  /** What names the cause on its stderr, or its own account of the failure. */
  readonly lastWords?: string | undefined;
}> {}

/** Completes "The server …". */
export const describeEnd = Match.typeTags<EndReason, string>()({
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

/** What is wrong with a line that a server wrote. */
export type Unreadable =
  | { readonly _tag: "Oversized" | "TooDeep" | "NotJson" }
  | { readonly _tag: "NoId"; readonly error: Json.Json | undefined }
  | { readonly _tag: "NotJsonRpc"; readonly rule: string; readonly error: Json.Json | undefined };

export type Reason =
  | { readonly _tag: "Unavailable"; readonly state: State.State }
  | { readonly _tag: "Backlog" | "TooManyCalls" | "CancelledByClient" | "SessionClosed" }
  | { readonly _tag: "ChildReplaced" | "AgentEnded" }
  | { readonly _tag: "ListFailed"; readonly reply: JsonRpc.Failure }
  | { readonly _tag: "ServerEnded"; readonly end: EndReason }
  | { readonly _tag: "UnreadableReply"; readonly fault: Unreadable }
  | { readonly _tag: "TimedOut"; readonly seconds: number; readonly state?: State.State }
  | {
      readonly _tag: "WaitedTooLong";
      readonly seconds: number;
      readonly behind?: string;
      readonly state?: State.State;
    }
  | { readonly _tag: "CancelledByUser"; readonly wasSent: boolean }
  | { readonly _tag: "Stopping"; readonly wasSent?: boolean };

/** Completes "The reply …" or "The request …". */
export const describeUnreadable = Match.typeTags<Unreadable, string>()({
  Oversized: () => `is larger than the limit of ${Limits.upstreamMessageBytes / Limits.MiB} MiB`,
  TooDeep: () => `nests deeper than the limit of ${Limits.nesting} levels`,
  NotJson: () => "is not valid JSON",
  NoId: () => "is an error that names no request",
  NotJsonRpc: ({ rule }) => `is not JSON-RPC (${rule})`,
});

const adviceOn = (fault: Unreadable) => {
  if (fault._tag === "Oversized") return "The call itself ran; ask for less output.";
  const error = "error" in fault ? fault.error : undefined;
  const quote = error === undefined ? "" : `Its error was ${Json.excerpt(error, 1_000)}. `;
  return `${quote}The call may have taken effect. Report this to the server's author.`;
};

const mayRepeat = ({ wasSent }: { readonly wasSent?: boolean }) => {
  if (wasSent === undefined) return "Try again.";
  return wasSent
    ? "It may still have taken effect, so check before you repeat it."
    : "It was never sent, so it is safe to repeat.";
};

// prettier-ignore
const describe = Match.typeTags<Reason, string>()({
  Unavailable: ({ state }) => `The call was not sent. ${State.describe(state)}`,
  Backlog: () => "The server is not keeping up with its input, so this call was not sent. Try again later; if it lasts, run `xcode-mcp-bridge reconnect`.",
  TooManyCalls: () => `The bridge already has ${Limits.callsInFlight} calls in flight, or ${Limits.inFlightBytes / Limits.MiB} MiB of their arguments, so this one was not sent. Try again when some have ended.`,
  ListFailed: ({ reply }) => JsonRpc.errorMessage(reply.error),
  ServerEnded: ({ end }) => `The server ${describeEnd(end)} before it answered. The call was not sent again: it may have taken effect, so check before you repeat it.`,
  UnreadableReply: ({ fault }) => `The server's reply ${describeUnreadable(fault)}, so it was dropped. ${adviceOn(fault)}`,
  TimedOut: ({ seconds, state }) => `The call timed out after ${seconds} s (see --call-timeout). ${mayRepeat({ wasSent: true })}${State.asAside(state)}`,
  WaitedTooLong: ({ seconds, behind, state }) => `The call timed out after waiting ${seconds} s for ${behind ?? "the server"} (see --call-timeout). ${mayRepeat({ wasSent: false })}${State.asAside(state)}`,
  CancelledByUser: (reason) => `The user cancelled the call. ${mayRepeat(reason)}`,
  Stopping: (reason) => `The bridge is stopping or reloading this server. ${mayRepeat(reason)}`,
  ChildReplaced: () => "The server was restarted, so the call was not sent. Try again.",
  AgentEnded: () => "The process that made this call has ended, so it was not sent.",
  CancelledByClient: () => "The client cancelled the request.",
  SessionClosed: () => "The session was closed.",
});

export class CallError extends Data.TaggedError("CallError")<{ readonly reason: Reason }> {
  constructor(reason: Reason) {
    super({ reason });
  }

  override get message(): string {
    return describe(this.reason);
  }

  get reply(): JsonRpc.Failure {
    if (this.reason._tag === "ListFailed") return this.reason.reply;
    return JsonRpc.failure(JsonRpc.Code.internal, this.message);
  }
}

export type RequestError = CallError | ProtocolError;

/** Clients show a tool error to their model, which can then pass the next step on to the user. */
export const isToolError = (method: string, { reason }: RequestError): boolean =>
  method === "tools/call" && reason._tag === "Unavailable";
