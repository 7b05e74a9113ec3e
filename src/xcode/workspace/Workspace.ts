/**
 * A project's path as agents share it, for as long as an agent or a call holds it. One path can be open in
 * several tabs, in several Xcodes and as a headless copy. They build into one folder, so they have one turn.
 */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as FiberMap from "effect/FiberMap";
import * as Layer from "effect/Layer";
import * as RcMap from "effect/RcMap";
import * as Scope from "effect/Scope";
import type { Call, Caller } from "../../contract/Call.ts";
import * as Json from "../../protocol/Json.ts";
import * as Turn from "../../tools/Turn.ts";
import { type Bridge, Bridges, takesCalls } from "../discovery/Bridges.ts";
import type { Services, ToolCall } from "../ToolCall.ts";
import { WorkspaceError } from "../WorkspaceError.ts";
import * as Builds from "./Builds.ts";
import * as Copy from "./Copy.ts";
import * as Identifiers from "./Identifiers.ts";
import { type Listed, Listings, pathsOf, reportRoute } from "./Listings.ts";
import { type LearnedIdentifier, Records, type WorkspaceRecord } from "./Records.ts";
import type { Exchange } from "./Requests.ts";
import * as Selection from "./Selection.ts";
import * as Users from "./Users.ts";

/** The workspace that a call means. It need not be open. */
export interface Project {
  readonly path: string;
  /** What the call gave as its `tabIdentifier` or `workspaceIdentifier`. */
  readonly named?: string | undefined;
  /** Present when that is an identifier. Such a call opens nothing. */
  readonly learned?: LearnedIdentifier;
  /** Xcode lists nothing that we can read, so only Xcode can judge the call. `path` is then its identifier. */
  readonly isUnlisted?: boolean;
  readonly start?: Selection.Start;
}

/** The window or headless copy that a call goes to. */
export interface Open extends Listed {
  readonly workspace: Workspace;
  readonly record: WorkspaceRecord;
  /** For whom the service's own requests are made. */
  readonly caller?: Caller | undefined;
}

export interface Workspace {
  readonly path: string;
  readonly turn: Turn.Turn;
  /** Each tab's editor has a turn of its own, by its identifier. */
  readonly editors: Map<string, Turn.Turn>;
  readonly copy: Copy.Copy;
  readonly selection: Selection.Memory;
  /** The latest call that built, which Xcode may be working on even after it has ended here. */
  lastBuild: Call | undefined;
  /** Takes up what an earlier child or run of the service left undone. */
  readonly resume: (listed: Listed, record: WorkspaceRecord) => Effect.Effect<unknown>;
  /** Whose test run or launch is under way. */
  launching?: Builds.Author | undefined;
  readonly findOrOpen: (call: ToolCall, project: Project) => Exchange<Open>;
}

/** What the parts of a workspace use of it. */
export interface Owner {
  readonly path: string;
  /** Keeps the workspace until the scope closes. */
  readonly hold: Effect.Effect<unknown, never, Scope.Scope>;
  /** Runs a request of the service's own in a turn, soon after no call wants one. `name` is shown to calls that wait. */
  readonly whenIdle: (name: string, bridge: Bridge, work: Exchange<unknown>) => Effect.Effect<void>;
}

export interface Workspaces {
  readonly get: (path: string) => Effect.Effect<Workspace, never, Scope.Scope>;
}

export const Workspaces = Context.Service<Workspaces>("xcode-mcp-bridge/Workspaces");

/** Lets an agent's next call follow at once, and is too short for the user to have built meanwhile. */
const idleDelay = "2 seconds";
/** After this the work is dropped, until Xcode connects again. */
const longestWaitForXcode = "10 minutes";

const ownCall = (name: string): Call => ({ method: name, params: Json.noMembers });

