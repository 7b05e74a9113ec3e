/** Opens a workspace that an agent needs. Xcode does not count who uses a headless copy, so this does, and closes it after the last. */
import * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Predicate from "effect/Predicate";
import type * as Scope from "effect/Scope";
import { currentPolicy } from "../../config/ServerSpec.ts";
import type { Caller } from "../../contract/Call.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import * as Program from "../../platform/Program.ts";
import * as Json from "../../protocol/Json.ts";
import { matchesAny } from "../../tools/Filter.ts";
import { type Bridge, Bridges, stateOf, takesCalls } from "../discovery/Bridges.ts";
import { runningXcodes } from "../discovery/Processes.ts";
import * as Replies from "../Replies.ts";
import { errorOf, resultOf } from "../results/Content.ts";
import type { Run } from "../ToolCall.ts";
import { WorkspaceError } from "../WorkspaceError.ts";
import * as Builds from "./Builds.ts";
import { type Listed, Listings } from "./Listings.ts";
import { Records } from "./Records.ts";
import * as Requests from "./Requests.ts";
import * as Selection from "./Selection.ts";
import * as Users from "./Users.ts";
import type { Open, Owner } from "./Workspace.ts";

export interface Copy {
  /** Opens a headless copy, or a window where Xcode has no tool for that. Callers share one attempt. */
  readonly open: (start?: Selection.Start) => Requests.Exchange<Listed>;
  /** Xcode lists a workspace before its start has been recorded. This waits for that. */
  readonly started: Effect.Effect<unknown>;
  readonly users: Users.Users;
  /** Keeps the copy open until the scope closes, and then for as long as the caller's agent lasts. */
  readonly use: (caller: Caller, open: Open) => Effect.Effect<unknown, never, Scope.Scope>;
  /** Gives the agents of a copy that the service opened before it was restarted some time to come back. */
  readonly resume: (open: Open) => Effect.Effect<unknown>;
  /** The Xcode that is to close the copy once nobody holds it. Undefined for a copy that is to stay. */
  closesIn: Bridge | undefined;
}

const listedWithinSeconds = 30;

const cannotOpen = (path: string, cause: string) =>
  new WorkspaceError({ _tag: "CannotOpen", path, cause });

/** The running app that a bridge is connected to. Undefined when there is no telling. */
export const appOf = Effect.fnUntraced(function* (bridge: Bridge) {
  const app = bridge.app();
  if (app?.pid !== undefined) return app.path;
  const running = (yield* runningXcodes).filter(({ isServer }) => !isServer);
  const only = running.length === 1 && app === undefined ? running[0] : undefined;
  return (running.find(({ pid }) => String(pid) === process.env.MCP_XCODE_PID) ?? only)?.path;
});

/** `open -a` would launch an Xcode that is not running. */
const openWindow = Effect.fnUntraced(function* (bridge: Bridge, path: string) {
  const app = yield* appOf(bridge);
  if (app === undefined) {
    return yield* cannotOpen(path, "It cannot tell which running Xcode it is connected to.");
  }

  const { status, stderr } = yield* Program.output("open", ["-g", "-a", app, path]);
  if (status !== 0) return yield* cannotOpen(path, `\`open\` said: ${stderr.trim().slice(0, 300)}`);
});

const openHeadless = Effect.fnUntraced(function* ({ upstream }: Bridge, path: string) {
  const seconds = (yield* currentPolicy).callTimeoutSeconds;
  const request = upstream.request(Replies.toCall(Replies.openWorkspace, { path }));
  const reply = yield* Effect.timeoutOrElse(request, {
    duration: Duration.seconds(seconds),
    orElse: () =>
      cannotOpen(path, `Xcode did not answer in ${seconds} s, and may be showing a dialog.`),
  });
  const refusal = errorOf(reply);
  if (refusal !== undefined) return yield* cannotOpen(path, `Xcode said: ${refusal}`);
});

const chooseXcode = Effect.fnUntraced(function* (path: string, original: Listed | undefined) {
  const { tool } = Replies.openWorkspace;
  if (matchesAny((yield* currentPolicy).denyTools)(tool)) {
    return yield* cannotOpen(path, `The tool filters deny ${tool}.`);
  }
  const usable = (yield* Bridges).all().filter(takesCalls);
  const bridge =
    usable.find((each) => each === original?.bridge) ??
    usable.find((each) => stateOf(each).name !== "unresponsive") ??
    usable[0];
  return bridge ?? (yield* new WorkspaceError({ _tag: "Outdated" }));
});

