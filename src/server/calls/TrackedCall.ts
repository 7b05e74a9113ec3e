/** What is known of a call while it runs, and how that appears in the status. */
import type * as Fiber from "effect/Fiber";
import {
  type Call,
  type ClientInfo,
  describeCall,
  nameOf,
  type Routed,
} from "../../contract/Call.ts";
import type { ActiveCall, Outcome, Route } from "../../contract/Status.ts";
import * as Json from "../../protocol/Json.ts";
import type { Progress } from "./Progress.ts";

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
  route: Routed | undefined;
  /** The call whose turn this one waits for. */
  behind: Call | undefined;
  /** The call that probably holds this one up, when it is in no queue. */
  probablyBehind: Call | undefined;
  /** What failed, when a result that is no error says so. */
  failure: string | undefined;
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

export const describeCaller = (client: ClientInfo) => {
  const name = nameOf(client);
  return { clientId: displayId(client, name), client: name, folder: client.agent?.folder };
};

export const routeOf = ({ route }: TrackedCall): Route => ({
  xcode: route?.xcode && {
    path: route.xcode.path,
    version: route.xcode.version,
    pid: route.xcode.pid,
  },
  workspace: route?.workspace,
  scheme: route?.scheme,
  destination: route?.destination,
});

export const summarize = (call: TrackedCall) => {
  const { id, name, startedAt, sentAt } = call;
  return { id, name, startedAt, sentAt, ...(call.route && routeOf(call)) };
};

const describeWait = ({ behind, probablyBehind }: TrackedCall) => {
  const call = behind ?? probablyBehind;
  if (call?.listed === undefined) return undefined;
  const { id, outcome } = call.listed;
  return { behind: describeCall(call), blocker: { id, outcome, isGuess: behind === undefined } };
};

export const toActive = (call: TrackedCall): ActiveCall => {
  const report = call.lastReport;
  const progress = report && {
    value: Json.number(report.get("progress")) ?? 0,
    total: Json.number(report.get("total")),
    message: Json.string(report.get("message"))?.slice(0, 200),
  };
  return { ...summarize(call), ...describeCaller(call.client), ...describeWait(call), progress };
};
