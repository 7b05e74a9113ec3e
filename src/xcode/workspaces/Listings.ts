/** Which workspaces each Xcode has open. Each is asked once at a time, and none waits for another. */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Layer from "effect/Layer";
import * as Predicate from "effect/Predicate";
import { CallError } from "../../contract/CallError.ts";
import { Upstream } from "../../contract/Upstream.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import { realPath } from "../../platform/RealPath.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import { contentOf } from "../results/Content.ts";
import { type Xcode, Xcodes } from "../Xcodes.ts";
import { toolCall, type Workspace } from "./WorkspaceCall.ts";

export interface Listings {
  /** From lists under `maxAgeMillis` old. An Xcode that is slow to answer counts with its last list. */
  readonly recent: (maxAgeMillis: number) => Effect.Effect<ReadonlyArray<Workspace>, CallError>;
  /** From new lists, with a longer wait for them. Use it before deciding that something is not open. */
  readonly current: Effect.Effect<ReadonlyArray<Workspace>, CallError>;
  /** The same, after waiting for any Xcode that cannot be asked yet and may have this path open. */
  readonly currentFor: (path: string) => Effect.Effect<ReadonlyArray<Workspace>, CallError>;
  /** Whether the workspace's own Xcode still lists it under that identifier. */
  readonly confirm: (workspace: Workspace, maxAgeMillis: number) => Effect.Effect<boolean>;
  /** Takes in the reply to a client's own request for the list. */
  readonly adopt: (xcode: Xcode, reply: JsonRpc.Reply) => Effect.Effect<ReadonlyArray<Workspace>>;
  /** When the service last asked for a list that it then got, by `AwakeClock`. */
  readonly lastAnsweredAskAt: (xcode: Xcode) => number;
  /** The service has asked for a list, and has waited in vain. */
  readonly isOverdue: (xcode: Xcode) => boolean;
  /** For when a workspace has been opened or closed. */
  readonly forget: (xcode: Xcode) => void;
}

export const Listings = Context.Service<Listings>("xcode-mcp-bridge/Listings");

interface Listing {
  readonly childPid: number | undefined;
  readonly at: number;
  readonly workspaces: ReadonlyArray<Workspace>;
}

interface Asking {
  readonly since: number;
  readonly fiber: Fiber.Fiber<unknown>;
}

export const listTools = ["XcodeListWorkspaces", "XcodeListWindows"];

/** An Xcode that answers one call at a time says nothing during a build. */
const briefWaitMillis = 1_000;
const longWaitMillis = 5_000;
const lostAfter = "1 minute";

const linePattern = /(tab|workspace)Identifier: ([^,\n]+), workspacePath: ([^\n]+)/g;

/** With the paths as Xcode wrote them. */
export const listedIn = (reply: JsonRpc.Reply) => {
  const message = Json.string(contentOf(reply).get("message")) ?? "";
  return Array.from(message.matchAll(linePattern), ([line, kind, identifier = "", path = ""]) => ({
    line,
    identifier,
    path,
    isWindow: kind === "tab" || !identifier.startsWith("workspace"),
  }));
};

export const childOf = (xcode: Xcode) => xcode.upstream.health().child?.pid;
export const takesCalls = (xcode: Xcode) => xcode.upstream.health().state.calls === "send";

/** Every bridge of Xcode 27 lists the same headless copies. */
const withoutRepeats = (workspaces: ReadonlyArray<Workspace>) => {
  const copies = new Set<string>();
  return workspaces.filter(
    ({ isWindow, path }) => isWindow || (!copies.has(path) && copies.add(path)),
  );
};

