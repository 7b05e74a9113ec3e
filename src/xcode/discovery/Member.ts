/** One of a server's Xcodes. It keeps its upstream while the app behind it quits and is launched again. */
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Layer from "effect/Layer";
import * as Scope from "effect/Scope";
import * as SubscriptionRef from "effect/SubscriptionRef";
import { isDeepStrictEqual } from "node:util";
import * as State from "../../contract/State.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import * as Mcpbridge from "./Bridge.ts";
import type { Bridge } from "./Bridges.ts";
import * as Follower from "./Follower.ts";
import { isHeadless, type Target } from "./Survey.ts";

export interface Member extends Bridge {
  /** Outlasts the Xcode itself for as long as that may be restarting. */
  readonly app: () => Target | undefined;
  readonly isRestarting: () => boolean;
  /** Whether it serves a headless server that has had its time to list tools. */
  readonly isMuteServer: () => boolean;
  /** Either this or `wait` is run at every look. */
  readonly serve: (target: Target) => Effect.Effect<void>;
  readonly wait: (reason: State.State) => Effect.Effect<void>;
  readonly scope: Scope.Scope;
  readonly close: Effect.Effect<void>;
}

const restartWindowMillis = 45_000;
/** Leaves a call that waits for the headless server the time to reach the running Xcode instead. */
const serverPatienceMillis = 30_000;

export const make = Effect.fnUntraced(function* (
  parent: Scope.Scope,
  lookAgain: Effect.Effect<void>,
) {
  const now = yield* AwakeClock.reader;
  const scope = yield* Scope.fork(parent);
  const assigned = yield* SubscriptionRef.make<Follower.Assignment>(State.starting);
  let target: Target | undefined;
  let seenAt = 0;
  let tookCallsAt: number | undefined;

  const layer = Layer.provide(Mcpbridge.layerChild, Follower.layer(assigned, lookAgain));
  const bridge = yield* Mcpbridge.make(() => target).pipe(
    Effect.provideContext(yield* Layer.buildWithScope(Layer.fresh(layer), scope)),
    Scope.provide(scope),
  );
  const { upstream } = bridge;

  const isRestarting = () => target !== undefined && now() - seenAt < restartWindowMillis;

  const isMuteServer = () => {
    const { name, calls } = upstream.health().state;
    if (target === undefined || !isHeadless(target) || calls === "send") return false;
    const exitedAtOnce = tookCallsAt === undefined && name === "backing-off";
    return exitedAtOnce || now() - (tookCallsAt ?? target.usableAt) >= serverPatienceMillis;
  };

  const serve = Effect.fnUntraced(function* (next: Target) {
    seenAt = now();
    if (next !== SubscriptionRef.getUnsafe(assigned)) {
      [target, tookCallsAt] = [next, undefined];
      yield* SubscriptionRef.set(assigned, next);
    } else if (upstream.health().state.calls === "send") {
      tookCallsAt = now();
    }
  });

  const wait = Effect.fnUntraced(function* (reason: State.State) {
    if (!isRestarting()) target = undefined;
    const isNews = !isDeepStrictEqual(reason, SubscriptionRef.getUnsafe(assigned));
    if (isNews) yield* SubscriptionRef.set(assigned, reason);
  });

  const close = Scope.close(scope, Exit.void);
  const member: Member = {
    ...bridge,
    app: () => target,
    isRestarting,
    isMuteServer,
    serve,
    wait,
    scope,
    close,
  };
  return member;
});

/** Each target keeps its member, or gets the one that its app had, or else any that is free. */
export const match = (members: ReadonlyArray<Member>, targets: ReadonlyArray<Target>) => {
  const free = new Set(members);
  const matched = new Map<Target, Member>();
  const matchWhere = (fits: (member: Member, target: Target) => boolean) => {
    for (const target of targets.filter((target) => !matched.has(target))) {
      const member = [...free].find((member) => fits(member, target));
      if (member !== undefined && free.delete(member)) matched.set(target, member);
    }
  };
  matchWhere((member, target) => member.app() === target);
  matchWhere((member, target) => member.app()?.path === target.path);
  matchWhere(() => true);
  return { matched, free: [...free] };
};
