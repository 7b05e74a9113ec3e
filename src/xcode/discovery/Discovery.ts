/** Keeps one upstream for each running Xcode, and always at least one. */
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Latch from "effect/Latch";
import * as Layer from "effect/Layer";
import * as Queue from "effect/Queue";
import * as Scope from "effect/Scope";
import * as Stream from "effect/Stream";
import { isDeepStrictEqual } from "node:util";
import type { XcodeSource } from "../../config/ServerSpec.ts";
import type { Event } from "../../contract/Upstream.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import { Bridges } from "./Bridges.ts";
import * as Member from "./Member.ts";
import * as Merged from "./Merged.ts";
import * as States from "./States.ts";
import * as Survey from "./Survey.ts";

/** Shorter than the time that a new Xcode gets to settle, so it is found before it could be used anyway. */
const lookInterval = "4 seconds";

const make = Effect.fnUntraced(function* (source: XcodeSource) {
  const parent = yield* Scope.fork(yield* Effect.scope, "parallel");
  const events = yield* Queue.bounded<Event>(1_024);
  const lookWanted = yield* Latch.make();
  const joined = yield* Latch.make();
  let survey = yield* Survey.make(source.path);
  let nextLook = Deferred.makeUnsafe<void>();

  const lookAgain = Effect.suspend(() => Effect.andThen(lookWanted.open, Deferred.await(nextLook)));

  const newMember = Effect.tap(Member.make(parent, lookAgain), ({ upstream, scope }) =>
    Stream.runForEach(upstream.events, (event) => Queue.offer(events, event)).pipe(
      Effect.forkIn(scope),
    ),
  );

  let members: ReadonlyArray<Member.Member> = [yield* newMember];
  const merged = Merged.make(() => members, joined.await);

  const setMembers = Effect.fnUntraced(function* (next: ReadonlyArray<Member.Member>) {
    const [before, tools] = [members, merged.tools()];
    members = next;
    for (const member of before) if (!next.includes(member)) yield* member.close;
    if (next.length > before.length) yield* joined.release;
    if (!isDeepStrictEqual(merged.tools(), tools)) {
      yield* Queue.offer(events, JsonRpc.notification(Mcp.listChanged("tools")));
    }
  });

  const look = Effect.gen(function* () {
    const { targets, obstacle } = yield* survey(members.some(({ isMuteServer }) => isMuteServer()));
    const { matched, free } = Member.match(members, targets);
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
    yield* Effect.timeoutOption(lookWanted.await, lookInterval);
    const thisLook = nextLook;
    nextLook = Deferred.makeUnsafe();
    lookWanted.closeUnsafe();
    yield* look;
    yield* Deferred.succeed(thisLook, undefined);
  }).pipe(Effect.forever, Effect.forkScoped);

  /** A new survey has forgotten which Xcodes were being served, and so chooses afresh. */
  const reconnect = Effect.gen(function* () {
    survey = yield* Survey.make(source.path);
    for (const { upstream } of members) yield* upstream.reconnect;
  });

  return Bridges.of({ ...merged, events: Stream.fromQueue(events), reconnect, all: () => members });
});

export const layer = (source: XcodeSource) => Layer.effect(Bridges, make(source));
