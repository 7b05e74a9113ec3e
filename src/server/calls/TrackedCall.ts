/** What is known of a call while it runs and once it has ended, and how that appears in the status. */
import * as Cause from "effect/Cause";
import * as Exit from "effect/Exit";
import type * as Fiber from "effect/Fiber";
import {
  type Call,
  type ClientInfo,
  describeCall,
  nameOf,
  type Queue,
} from "../../contract/Call.ts";
import type { RequestError } from "../../contract/CallError.ts";
import type { ActiveCall, FinishedCall, Outcome, Route } from "../../contract/Status.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import * as Abort from "./Abort.ts";

/** A call's progress as its client sees it: the server's reports and ours, always rising. */
export interface Progress {
  /** Passes on a report of the server's. */
  readonly relay: (params: Json.Members) => void;
  /** Sends a report of our own. */
  readonly say: (message: string) => void;
}

/** Small, so that the server's next report is still the higher and passes unchanged. */
const stepAbove = (value: number) => value + Math.max(1e-6, Math.abs(value) * 1e-12);

export const makeProgress = (send: (params: Json.Members) => void): Progress => {
  let last: number | undefined;
  let total: Json.Json | undefined;

  const sendRaised = (params: Json.Members) => {
    last = last === undefined ? 0 : stepAbove(last);
    const isWithinTotal = last <= (Json.number(total) ?? 0);
    send(
      Json.assign(params, {
        progress: Json.encode(last),
        total: isWithinTotal ? total : undefined,
      }),
    );
  };

  return {
    relay: (params: Json.Members) => {
      const value = Json.number(params.get("progress")) ?? NaN;
      total = params.get("total");
      if (!Number.isFinite(value) || value <= (last ?? -Infinity)) return sendRaised(params);
      last = value;
      send(params);
    },
    say: (message: string) => sendRaised(new Map([["message", Json.encode(message)]])),
  };
};

export interface TrackedCall {
  readonly id: number;
  readonly client: ClientInfo;
  readonly name: string;
  /** Of its params. */
  readonly bytes: number;
  /** This and `sentAt` are by the wall clock, and only for showing. */
  readonly startedAt: number;
  readonly fiber: Fiber.Fiber<unknown, unknown>;
  /** Present when the client asked for progress. */
  readonly progress: Progress | undefined;
  sentAt: number | undefined;
  route: Route | undefined;
  /** The call whose turn this one waits for. */
  behind: Call | undefined;
  queue: Queue | undefined;
  /** The call that seems to hold it up inside the server. */
  heldBy: Call | undefined;
  heldUntil: number | undefined;
  /** Between its being sent and the server's finishing it. */
  isWorkedOn: boolean;
  /** What failed, when a result that is no error says so. */
  failure: { readonly cause: string; readonly detail?: string | undefined } | undefined;
  outcome: Outcome | undefined;
  /** The params of the server's latest progress notification. */
  lastReport: Json.Members | undefined;
  /** By `AwakeClock`. */
  readonly awake: {
    readonly startedAt: number;
    sentAt: number | undefined;
    /** When the client last heard of the call, from the server or from us. */
    reportedAt: number;
  };
}

/** Clients without a session are told apart by name, which is their own once their agent is known. */
export const displayId = (client: ClientInfo, name = nameOf(client)) =>
  client.hasSession ? client.id : `guest:${name}`;

/** Until its agent is found, a request with neither a session nor a modern envelope is taken for a script's. */
export const isOneShot = ({ agent, hasSession, revision }: ClientInfo): boolean =>
  agent?.isOneShot ?? (!hasSession && revision !== Mcp.modernRevision);

export const describeCaller = (client: ClientInfo) => {
  const name = nameOf(client);
  const folder = client.agent?.folder;
  return { clientId: displayId(client, name), client: name, folder, isOneShot: isOneShot(client) };
};

export const summarize = (call: TrackedCall) => {
  const { id, name, startedAt, sentAt, heldUntil } = call;
  return { id, name, startedAt, sentAt, heldUntil, ...call.route };
};

/** A read takes milliseconds, so one that has taken this long is held up. */
const heldMillis = 1_000;

const placeIn = (queue: Queue, { id }: TrackedCall) => {
  let place = 0;
  for (const { call } of queue.values()) {
    if (call.listed?.id === id) return place;
    place++;
  }
  return undefined;
};

