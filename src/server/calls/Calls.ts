/** The calls that a server has in hand, and the last few that ended. */
import * as Clock from "effect/Clock";
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Layer from "effect/Layer";
import { ServerConfig } from "../../config/ServerSpec.ts";
import type { Agent, Call, Caller, CallEvent, ClientInfo } from "../../contract/Call.ts";
import { CallError } from "../../contract/CallError.ts";
import type { Outcome, Route } from "../../contract/Status.ts";
import type { Upstream } from "../../contract/Upstream.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import { count } from "../../platform/Plural.ts";
import { TransientMap } from "../../platform/TransientMap.ts";
import * as Json from "../../protocol/Json.ts";
import * as Limits from "../../protocol/Limits.ts";
import { shortName } from "../session/Client.ts";
import * as Abort from "./Abort.ts";
import * as Deadlines from "./Deadlines.ts";
import * as Metrics from "./Metrics.ts";
import * as Progress from "./TrackedCall.ts";
import type { TrackedCall } from "./TrackedCall.ts";

/** Tells any client when another's call last ended. Times are by `AwakeClock`. */
class LastEnds {
  private latestClient: string | undefined;
  private latestAt = -Infinity;
  /** For the clients other than the latest. */
  private othersAt = -Infinity;

  note({ id }: ClientInfo, now: number): void {
    if (id !== this.latestClient) this.othersAt = this.latestAt;
    this.latestClient = id;
    this.latestAt = now;
  }

  ofOthersThan({ id }: ClientInfo): number {
    return id === this.latestClient ? this.othersAt : this.latestAt;
  }
}

export interface Calls {
  /** By id, oldest first. */
  readonly active: TransientMap<number, TrackedCall>;
  /** Oldest first. */
  readonly recent: Array<Progress.EndedCall>;
  /** By id, those that were given up while the server may work on. The router's limit bounds them. */
  readonly unfinished: Map<number, Progress.EndedCall>;
  readonly lastEnds: LastEnds;
  /** Of each agent's latest call that had a scheme. */
  readonly lastRoutes: WeakMap<Agent, Route>;
  /** How many are waiting for the running calls to finish. New calls are refused meanwhile. */
  drains: number;
}

export const Calls = Context.Service<Calls>("xcode-mcp-bridge/Calls");

export const layer = Layer.sync(Calls, () => ({
  active: new TransientMap<number, TrackedCall>(),
  recent: [],
  unfinished: new Map(),
  lastEnds: new LastEnds(),
  lastRoutes: new WeakMap(),
  drains: 0,
}));

export const cancel = (call: TrackedCall, _tag: "CancelledByUser" | "Stopping") =>
  Abort.abort(call.fiber, { _tag, wasSent: call.sentAt !== undefined });

const keptCalls = 200;

/** Starts at the time in microseconds, which no earlier run of the service can have counted up to. */
let lastId = Date.now() * 1_000;

/** An error's own text stays out of the log, because it may quote the call's arguments. */
const causes: Partial<Record<Outcome, string>> = {
  "tool-error": "the tool gave an error",
  error: "it got no result",
  "timed-out": "it timed out",
};

const logFailure = ({ caller, summary, outcome }: Progress.EndedCall, cause = causes[outcome]) =>
  cause === undefined
    ? Effect.void
    : Effect.logInfo(`${caller.client}'s ${summary.name} failed: ${cause}.`);

