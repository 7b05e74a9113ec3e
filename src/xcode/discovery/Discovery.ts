/** Keeps one upstream for each running Xcode, and always at least one. */
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Latch from "effect/Latch";
import * as Layer from "effect/Layer";
import * as Queue from "effect/Queue";
import * as Scope from "effect/Scope";
import * as Stream from "effect/Stream";
import * as SubscriptionRef from "effect/SubscriptionRef";
import { isDeepStrictEqual } from "node:util";
import type { XcodeSource } from "../../config/ServerSpec.ts";
import * as State from "../../contract/State.ts";
import type { Event } from "../../contract/Upstream.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import * as Mcpbridge from "./Bridge.ts";
import { type Bridge, Bridges } from "./Bridges.ts";
import * as Merged from "./Bridges.ts";
import * as Follower from "./Follower.ts";
import * as States from "./States.ts";
import * as Survey from "./Survey.ts";
import { isHeadless, type Target } from "./Survey.ts";

/** One of a server's Xcodes. It keeps its upstream while the app behind it quits and is launched again. */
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

const makeMember = Effect.fnUntraced(function* (
  parent: Scope.Scope,
  lookAgain: Effect.Effect<void>,
) {
  const now = yield* AwakeClock.reader;
  const scope = yield* Scope.fork(parent);
  const assigned = yield* SubscriptionRef.make<Follower.Assignment>(State.starting);
  let target: Target | undefined;
  let seenAt = 0;
  let tookCallsAt: number | undefined;

  const hung = yield* Latch.make();
  const layer = Layer.provide(
    Mcpbridge.layerChild,
    Follower.layer(assigned, lookAgain, hung.await),
  );
  const bridge = yield* Mcpbridge.make(() => target, Effect.asVoid(hung.release)).pipe(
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
const match = (members: ReadonlyArray<Member>, targets: ReadonlyArray<Target>) => {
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

/** Shorter than the time that a new Xcode gets to settle, so it is found before it could be used anyway. */
const lookMillis = 4_000;
/** For this long after a call or a child has asked for a look, the user is likely to open or enable something. */
const expectantMillis = 60_000;
/** Otherwise a look runs `ps` only this often. An Xcode that quits is noticed without it. */
const restMillis = 30_000;

const make = Effect.fnUntraced(function* (source: XcodeSource) {
  const parent = yield* Scope.fork(yield* Effect.scope, "parallel");
  const events = yield* Queue.bounded<Event>(1_024);
  const lookWanted = yield* Latch.make();
  const joined = yield* Latch.make();
  let survey = yield* Survey.make(source.path);
  let nextLook = Deferred.makeUnsafe<void>();
  const now = yield* AwakeClock.reader;
  let wantedAt = 0;
  let last: (Survey.Findings & { readonly at: number }) | undefined;

  const lookAgain = Effect.suspend(() => Effect.andThen(lookWanted.open, Deferred.await(nextLook)));

  const newMember = Effect.tap(makeMember(parent, lookAgain), ({ upstream, scope }) =>
    Stream.runForEach(upstream.events, (event) => Queue.offer(events, event)).pipe(
      Effect.forkIn(scope),
    ),
  );

  let members: ReadonlyArray<Member> = [yield* newMember];
  const merged = Merged.merge(() => members, joined.await);

  const setMembers = Effect.fnUntraced(function* (next: ReadonlyArray<Member>) {
    const [before, tools] = [members, merged.tools()];
    members = next;
    for (const member of before) if (!next.includes(member)) yield* member.close;
    if (next.length > before.length) yield* joined.release;
    if (!isDeepStrictEqual(merged.tools(), tools)) {
      yield* Queue.offer(events, JsonRpc.notification(Mcp.listChanged("tools")));
    }
  });

  const findings = Effect.fnUntraced(function* (isWanted: boolean) {
    if (isWanted) wantedAt = now();
    const isExpectant = now() - wantedAt < expectantMillis && !members.every(Merged.takesCalls);
    if (last && !isWanted && !isExpectant && now() - last.at < restMillis) return last;
    const isServerMute = members.some(({ isMuteServer }) => isMuteServer());
    const found = yield* survey(isServerMute, isExpectant ? restMillis : 2 * restMillis);
    return (last = { ...found, at: now() });
  });

  const look = Effect.fnUntraced(function* (isWanted: boolean) {
    const { targets, obstacle } = yield* findings(isWanted);
    const { matched, free } = match(members, targets);
    const serving = yield* Effect.forEach(targets, (target) => {
      const member = matched.get(target);
      return Effect.tap(member ? Effect.succeed(member) : newMember, ({ serve }) => serve(target));
    });

    const needed = [...serving, ...free.filter(({ isRestarting }) => isRestarting())];
    for (const { app, isRestarting, wait } of free) {
      const path = needed.length > 1 ? app()?.path : source.path;
      yield* wait(obstacle ?? States.noXcode(isRestarting(), path));
    }
    yield* setMembers(needed.length > 0 ? needed : free.slice(0, 1));
  });

  // One fiber does all the looking, since a look may end the member that asked for it.
  yield* Effect.gen(function* () {
    yield* Effect.timeoutOption(lookWanted.await, lookMillis);
    const thisLook = nextLook;
    nextLook = Deferred.makeUnsafe();
    yield* look(lookWanted.closeUnsafe());
    yield* Deferred.succeed(thisLook, undefined);
  }).pipe(Effect.forever, Effect.forkScoped);

  /** A new survey has forgotten which Xcodes were being served, and so chooses afresh. */
  const reconnect = Effect.gen(function* () {
    survey = yield* Survey.make(source.path);
    for (const { upstream } of members) yield* upstream.reconnect;
  });

  /** A look may be held up by a stalled program, which must not hold up a call to an Xcode that works. */
  const lookIfOlder = (maxAgeMillis: number) =>
    Effect.suspend(() =>
      last && now() - last.at < maxAgeMillis
        ? Effect.void
        : Effect.asVoid(Effect.timeoutOption(lookAgain, "1 second")),
    );

  return Bridges.of({
    ...merged,
    events: Stream.fromQueue(events),
    probe: Effect.andThen(lookIfOlder(lookMillis), merged.probe),
    reconnect,
    all: () => members,
    lookAgain: lookIfOlder(1_000),
  });
});

export const layer = (source: XcodeSource) => Layer.effect(Bridges, make(source));
