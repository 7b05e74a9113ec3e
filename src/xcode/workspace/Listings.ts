/** Which workspaces each Xcode has open. Each is asked once at a time, and none waits for another. */
import * as Context from "effect/Context";
import * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Layer from "effect/Layer";
import * as Predicate from "effect/Predicate";
import { basename } from "node:path";
import { currentPolicy, type ServerConfig } from "../../config/ServerSpec.ts";
import type { Call } from "../../contract/Call.ts";
import { CallError } from "../../contract/CallError.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import { realPath } from "../../platform/RealPath.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import { type Bridge, Bridges, childOf, stateOf, takesCalls } from "../discovery/Bridges.ts";
import * as Replies from "../Replies.ts";

/** One line of Xcode's list of windows or workspaces. */
export interface Listed {
  /** With links resolved. For a Swift package, its folder. */
  readonly path: string;
  /** Xcode's own, which holds only as long as the child that listed it. */
  readonly identifier: string;
  /** Otherwise it is a headless copy. */
  readonly isWindow: boolean;
  readonly bridge: Bridge;
  /** The child that listed it. Undefined for an identifier that is in no list, which goes to Xcode as it came. */
  readonly childPid: number | undefined;
}

export type List = ReadonlyArray<Listed>;

export const pathsOf = (open: List) => [...new Set(open.map(({ path }) => path))];

/** Such as `windowtab1`, which Xcode may give to another project later. A random one is never reused. */
export const isNumbered = (identifier: string): boolean =>
  /^[a-z]+-?\d{1,4}(@|$)/i.test(identifier);

export const appName = (bridge: Bridge): string => basename(bridge.app()?.path ?? "Xcode", ".app");

export const reportRoute = (call: Call, { bridge, path, childPid }: Listed): void => {
  const app = bridge.app();
  const xcode = app && { path: app.path, version: app.version, pid: app.pid };
  const workspace = childPid === undefined ? undefined : path;
  call.report?.({ _tag: "Routed", route: { xcode, workspace } });
};

/** After this long, the reply to a quick request is taken to be lost. */
export const patience = Effect.map(currentPolicy, ({ callTimeoutSeconds }) =>
  Duration.seconds(Math.min(callTimeoutSeconds, 30)),
);

/** An Xcode that answers one call at a time says nothing during a build. */
const briefWaitMillis = 1_000;
const longWaitMillis = 5_000;

/** What is known of one Xcode's list. */
interface Listing {
  last?: { readonly childPid: number | undefined; readonly at: number; readonly open: List };
  asking?: { readonly since: number; readonly fiber: Fiber.Fiber<unknown> };
  /** Where each listed path led when it was first found. */
  realPaths?: ReadonlyMap<string, string>;
}

/** Every bridge of Xcode 27 lists the same headless copies. */
const withoutRepeats = (open: List): List => {
  const copies = new Set<string>();
  return open.filter(({ isWindow, path }) => isWindow || (!copies.has(path) && copies.add(path)));
};