const make = Effect.fnUntraced(function* (
  path: string,
  hold: Owner["hold"],
  background: Scope.Scope,
) {
  const services = yield* Effect.context<Services>();
  const bridges = yield* Bridges;
  const listings = yield* Listings;
  const records = yield* Records;
  const turn = Turn.make(bridges.ready);
  const pending = yield* FiberMap.make<string>();
  const users = yield* Users.make(hold);

  const inTurn = (name: string, work: Exchange<unknown>) =>
    Effect.andThen(turn.take(ownCall(name)), work).pipe(
      Effect.catch(({ message }) => Effect.logInfo(`The ${name} for ${path} failed. ${message}`)),
      Turn.scopedIn(background),
      Effect.provideContext(services),
    );

  const whenIdle: Owner["whenIdle"] = (name, bridge, work) =>
    Effect.gen(function* () {
      yield* hold;
      do {
        yield* turn.free.await;
        yield* Effect.timeout(bridge.untilTakingCalls, longestWaitForXcode);
        yield* Effect.sleep(idleDelay);
      } while (!turn.free.isOpen() || !takesCalls(bridge));
      yield* inTurn(name, work);
    }).pipe(
      Effect.scoped,
      Effect.ignore,
      FiberMap.run(pending, name, { onlyIfMissing: true, startImmediately: true }),
      Effect.asVoid,
    );

  const copy = yield* Copy.make({ path, hold, whenIdle });

  /** The windows that may show an agent's selection in place of the user's. */
  const switched = new Map<WorkspaceRecord, Open>();
  const returnName = "return of the user's selection";

  const returnSelections = Effect.gen(function* () {
    for (const [record, { bridge }] of switched) {
      switched.delete(record);
      const open = takesCalls(bridge) ? yield* listings.current : [];
      const window = open.find(
        (each) => each.path === path && each.isWindow && each.bridge === bridge,
      );
      if (window === undefined) continue;
      yield* Builds.untilFinished({ ...window, record });
      yield* Selection.returnToUser({ ...window, workspace, record });
    }
  });

  const returnSoon = (window: Open) => {
    if (!Selection.showsAgents(window.record)) return Effect.void;
    switched.set(window.record, window);
    return whenIdle(returnName, window.bridge, returnSelections);
  };

  // The service may be stopping right after an agent's build.
  yield* Effect.addFinalizer(() =>
    switched.size > 0 && turn.free.isOpen()
      ? Effect.timeoutOption(inTurn(returnName, returnSelections), "1 second")
      : Effect.void,
  );

  const findListed = Effect.fnUntraced(function* ({ traits }: ToolCall, project: Project) {
    const { learned, isUnlisted } = project;
    if (isUnlisted) return listings.unlisted(path);

    // Only a headless copy can be closed.
    const pick = (open: ReadonlyArray<Listed>) =>
      learned
        ? Identifiers.asLearned(learned, open)
        : Identifiers.withPath(path, open, !traits.closesWorkspace);
    // However old the list is, `Requests.send` checks the identifier before the call is sent.
    const known = yield* pick(yield* listings.recent(Infinity));
    if (known !== undefined) return known;

    const open = yield* listings.currentFor(path);
    const found = yield* pick(open);
    if (found !== undefined) return found;
    if (!learned && !traits.closesWorkspace) return yield* copy.open(project.start);
    return yield* new WorkspaceError({ _tag: "NoLongerOpen", path, open: pathsOf(open) });
  });

  const findOrOpen = Effect.fnUntraced(function* (call: ToolCall, project: Project) {
    const { caller, traits } = call;
    const listed = yield* findListed(call, project);
    yield* copy.started;
    const open: Open = { ...listed, workspace, caller, record: yield* records.ofWorkspace(listed) };
    reportRoute(call, open);

    yield* users.join(caller);
    if (open.isWindow) yield* Effect.addFinalizer(() => returnSoon(open));
    else if (!traits.closesWorkspace) yield* copy.use(caller, open);
    return open;
  });

  const workspace: Workspace = {
    path,
    turn,
    editors: new Map(),
    copy,
    selection: { users: undefined, toldOfLoss: undefined },
    lastBuild: undefined,
    resume: (listed, record) => {
      const open = { ...listed, workspace, record };
      return listed.isWindow ? returnSoon(open) : copy.resume(open);
    },
    findOrOpen,
  };
  return workspace;
});

export const layer = Layer.effect(
  Workspaces,
  Effect.gen(function* () {
    const background = yield* Scope.fork(yield* Effect.scope, "parallel");
    const get = (path: string): ReturnType<Workspaces["get"]> => RcMap.get(byPath, path);
    const byPath = yield* RcMap.make({
      lookup: (path: string) =>
        make(
          path,
          Effect.suspend(() => get(path)),
          background,
        ),
    });
    return { get };
  }),
);
