/**
 * One mcpbridge. It lists its tools even while Xcode refuses calls or answers none, so the state of
 * a bridge also goes by what becomes of its calls.
 */
import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Layer from "effect/Layer";
import * as Stream from "effect/Stream";
import type { Call } from "../../contract/Call.ts";
import * as State from "../../contract/State.ts";
import { type Health, Upstream } from "../../contract/Upstream.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import * as Availability from "../../stdio/Availability.ts";
import * as StdioUpstream from "../../stdio/StdioUpstream.ts";
import * as ToolLister from "../../stdio/ToolLister.ts";
import { repair } from "../../tools/Repair.ts";
import * as Replies from "../Replies.ts";
import { errorOf } from "../results/Content.ts";
import { textArgument } from "../ToolCall.ts";
import * as Tools from "../Tools.ts";
import { type Bridge, Bridges } from "./Bridges.ts";
import * as Observer from "./Observer.ts";
import * as States from "./States.ts";

/** They change nothing and raise no dialog. */
const harmlessCalls = [Replies.listWorkspaces, Replies.listWindows].map((list) =>
  Replies.toCall(list),
);
const checkWait = "2 seconds";
/** An approval can be given from a shell, and lapses after a day. */
const checkInterval = "1 minute";
/** Xcode drops a request for approval after a time that is not on record. */
const pendingMillis = 5 * 60_000;
/** A call that is given up sooner says nothing about Xcode. */
const shortestSilenceMillis = 1_000;
const silencesToHang = 3;

/** What one child's calls have shown. */
interface Findings {
  readonly childPid: number | undefined;
  isApproved?: boolean;
  /** The latest request that waits for the user. `path` is what it was to open. */
  pending?: { readonly path: string | undefined; readonly at: number } | undefined;
  /** How many calls in a row were given up with no answer. */
  silences: number;
  hasFailedCheck?: boolean;
}

