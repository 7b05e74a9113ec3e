/** The shape of `GET /status`. Times are milliseconds since the epoch. Only a `reason` can quote arguments or results. */
import * as Schema from "effect/Schema";
import { stateNames } from "./State.ts";

export const Transport = Schema.Literals(["http", "sse", "stdio"]);
export type Transport = typeof Transport.Type;

const XcodeApp = Schema.Struct({
  path: Schema.String,
  version: Schema.optional(Schema.String),
  /** Xcode's own. Absent for the headless server. */
  pid: Schema.optional(Schema.Number),
});

/** Where in Xcode a call goes, as far as that is known. */
const Route = Schema.Struct({
  /** Absent when the service did not choose it, as for a command after `--`. */
  xcode: Schema.optional(XcodeApp),
  /** Its path. */
  workspace: Schema.optional(Schema.String),
  /** Checked with Xcode in the call's turn. Before that, and for a call that takes no turn, as last known. */
  scheme: Schema.optional(Schema.String),
  destination: Schema.optional(Schema.String),
  /** The simulator or device that its agent last ran, tested or tapped on, or waits for. */
  device: Schema.optional(Schema.String),
});
export type Route = typeof Route.Type;

/** `failed` is an ordinary result that reports a failure, such as a build with errors. */
export const Outcome = Schema.Literals([
  "ok",
  "failed",
  "tool-error",
  "error",
  "cancelled",
  "timed-out",
]);
export type Outcome = typeof Outcome.Type;

export const ClientStatus = Schema.Struct({
  id: Schema.String,
  name: Schema.String,
  transport: Transport,
  revision: Schema.String,
  lastSeenAt: Schema.Number,
  /** A command such as `curl`, and no agent. */
  isOneShot: Schema.optional(Schema.Boolean),
  folder: Schema.optional(Schema.String),
  /** That of its latest call that had a scheme. */
  ...Route.fields,
});
export type ClientStatus = typeof ClientStatus.Type;

const callFields = {
  /** Never used again, even after a restart of the service. */
  id: Schema.Number,
  clientId: Schema.String,
  client: Schema.String,
  isOneShot: Schema.optional(Schema.Boolean),
  /** The client's. */
  folder: Schema.optional(Schema.String),
  ...Route.fields,
  /** The tool's name, or the method of a call that is not to a tool. */
  name: Schema.String,
  startedAt: Schema.Number,
  /** Absent while the call waits, and when it was never sent. */
  sentAt: Schema.optional(Schema.Number),
  /** For a read that Xcode left unanswered until a build had ended: when that was. */
  heldUntil: Schema.optional(Schema.Number),
};

export const ActiveCall = Schema.Struct({
  ...callFields,
  /** The call that this one waits for, in words. */
  behind: Schema.optional(Schema.String),
  /** In its queue. 1 is next. */
  place: Schema.optional(Schema.Number),
  blocker: Schema.optional(
    Schema.Struct({
      id: Schema.Number,
      /** It has ended for its client, but the server may still be working on it. */
      outcome: Schema.optional(Outcome),
    }),
  ),
  progress: Schema.optional(
    Schema.Struct({
      value: Schema.Number,
      total: Schema.optional(Schema.Number),
      message: Schema.optional(Schema.String),
    }),
  ),
});
export type ActiveCall = typeof ActiveCall.Type;

export const FinishedCall = Schema.Struct({
  ...callFields,
  endedAt: Schema.Number,
  outcome: Outcome,
  /** For any outcome but `ok`: the service's own words, or the start of the server's error, first compile error or first failing test. */
  reason: Schema.optional(Schema.String),
});
export type FinishedCall = typeof FinishedCall.Type;

const StateStatus = Schema.Struct({
  name: Schema.Literals(stateNames),
  cause: Schema.String,
  nextStep: Schema.optional(Schema.String),
  since: Schema.Number,
});

const ChildStatus = Schema.Struct({ pid: Schema.Number, startedAt: Schema.Number });

export const XcodeStatus = Schema.Struct({
  ...XcodeApp.fields,
  state: StateStatus,
  child: Schema.optional(ChildStatus),
});
export type XcodeStatus = typeof XcodeStatus.Type;

export const ServerStatus = Schema.Struct({
  name: Schema.String,
  kind: Schema.Literals(["xcode", "stdio", "wikijs"]),
  isDefault: Schema.Boolean,
  /** What the server calls itself. */
  serverName: Schema.optional(Schema.String),
  state: StateStatus,
  child: Schema.optional(ChildStatus),
  /** For a server of kind `xcode`, whose own state and child are those of its healthiest Xcode. */
  xcodes: Schema.optional(Schema.Array(XcodeStatus)),
  /** The windows that the service opened and could not close, whose folders have gone. */
  leftOpen: Schema.optional(Schema.Array(Schema.String)),
  restartCount: Schema.Number,
  restarts: Schema.Array(Schema.Struct({ at: Schema.Number, reason: Schema.String })),
  tools: Schema.Array(Schema.Struct({ name: Schema.String, description: Schema.String })),
  /** The lists of clients and of active calls are cut short; the counts are not. */
  clientCount: Schema.Number,
  clients: Schema.Array(ClientStatus),
  /** It refuses new calls, and will be restarted once the running ones have finished. */
  isDraining: Schema.optional(Schema.Boolean),
  activeCount: Schema.Number,
  /** The active calls that have not been sent yet. */
  waitingCount: Schema.Number,
  active: Schema.Array(ActiveCall),
  /** Cancelled or timed out, but not known to have stopped. */
  unfinished: Schema.optional(Schema.Array(FinishedCall)),
  /** Oldest first. */
  recent: Schema.Array(FinishedCall),
});
export type ServerStatus = typeof ServerStatus.Type;

/** `GET /commands`: shell commands that work as pasted. */
export interface Commands {
  /** Runs this program with this service's state folder. */
  readonly program: string;
  /** Starts this service again, with all its options. */
  readonly start: string;
}

export const Status = Schema.Struct({
  version: Schema.String,
  pid: Schema.Number,
  /** The service's origin, such as `http://127.0.0.1:3811`. */
  url: Schema.String,
  tokenRequired: Schema.Boolean,
  startedAt: Schema.Number,
  now: Schema.Number,
  servers: Schema.Array(ServerStatus),
});
export type Status = typeof Status.Type;