export const make = Effect.fnUntraced(function* (workspace: Owner) {
  const { path } = workspace;
  const scope = yield* Effect.scope;
  const listings = yield* Listings;
  const records = yield* Records;
  let holds = 0;
  let opening: Fiber.Fiber<Listed, Effect.Error<ReturnType<Copy["open"]>>> | undefined;

  const listed = Effect.map(listings.current, (all) => all.filter((each) => each.path === path));

  const closeIfUnused = Effect.gen(function* () {
    const open = (yield* listed).find(({ isWindow }) => !isWindow);
    if (open) yield* Builds.untilFinished({ ...open, record: yield* records.ofWorkspace(open) });
    if (holds > 0 || copy.closesIn === undefined) return;
    copy.closesIn = undefined;
    if (open === undefined) return;
    yield* Effect.logInfo(`Closing ${path}, which no agent uses any more.`);
    yield* Effect.ensuring(
      Requests.tell(open, Replies.closeWorkspace),
      listings.forget(open.bridge),
    );
  });

  const release = () =>
    --holds === 0 && copy.closesIn
      ? workspace.whenIdle("closing of the headless copy", copy.closesIn, closeIfUnused)
      : Effect.void;
  const acquire = Effect.sync(() => holds++);
  const hold = Effect.andThen(workspace.hold, Effect.acquireRelease(acquire, release));

  const attempt = Effect.fnUntraced(function* (start: Selection.Start) {
    yield* hold;
    const bridge = yield* chooseXcode(path, start.original);
    const originals = start.original && (yield* Selection.usersIn(start.original));
    yield* Effect.logInfo(`Opening ${path}.`);
    const asCopy = bridge.upstream.tools().has(Replies.openWorkspace.tool);
    if (asCopy) {
      yield* openHeadless(bridge, path);
      copy.closesIn = bridge;
    } else {
      yield* openWindow(bridge, path);
    }

    const find = Effect.map(listed, (all) => all.find(({ isWindow }) => isWindow) ?? all[0]);
    const open = yield* AwakeClock.pollUntil(
      find,
      Predicate.isNotUndefined,
      `${listedWithinSeconds} seconds`,
    );
    if (open === undefined) {
      return yield* cannotOpen(path, `Xcode did not list it within ${listedWithinSeconds} s.`);
    }
    // A window that is listed after a copy was asked for is the user's.
    if (open.isWindow !== asCopy) {
      const opened = {
        openedAs: open.identifier,
        openedIn: open.bridge.app()?.pid,
        isLeftOpen: undefined,
      };
      yield* (yield* records.ofWorkspace(open)).update(opened);
      yield* Selection.startFrom(open, start, originals);
    }
    return open;
  }, Effect.scoped);

  const users = yield* Users.make(hold);
  const copy: Copy = {
    // Forked, so that it goes on whichever of its callers gives up.
    open: Effect.fnUntraced(function* (start = {}) {
      if (opening === undefined || opening.pollUnsafe() !== undefined) {
        opening = yield* Effect.forkIn(attempt(start), scope, { startImmediately: true });
      }
      return yield* Fiber.join(opening);
    }),
    started: Effect.suspend(() =>
      opening && opening.pollUnsafe() === undefined
        ? Effect.timeoutOption(Fiber.await(opening), "5 seconds")
        : Effect.void,
    ),
    users,
    use: (caller, { record, identifier, bridge }) => {
      // A copy that the service opened before it was restarted is still its own to close.
      if (record.get().openedAs === identifier) copy.closesIn = bridge;
      return Effect.andThen(hold, users.join(caller));
    },
    resume: ({ record, identifier, bridge }) => {
      if (copy.closesIn !== undefined || record.get().openedAs !== identifier) return Effect.void;
      copy.closesIn = bridge;
      const wait = Effect.scoped(Effect.andThen(hold, Effect.sleep("10 minutes")));
      return Effect.forkIn(wait, scope, { startImmediately: true });
    },
    closesIn: undefined,
  };
  return copy;
});

const staysOpen = (why: string) => resultOf(Json.encode({ message: why }));

/** Only the last agent that uses a copy really closes it, and nobody closes a window. */
export const close: Run = Effect.fnUntraced(function* (call, open) {
  const { path, workspace, bridge } = open;
  if (open.childPid === undefined) return yield* Requests.send(call, open);
  if (open.isWindow) return staysOpen(`${path} is a window of the user's, so it stays open.`);

  const agent = yield* call.caller.agent;
  let others = yield* workspace.copy.users.leave(agent);
  if (others.length === 0) {
    // The calls that are queued on it come first, and may be other agents'.
    yield* workspace.turn.take(call);
    yield* Builds.awaitUnfinished(call, open);
    others = yield* workspace.copy.users.leave(agent);
  }
  workspace.copy.closesIn = others.length > 0 ? bridge : undefined;
  if (others.length === 0) {
    return yield* Effect.ensuring(Requests.send(call, open), (yield* Listings).forget(bridge));
  }

  const names = others.slice(0, 10).map(({ name }) => name);
  const verb = others.length > 1 ? "are" : "is";
  return staysOpen(
    `You have left ${path}. It stays open until ${names.join(" and ")} ${verb} done with it.`,
  );
});