/** `replaceChild` is only run for the headless server, since a new child of it raises no dialog. */
export const make = Effect.fnUntraced(function* (
  app: Bridge["app"],
  replaceChild: Effect.Effect<void>,
) {
  const clock = yield* Clock.Clock;
  const now = yield* AwakeClock.reader;
  const scope = yield* Effect.scope;
  const child = repair(yield* Upstream);
  const lister = yield* ToolLister.ToolLister;
  const availability = yield* Availability.Availability;
  let latest: Findings = { childPid: undefined, silences: 0 };
  let told = { state: State.ready, since: 0 };
  /** Builds, and calls that may wait at a dialog. Xcode may answer nothing else meanwhile. */
  let longCalls = 0;
  /** So that a server that is itself stuck does not get one child after another. */
  let mayReplace = true;

  const isHeadless = () => app() !== undefined && app()?.pid === undefined;

  const findings = () => {
    const childPid = child.health().child?.pid;
    return latest.childPid === childPid ? latest : (latest = { childPid, silences: 0 });
  };

  const stateByCalls = () => {
    const { isApproved, pending, silences, hasFailedCheck } = findings();
    if (hasFailedCheck || silences >= silencesToHang) {
      return isHeadless() ? States.silentServer : States.silentWindow;
    }
    if (pending && now() - pending.at < pendingMillis) return States.requestPending;
    if (isApproved === undefined && isHeadless()) return States.checkingApproval;
    return isApproved === false ? States.notApproved : State.ready;
  };

  const health = (): Health => {
    const health = child.health();
    if (health.state.name !== "ready") return health;
    return {
      ...health,
      stateSince: Math.max(health.stateSince, told.since),
      state: States.ofBlockedRead("send") ?? stateByCalls(),
    };
  };
  const observer = yield* Observer.make(app, health);

  const tellChange = Effect.suspend(() => {
    const state = stateByCalls();
    if (state === told.state) return Effect.void;
    told = { state, since: clock.currentTimeMillisUnsafe() };
    observer.noteState();
    return Effect.logInfo(`${state.name}: ${State.describe(state)}`);
  });

  const noteReply = (found: Findings, error: string | undefined, path: string | undefined) => {
    Object.assign(found, { silences: 0, hasFailedCheck: false });
    mayReplace = true;
    if (error === undefined) {
      const waitsFor = found.isApproved === false ? undefined : found.pending?.path;
      if (waitsFor === undefined || waitsFor === path) found.pending = undefined;
      found.isApproved = true;
    } else if (Replies.errors.notApproved.test(error)) {
      found.isApproved = false;
    } else if (Replies.errors.requestPending.test(error)) {
      found.pending = { path, at: now() };
    }
  };

  const send = (call: Call, tool: string, isLong: boolean) => {
    const [found, start, isBehindLongCall] = [findings(), now(), longCalls > 0];
    if (isLong) longCalls++;
    return Effect.onExit(observer.watch(call, tool, child.request(call)), (exit) => {
      if (isLong) longCalls--;
      const wasGivenUp = Exit.hasInterrupts(exit) && now() - start >= shortestSilenceMillis;
      if (!wasGivenUp || isBehindLongCall) return Effect.void;
      found.silences++;
      return tellChange;
    });
  };

  const request = Effect.fnUntraced(function* (call: Call) {
    if (call.tool === undefined) return yield* child.request(call);
    const { builds = false, opensWorkspace = false } = Tools.find(call.tool);
    const reply = yield* send(call, call.tool, builds || opensWorkspace);
    const error = errorOf(reply);
    noteReply(findings(), error, opensWorkspace ? textArgument(call, "path") : undefined);
    yield* tellChange;
    if (Replies.errors.requestPending.test(error ?? "")) {
      return Mcp.toolError(`${error} ${States.requestPending.nextStep}`);
    }
    // The tool list can grow when a workspace opens, with no notification.
    if (error === undefined && opensWorkspace) {
      yield* Effect.timeoutOption(lister.refresh, "1 second");
    }
    return reply;
  });

  const ask = Effect.gen(function* () {
    const found = findings();
    const call = harmlessCalls.find(({ tool }) => child.tools().has(tool));
    if (call !== undefined) yield* Effect.ignore(Effect.timeout(request(call), checkWait));
    // One beta left such a call unanswered, in place of refusing it.
    if (isHeadless()) found.isApproved ??= false;
    const isSilent = found.silences > 0 && longCalls === 0;
    found.hasFailedCheck = isSilent && call !== undefined && found.isApproved !== false;
    yield* tellChange;
    if (isSilent && found.silences >= silencesToHang && isHeadless() && mayReplace) {
      mayReplace = false;
      yield* replaceChild;
    }
  });
  const askAtMostEachSecond = yield* AwakeClock.cached(ask, () => "1 second");

  const checkWith = (asking: Effect.Effect<void>) =>
    Effect.suspend(() => {
      const isInDoubt = isHeadless() || findings().silences > 0 || stateByCalls() !== State.ready;
      return isInDoubt && child.health().state.name === "ready" ? asking : Effect.void;
    });
  yield* checkWith(ask).pipe(Effect.delay(checkInterval), Effect.forever, Effect.forkScoped);
  const checkNewChild = Effect.andThen(Effect.ignore(child.ready), checkWith(ask));

  const upstream = Upstream.of({
    ...child,
    health,
    request,
    events: Stream.tap(child.events, ({ _tag }) =>
      _tag === "Connected" && isHeadless() ? Effect.forkIn(checkNewChild, scope) : Effect.void,
    ),
    probe: child.probe.pipe(
      Effect.andThen(checkWith(askAtMostEachSecond)),
      Effect.map(() => health().state),
    ),
  });
  const untilTakingCalls = availability.until(({ calls }) => calls === "send");
  return { upstream, app, untilTakingCalls } satisfies Bridge;
});

/** What `make` needs, given a `Launcher`. */
export const layerChild = Layer.mergeAll(Availability.layer, StdioUpstream.layer, ToolLister.layer);

/** For a server that is one command. */
export const layerSingle = Layer.effect(
  Bridges,
  Effect.map(
    make(() => undefined, Effect.void),
    (bridge) => ({ ...bridge.upstream, all: () => [bridge], lookAgain: Effect.void }),
  ),
);