const make = Effect.gen(function* () {
  const scope = yield* Effect.scope;
  const config = yield* Effect.context<ServerConfig>();
  const now = yield* AwakeClock.reader;
  const bridges = yield* Bridges;
  const listings = new WeakMap<Bridge, Listing>();

  const listingOf = (bridge: Bridge) => {
    const listing = listings.get(bridge) ?? {};
    listings.set(bridge, listing);
    return listing;
  };

  /** Identifiers can change with the child, so a list holds only for the one that gave it. */
  const lastList = (bridge: Bridge) => {
    const { last } = listingOf(bridge);
    return last?.childPid === childOf(bridge) ? last : undefined;
  };

  const adopt = Effect.fnUntraced(function* (bridge: Bridge, reply: JsonRpc.Reply) {
    const listing = listingOf(bridge);
    const childPid = childOf(bridge);
    const realPaths = new Map<string, string>();
    const open: Array<Listed> = [];
    for (const { identifier, path, isWindow } of Replies.workspacesIn(reply)) {
      const key = `${childPid} ${identifier} ${path}`;
      // A workspace stays where it was opened, even if a link in its path now points elsewhere.
      const real =
        listing.realPaths?.get(key) ?? (yield* realPath(path, { waitMillis: briefWaitMillis }));
      if (real !== undefined) realPaths.set(key, real);
      open.push({ identifier, path: real ?? path, isWindow, bridge, childPid });
    }
    listing.realPaths = realPaths;
    listing.last = { childPid, at: now(), open };
    return open;
  });

  const ask = Effect.fnUntraced(
    function* (bridge: Bridge) {
      const { tools, request } = bridge.upstream;
      const list = [Replies.listWorkspaces, Replies.listWindows].find(({ tool }) =>
        tools().has(tool),
      );
      if (list === undefined) return yield* adopt(bridge, JsonRpc.emptyResult);
      return yield* adopt(
        bridge,
        yield* Effect.timeout(request(Replies.toCall(list)), yield* patience),
      );
    },
    // A request that fails at once must not be repeated at once.
    Effect.catch(() => Effect.sleep("100 millis")),
    Effect.provideContext(config),
  );

  /** The last list, once it is under `maxAgeMillis` old or the request for a new one is `waitMillis` old. */
  const listOf = Effect.fnUntraced(function* (
    bridge: Bridge,
    maxAgeMillis: number,
    waitMillis: number,
  ) {
    if (!takesCalls(bridge)) return undefined;
    const last = lastList(bridge);
    if (last !== undefined && now() - last.at < maxAgeMillis) return last.open;

    const listing = listingOf(bridge);
    if (listing.asking === undefined || listing.asking.fiber.pollUnsafe() !== undefined) {
      const fiber = yield* Effect.forkIn(ask(bridge), scope, { startImmediately: true });
      listing.asking = { since: now(), fiber };
    }
    const { since, fiber } = listing.asking;
    yield* Effect.timeoutOption(Fiber.await(fiber), Math.max(0, since + waitMillis - now()));
    return lastList(bridge)?.open;
  });

  const list = Effect.fnUntraced(function* (maxAgeMillis: number, waitMillis: number) {
    while (true) {
      yield* bridges.ready;
      const all = bridges.all();
      const lists = yield* Effect.forEach(
        all,
        (bridge) => listOf(bridge, maxAgeMillis, waitMillis),
        {
          concurrency: all.length,
        },
      );
      if (lists.some(Predicate.isNotUndefined)) {
        return withoutRepeats(lists.flatMap((open) => open ?? []));
      }

      // None has ever answered. Go on when one does, or soon, since another Xcode may have come.
      const asked = all
        .filter(takesCalls)
        .flatMap((bridge) => listingOf(bridge).asking?.fiber ?? []);
      yield* Effect.raceAll([Effect.sleep(briefWaitMillis), ...asked.map(Fiber.await)]);
    }
  });

  const current = Effect.suspend(() =>
    list(0, bridges.all().length === 1 ? Infinity : longWaitMillis),
  );

  /** It had the path when it last answered, or it is running and has yet to answer. */
  const mayHave = (bridge: Bridge, path: string) => {
    const { name, calls } = stateOf(bridge);
    const hadIt = listingOf(bridge).last?.open.some((open) => open.path === path) === true;
    return hadIt || (calls === "wait" && name !== "waiting-for-xcode" && !lastList(bridge));
  };

  /** Otherwise the project would be opened in a second Xcode, and built with that one's compiler. */
  const awaitPossibleOwners = Effect.fnUntraced(function* (path: string) {
    for (const bridge of bridges.all()) {
      if (takesCalls(bridge) || !mayHave(bridge, path)) continue;
      const hasAnswered = yield* Effect.isSuccess(bridge.upstream.ready);
      const state = stateOf(bridge);
      if (hasAnswered || state.name === "waiting-for-xcode") continue;
      const cause = `${path} may be open in ${bridge.app()?.path}. ${state.cause}`;
      return yield* new CallError({ _tag: "Unavailable", state: { ...state, cause } });
    }
  });

  return {
    /** From the last lists, without asking. */
    known: (): List => bridges.all().flatMap((bridge) => lastList(bridge)?.open ?? []),
    /** From lists under `maxAgeMillis` old. An Xcode that is slow to answer counts with its last list. */
    recent: (maxAgeMillis: number) => list(maxAgeMillis, briefWaitMillis),
    /** From new lists, with a longer wait for them. Use it before deciding that something is not open. */
    current,
    /** The same, after waiting for any Xcode that cannot be asked yet and may have this path open. */
    currentFor: (path: string) =>
      bridges.lookAgain.pipe(
        Effect.andThen(() =>
          bridges.all().length === 1 ? Effect.void : awaitPossibleOwners(path),
        ),
        Effect.andThen(current),
      ),
    /** Whether its own Xcode still lists the workspace under that identifier. */
    confirm: ({ bridge, identifier, path, childPid }: Listed, maxAgeMillis: number) =>
      childPid === undefined
        ? Effect.succeed(true)
        : Effect.map(listOf(bridge, maxAgeMillis, briefWaitMillis), (open = []) =>
            open.some((each) => each.identifier === identifier && each.path === path),
          ),
    /** Stands for a workspace that Xcode does not list, so that calls which name it still take turns. */
    unlisted: (identifier: string): Listed => {
      const bridge = bridges.all().reduce((best, next) => (takesCalls(best) ? best : next));
      return { path: identifier, identifier, isWindow: true, bridge, childPid: undefined };
    },
    /** Takes in the reply to a client's own request for the list. */
    adopt,
    /** For when a workspace has been closed. */
    forget: (bridge: Bridge) => Effect.sync(() => void (listingOf(bridge).last = undefined)),
  };
});

export interface Listings extends Effect.Success<typeof make> {}

export const Listings = Context.Service<Listings>("xcode-mcp-bridge/Listings");

export const layer = Layer.effect(Listings, make);
