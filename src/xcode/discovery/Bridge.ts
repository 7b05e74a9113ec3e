/**
 * One mcpbridge. Xcode 27's headless server lists its tools for anyone, and refuses calls until the
 * user approves, so the state of a bridge also goes by what becomes of its calls.
 */
import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as Stream from "effect/Stream";
import type { Call } from "../../contract/Call.ts";
import * as State from "../../contract/State.ts";
import { type Health, Upstream } from "../../contract/Upstream.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import * as Availability from "../../stdio/Availability.ts";
import * as StdioUpstream from "../../stdio/StdioUpstream.ts";
import * as ToolLister from "../../stdio/ToolLister.ts";
import { repair } from "../../tools/Repair.ts";
import * as Replies from "../Replies.ts";
import { errorOf } from "../results/Content.ts";
import * as Tools from "../Tools.ts";
import { type Bridge, Bridges } from "./Bridges.ts";
import * as Observer from "./Observer.ts";
import * as States from "./States.ts";

/** It changes nothing and raises no dialog. */
const harmlessCall = Replies.toCall(Replies.listWorkspaces);
const checkWait = "2 seconds";
/** An approval can be given from a shell, and lapses after a day. */
const checkInterval = "1 minute";

interface Finding {
  readonly childPid: number | undefined;
  readonly isApproved: boolean;
  readonly since: number;
}

export const make = Effect.fnUntraced(function* (app: Bridge["app"]) {
  const clock = yield* Clock.Clock;
  const scope = yield* Effect.scope;
  const child = repair(yield* Upstream);
  const lister = yield* ToolLister.ToolLister;
  const availability = yield* Availability.Availability;
  let latest: Finding | undefined;

  const isHeadless = () => app() !== undefined && app()?.pid === undefined;
  const finding = () => (latest?.childPid === child.health().child?.pid ? latest : undefined);

  const health = (): Health => {
    const health = child.health();
    const found = finding();
    if (health.state.name !== "ready") return health;
    if (!found) return isHeadless() ? { ...health, state: States.checkingApproval } : health;
    if (found.isApproved && !isHeadless()) return health;
    const stateSince = Math.max(health.stateSince, found.since);
    return { ...health, stateSince, state: found.isApproved ? health.state : States.notApproved };
  };
  const observer = yield* Observer.make(app, health);

  const record = (isApproved: boolean) => {
    const before = finding();
    if (before?.isApproved === isApproved) return Effect.void;
    const since = clock.currentTimeMillisUnsafe();
    latest = { childPid: child.health().child?.pid, isApproved, since };
    observer.noteState();
    if (isApproved) return before ? Effect.logInfo("Xcode has approved the service.") : Effect.void;
    return Effect.logInfo(`${States.notApproved.name}: ${State.describe(States.notApproved)}`);
  };

  const request = Effect.fnUntraced(function* (call: Call) {
    if (call.tool === undefined) return yield* child.request(call);
    const reply = yield* observer.watch(call, call.tool, child.request(call));
    const error = errorOf(reply);
    if (error === undefined || Replies.errors.notApproved.test(error)) {
      yield* record(error === undefined);
    }
    // The tool list can grow when a workspace opens, with no notification.
    if (error === undefined && Tools.find(call.tool).opensWorkspace) {
      yield* Effect.timeoutOption(lister.refresh, "1 second");
    }
    return reply;
  });

  const ask = Effect.gen(function* () {
    if (child.tools().has(harmlessCall.tool)) {
      yield* Effect.ignore(Effect.timeout(request(harmlessCall), checkWait));
    }
    // One beta left such a call unanswered, in place of refusing it.
    if (finding() === undefined) yield* record(false);
  });
  const askAtMostEachSecond = yield* AwakeClock.cached(ask, () => "1 second");

  const checkWith = (asking: Effect.Effect<void>) =>
    Effect.suspend(() => {
      const isInDoubt = isHeadless() || finding()?.isApproved === false;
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
    make(() => undefined),
    (bridge) => ({ ...bridge.upstream, all: () => [bridge] }),
  ),
);