/** Lists each client's call, holds it to its deadline, keeps its progress flowing, and counts how it ends. */
export const track = Effect.fnUntraced(function* (next: Upstream) {
  const clock = yield* Clock.Clock;
  const awakeMillis = yield* AwakeClock.reader;
  const calls = yield* Calls;
  const { active, recent, unfinished, lastRoutes } = calls;
  const { name: server, policy } = yield* ServerConfig;
  const metrics = yield* Metrics.make(server, (name) => next.tools().has(name));
  const deadlines = yield* Deadlines.watch(active, policy, next);
  let activeBytes = 0;

  const begin = (call: Call, { client }: Caller, fiber: TrackedCall["fiber"]) => {
    const now = awakeMillis();
    const tracked: TrackedCall = {
      id: ++lastId,
      client,
      name: shortName(call.tool ?? call.method),
      bytes: Json.sizeOf(call.params),
      startedAt: clock.currentTimeMillisUnsafe(),
      fiber,
      progress: call.wantsProgress
        ? Progress.makeProgress((params) => call.report?.({ _tag: "Progress", params }))
        : undefined,
      sentAt: undefined,
      route: undefined,
      behind: undefined,
      queue: undefined,
      heldBy: undefined,
      heldUntil: undefined,
      isWorkedOn: false,
      failure: undefined,
      outcome: undefined,
      lastReport: undefined,
      awake: { startedAt: now, sentAt: undefined, reportedAt: now },
    };
    active.set(tracked.id, tracked);
    activeBytes += tracked.bytes;
    deadlines.wake();
    return tracked;
  };

  /** A call that does not depend on the scheme, such as a read, shows the one that its agent last had there. */
  const addRoute = (tracked: TrackedCall, routed: Route) => {
    const { agent } = tracked.client;
    const last = agent && routed.workspace !== undefined ? lastRoutes.get(agent) : undefined;
    const known = last !== undefined && last.workspace === routed.workspace ? last : tracked.route;
    tracked.route = { ...known, ...routed };
    if (agent && routed.scheme !== undefined) lastRoutes.set(agent, tracked.route);
  };

  const hear = (tracked: TrackedCall, event: CallEvent) => {
    if (event._tag === "Finished") {
      tracked.isWorkedOn = false;
      unfinished.delete(tracked.id);
    }
    if (tracked.outcome !== undefined) return;
    switch (event._tag) {
      case "Routed":
        return addRoute(tracked, event.route);
      case "Waiting":
        tracked.behind = event.blocker;
        tracked.queue = event.queue;
        return event.blocker && deadlines.report(tracked);
      case "Sent":
        tracked.behind = undefined;
        tracked.isWorkedOn = true;
        tracked.sentAt ??= clock.currentTimeMillisUnsafe();
        tracked.awake.sentAt ??= awakeMillis();
        return;
      case "Held":
        tracked.heldBy = event.blocker;
        return;
      case "Released":
        tracked.heldBy = undefined;
        if (event.hasWaited) tracked.heldUntil = clock.currentTimeMillisUnsafe();
        return;
      case "Progress":
        tracked.lastReport = event.params;
        tracked.awake.reportedAt = awakeMillis();
        return tracked.progress?.relay(event.params);
      case "Failed":
        tracked.failure = event;
    }
  };

  const end = (tracked: TrackedCall, ended: Progress.EndedCall) => {
    tracked.outcome = ended.outcome;
    const now = awakeMillis();
    active.delete(tracked.id);
    activeBytes -= tracked.bytes;
    calls.lastEnds.note(tracked.client, now);
    if (recent.push(ended) > keptCalls) recent.shift();
    const isGivenUp = ended.outcome === "cancelled" || ended.outcome === "timed-out";
    if (isGivenUp && tracked.isWorkedOn) unfinished.set(tracked.id, ended);
    metrics.record(tracked.name, ended.outcome, now - tracked.awake.startedAt);
    return logFailure(ended, tracked.failure?.cause);
  };

  const sendOrRefuse = (call: Call, tracked: TrackedCall) => {
    if (calls.drains > 0) return Effect.fail(new CallError({ _tag: "Stopping", wasSent: false }));
    return active.size <= Limits.callsInFlight && activeBytes <= Limits.inFlightBytes
      ? next.request({ ...call, listed: tracked, report: (event) => hear(tracked, event) })
      : Effect.fail(new CallError({ _tag: "TooManyCalls" }));
  };

  const request = (call: Call, caller: Caller) =>
    Effect.acquireUseRelease(
      Effect.withFiber((fiber) => Effect.succeed(begin(call, caller, fiber))),
      (tracked) => sendOrRefuse(call, tracked),
      (tracked, exit) =>
        Effect.suspend(() =>
          end(tracked, Progress.toEnded(tracked, exit, clock.currentTimeMillisUnsafe())),
        ),
    );

  return {
    ...next,
    request: (call) => (call.caller ? request(call, call.caller) : next.request(call)),
  } satisfies Upstream;
});

/** The server refuses new calls until the scope closes. With `now`, nothing is waited for. */
export const drain = Effect.fnUntraced(function* (calls: Calls, now: boolean) {
  yield* Effect.acquireRelease(
    Effect.sync(() => calls.drains++),
    () => Effect.sync(() => calls.drains--),
  );

  const active = [...calls.active.values()];
  const running = active.filter(({ sentAt }) => sentAt !== undefined);
  // With none running, a call that waits for approval may as well wait for the next child.
  if (running.length === 0) return;
  for (const call of active) if (call.sentAt === undefined) cancel(call, "Stopping");
  if (now) return;

  yield* Effect.logInfo(`Waiting for ${count(running.length, "running call")} to finish.`);
  yield* Fiber.awaitAll(active.map(({ fiber }) => fiber));
});