const describeWait = (call: TrackedCall, now: number) => {
  const queue = call.behind && call.queue;
  const held = now - (call.sentAt ?? now) >= heldMillis ? call.heldBy : undefined;
  // Calls far down a queue are not told of each change at its head.
  const [head] = queue?.values() ?? [];
  const behind = head?.call ?? call.behind ?? held;
  return (
    behind && {
      behind: describeCall(behind),
      place: queue && placeIn(queue, call),
      blocker: behind.listed && { id: behind.listed.id, outcome: behind.listed.outcome },
    }
  );
};

export const toActive = (call: TrackedCall, now: number): ActiveCall => {
  const report = call.lastReport;
  const progress = report && {
    value: Json.number(report.get("progress")) ?? 0,
    total: Json.number(report.get("total")),
    message: Json.string(report.get("message"))?.slice(0, 200),
  };
  return {
    ...summarize(call),
    ...describeCaller(call.client),
    ...describeWait(call, now),
    progress,
  };
};

type Ending = Pick<FinishedCall, "outcome" | "reason">;

/** What is kept of a call that has ended: how it ended and why, and none of its messages. */
export interface EndedCall extends Ending {
  readonly client: ClientInfo;
  readonly summary: ReturnType<typeof summarize>;
  readonly endedAt: number;
  caller: ReturnType<typeof describeCaller>;
}

const maxErrorLength = 200;
/** Has room for a path. */
const maxDetailLength = 500;
/** The service's own words are shown whole, unless they quote something long. */
const maxOwnLength = 1_000;

/** Copied, because a slice of a long text would keep all of it in memory. */
const shorten = (text: string, length: number) =>
  text.length <= length ? text : `${Buffer.from(text.slice(0, length)).toString()}…`;

const ofReply = ({ sentAt, failure }: TrackedCall, reply: JsonRpc.Reply): Ending => {
  // The reply to a call that was never sent is the service's own.
  const length = sentAt === undefined ? maxOwnLength : maxErrorLength;
  const quote = (text: string) => shorten(text.trim(), length) || "The server gave no reason.";

  if (reply._tag === "Error") {
    return { outcome: "error", reason: quote(JsonRpc.errorMessage(reply.error)) };
  }
  const verdict = failure && `${failure.cause.charAt(0).toUpperCase()}${failure.cause.slice(1)}.`;
  const detailed = failure?.detail
    ? `${verdict}\n${shorten(failure.detail, maxDetailLength)}`
    : undefined;
  if (Mcp.isToolError(reply)) {
    const text = Mcp.firstText(Json.at(reply.result, "content")) ?? "";
    return { outcome: "tool-error", reason: detailed ?? quote(Mcp.errorText(text)) };
  }
  if (failure === undefined) return { outcome: "ok" };
  return { outcome: "failed", reason: detailed ?? verdict };
};

const ofFailure = (cause: Cause.Cause<RequestError>): Ending => {
  const error = Abort.errorOf(cause);
  const reason = error && shorten(error.message, maxOwnLength);
  const tag = error?.reason._tag;
  if (tag === "TimedOut" || tag === "WaitedTooLong") return { outcome: "timed-out", reason };
  return Cause.hasInterruptsOnly(cause)
    ? { outcome: "cancelled", reason: reason ?? "The client hung up, or its session ended." }
    : { outcome: "error", reason: reason ?? "The bridge failed. See `xcode-mcp-bridge logs`." };
};

export const toEnded = (
  call: TrackedCall,
  exit: Exit.Exit<JsonRpc.Reply, RequestError>,
  endedAt: number,
): EndedCall => {
  const { client } = call;
  const { outcome, reason } = Exit.isSuccess(exit)
    ? ofReply(call, exit.value)
    : ofFailure(exit.cause);
  const caller = describeCaller(client);
  return { client, caller, summary: summarize(call), endedAt, outcome, reason };
};

export const toFinished = (call: EndedCall): FinishedCall => {
  // A quick call can end before its agent is found. Once known, the name stays, though the agent may move on.
  if (call.caller.folder === undefined) call.caller = describeCaller(call.client);
  const { summary, caller, endedAt, outcome, reason } = call;
  return { ...summary, ...caller, endedAt, outcome, reason };
};