const make = Effect.gen(function* () {
  const scope = yield* Effect.scope;
  const now = yield* AwakeClock.reader;
  const upstream = yield* Upstream;
  const xcodes = yield* Xcodes;
  const listings = new WeakMap<Xcode, Listing>();
  /** Where each listed path led when it was first found, by its child and its line in the list. */
  const realPaths = new WeakMap<Xcode, ReadonlyMap<string, string>>();
  const askings = new WeakMap<Xcode, Asking>();
  const answeredAsks = new WeakMap<Xcode, number>();

  /** Identifiers can change with the child, so a list holds only for the one that gave it. */
  const lastListing = (xcode: Xcode) => {
    const listing = listings.get(xcode);
    return listing?.childPid === childOf(xcode) ? listing : undefined;
  };

  const adopt: Listings["adopt"] = Effect.fnUntraced(function* (xcode, reply) {
    const childPid = childOf(xcode);
    const before = realPaths.get(xcode);
    const found = new Map<string, string>();
    const workspaces: Array<Workspace> = [];
    for (const { line, identifier, path, isWindow } of listedIn(reply)) {
      const key = `${childPid} ${line}`;
      // A workspace stays where it was opened, even if a link in its path now points elsewhere.
      const real = before?.get(key) ?? (yield* realPath(path));
      if (real !== undefined) found.set(key, real);
      workspaces.push({ identifier, path: real ?? path, isWindow, xcode, childPid });
    }
    realPaths.set(xcode, found);
    listings.set(xcode, { childPid, at: now(), workspaces });
    return workspaces;
  });

  const ask = Effect.fnUntraced(
    function* (xcode: Xcode, since: number) {
      const tool = listTools.find((name) => xcode.upstream.tools().has(name));
      const reply =
        tool === undefined ? JsonRpc.emptyResult : yield* xcode.upstream.request(toolCall(tool));
      answeredAsks.set(xcode, since);
      yield* adopt(xcode, reply);
    },
    Effect.timeout(lostAfter),
    Effect.ignore(),
  );

  const startAsking = Effect.fnUntraced(function* (xcode: Xcode) {
    const earlier = askings.get(xcode);
    if (earlier !== undefined && earlier.fiber.pollUnsafe() === undefined) return earlier;
    const since = now();
    const asking = {
      since,
      fiber: yield* Effect.forkIn(ask(xcode, since), scope, { startImmediately: true }),
    };
    askings.set(xcode, asking);
    return asking;
  });

  const listingOf = Effect.fnUntraced(function* (
    xcode: Xcode,
    maxAgeMillis: number,
    waitMillis: number,
  ) {
    if (!takesCalls(xcode)) return undefined;
    const last = lastListing(xcode);
    if (last !== undefined && now() - last.at < maxAgeMillis) return last;

    const { since, fiber } = yield* startAsking(xcode);
    yield* Effect.timeoutOption(Fiber.await(fiber), Math.max(0, since + waitMillis - now()));
    return lastListing(xcode);
  });

  const list = Effect.fnUntraced(function* (maxAgeMillis: number, waitMillis: number) {
    while (true) {
      yield* upstream.ready;
      const answers = yield* Effect.forEach(
        xcodes.all(),
        (xcode) => listingOf(xcode, maxAgeMillis, waitMillis),
        {
          concurrency: xcodes.all().length,
        },
      );
      if (answers.some(Predicate.isNotUndefined)) {
        return withoutRepeats(answers.flatMap((listing) => listing?.workspaces ?? []));
      }
      yield* Effect.sleep("100 millis");
    }
  });

  const current = Effect.suspend(() =>
    list(0, xcodes.all().length === 1 ? Infinity : longWaitMillis),
  );

  /** It had the path when it last answered, or it is running and has yet to answer. */
  const mayHave = (xcode: Xcode, path: string) => {
    const { name, calls } = xcode.upstream.health().state;
    const hadIt = listings.get(xcode)?.workspaces.some((open) => open.path === path) === true;
    return hadIt || (calls === "wait" && name !== "waiting-for-xcode" && !lastListing(xcode));
  };

  /** Otherwise the project would be opened in a second Xcode, and built with that one's compiler. */
  const awaitPossibleOwners = Effect.fnUntraced(function* (path: string) {
    for (const xcode of xcodes.all()) {
      if (takesCalls(xcode) || !mayHave(xcode, path)) continue;
      const hasAnswered = yield* Effect.isSuccess(xcode.upstream.ready);
      const { state } = xcode.upstream.health();
      if (hasAnswered || state.name === "waiting-for-xcode") continue;
      const cause = `${path} may be open in ${xcode.app()?.path}. ${state.cause}`;
      return yield* new CallError({ _tag: "Unavailable", state: { ...state, cause } });
    }
  });

  return Listings.of({
    recent: (maxAgeMillis) => list(maxAgeMillis, briefWaitMillis),
    current,
    currentFor: (path) =>
      xcodes.all().length === 1 ? current : Effect.andThen(awaitPossibleOwners(path), current),
    confirm: ({ xcode, identifier, path }, maxAgeMillis) =>
      Effect.map(listingOf(xcode, maxAgeMillis, briefWaitMillis), (listing) =>
        (listing?.workspaces ?? []).some(
          (open) => open.identifier === identifier && open.path === path,
        ),
      ),
    adopt,
    lastAnsweredAskAt: (xcode) => answeredAsks.get(xcode) ?? -Infinity,
    isOverdue: (xcode) => {
      const since = askings.get(xcode)?.since ?? Infinity;
      return since !== answeredAsks.get(xcode) && now() - since >= briefWaitMillis;
    },
    forget: (xcode) => listings.delete(xcode),
  });
});

export const layer = Layer.effect(Listings, make);
