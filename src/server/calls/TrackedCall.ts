/** What is known of a call while it runs, and how that appears in the status. */
import type * as Fiber from "effect/Fiber";
import { type Call, type ClientInfo, describeCall, nameOf } from "../../contract/Call.ts";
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
  route: Route | undefined;
  /** The call whose turn this one waits for. */
  behind: Call | undefined;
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

export const summarize = (call: TrackedCall) => {
  const { id, name, startedAt, sentAt } = call;
  return { id, name, startedAt, sentAt, ...call.route };
};

const describeWait = ({ behind }: TrackedCall) =>
  behind && {
    behind: describeCall(behind),
    blocker: behind.listed && { id: behind.listed.id, outcome: behind.listed.outcome },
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
