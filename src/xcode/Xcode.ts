/** Xcode as one upstream, which each agent uses as if it were its own. `callTool` is a call's whole path. */
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as Semaphore from "effect/Semaphore";
import * as DirectBridge from "../config/DirectBridge.ts";
import type { StdioSource, XcodeSource } from "../config/ServerSpec.ts";
import type { Call, ClientInfo } from "../contract/Call.ts";
import { Upstream } from "../contract/Upstream.ts";
import { memoizeLast } from "../platform/Memo.ts";
import * as Json from "../protocol/Json.ts";
import type * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Mcp from "../protocol/Mcp.ts";
import { methodNotFound } from "../protocol/ProtocolError.ts";
import * as Launcher from "../stdio/Launcher.ts";
import { repair } from "../tools/Repair.ts";
import { scopedIn } from "../tools/Turn.ts";
import * as Arguments from "./Arguments.ts";
import * as Definitions from "./Definitions.ts";
import * as Devices from "./devices/Devices.ts";
import * as Bridge from "./discovery/Bridge.ts";
import { Bridges } from "./discovery/Bridges.ts";
import * as Discovery from "./discovery/Discovery.ts";
import * as States from "./discovery/States.ts";
import * as Project from "./project/Project.ts";
import { isXcode } from "./Replies.ts";
import * as Reports from "./Reports.ts";
import { withFields } from "./results/Content.ts";
import * as Shorten from "./results/Shorten.ts";
import * as Verdict from "./results/Verdict.ts";
import { type Services, type ToolCall, workspaceArgumentOf } from "./ToolCall.ts";
import * as Tools from "./Tools.ts";
import * as Builds from "./workspace/Builds.ts";
import * as Leftovers from "./workspace/Leftovers.ts";
import * as Listings from "./workspace/Listings.ts";
import * as NavigatorPaths from "./workspace/NavigatorPaths.ts";
import * as OwnSelection from "./workspace/OwnSelection.ts";
import * as Records from "./workspace/Records.ts";
import * as Requests from "./workspace/Requests.ts";
import * as Workspace from "./workspace/Workspace.ts";
import * as WorkspaceError from "./WorkspaceError.ts";

const make = Effect.gen(function* () {
  const scope = yield* Effect.scope;
  const services = yield* Effect.context<Services | Workspace.Workspaces>();
  const bridges = yield* Bridges;
  const workspaces = yield* Workspace.Workspaces;
  const shorten = yield* Shorten.make;
  const leftOpen = yield* Leftovers.sweep;
  const watch = Reports.make();
  const locks = new WeakMap<ClientInfo, Semaphore.Semaphore>();

  /** One at a time for each client, so that its switch and the build after it join their queue in that order. */
  const findWorkspace = (call: ToolCall, argument: string | undefined) => {
    const { client } = call.caller;
    const find = Effect.gen(function* () {
      const project = yield* Project.of(call, argument);
      return { project, workspace: yield* workspaces.get(project.path) };
    });
    const lock = locks.get(client) ?? Semaphore.makeUnsafe(1);
    locks.set(client, lock);
    return call.traits.takesTurn ? lock.withPermit(find) : find;
  };

  const callTool = Effect.fnUntraced(function* (given: ToolCall, argument: string | undefined) {
    const call = yield* Arguments.check(given, bridges.tools());
    const { takesTurn, builds, run = Requests.send, runAlone = bridges.request } = call.traits;
    if (argument === undefined && !builds) return yield* runAlone(call);

    const { project, workspace } = yield* findWorkspace(call, argument);
    if (takesTurn) {
      yield* OwnSelection.reportExpected(call, workspace, project);
      yield* workspace.turn.take(call);
    }

    const attempt = Effect.gen(function* () {
      const open = yield* workspace.findOrOpen(call, project);
      // Where several Xcodes run, this one may take fewer arguments.
      const own = open.bridge.upstream.tools();
      if (own.get(call.tool) !== bridges.tools().get(call.tool)) yield* Arguments.check(given, own);
      if (takesTurn) yield* Builds.awaitUnfinished(call, open);
      const reply = yield* run(yield* NavigatorPaths.translate(call, open), open);
      const wasChosen = open.childPid !== undefined && open.identifier !== project.named;
      return wasChosen ? withFields(reply, { workspacePath: Json.encode(open.path) }) : reply;
    });
    // Xcode may be relaunched, or the workspace reopened, before Xcode has acted on the call.
    return yield* Effect.retry(attempt, { while: WorkspaceError.isOutdated, times: 3 });
  });

  const present = Effect.fnUntraced(function* (call: ToolCall, reply: JsonRpc.Reply) {
    const { attach, judge } = call.traits;
    const failure = Verdict.failureOf(judge, reply);
    if (failure !== undefined) Verdict.report(call, failure, Verdict.faultsIn(reply));
    return yield* shorten(call, attach ? yield* attach(reply) : reply);
  });

  const answer = Effect.fnUntraced(
    function* (given: ToolCall) {
      const call = yield* watch(given);
      // Before any wait, since a process that has ended can no longer be found.
      const locate = Effect.flatMap(call.caller.agent, (agent) => agent.locate(call));
      yield* Effect.forkIn(locate, scope, { startImmediately: true });
      // Only a server that is ready has told us which tools it has now.
      yield* bridges.ready;
      const argument = workspaceArgumentOf(bridges.tools().get(call.tool));
      return yield* callTool(call, argument).pipe(
        Effect.flatMap((reply) => present(call, reply)),
        Effect.catchTag("WorkspaceError", (error) =>
          Effect.succeed(WorkspaceError.toReply(error, argument)),
        ),
      );
    },
    scopedIn(scope),
    Effect.provideContext(services),
  );

  const request = (call: Call) => {
    const { method, tool, caller } = call;
    if (tool === Definitions.statusTool) {
      return Effect.succeed(Definitions.status(bridges.health()));
    }
    if (tool !== undefined && caller) {
      return answer({ ...call, tool, caller, traits: Tools.find(tool) });
    }
    // Xcode answers a method that it does not know with a result, in place of an error.
    return Mcp.offers(bridges.handshake(), Mcp.capabilityFor(method) ?? "")
      ? bridges.request(call)
      : Effect.fail(methodNotFound(method));
  };

  const handshake = memoizeLast(Definitions.withInstructions);
  const tools = memoizeLast(Definitions.forAgents);
  return Upstream.of({
    ...bridges,
    handshake: () => handshake(bridges.handshake()),
    tools: () => tools(bridges.tools()),
    statusTool: () => Definitions.statusTool,
    health: () => ({ ...bridges.health(), leftOpen: leftOpen() }),
    request,
  });
});

const layerServices = Layer.provideMerge(Workspace.layer, [
  Devices.layer,
  Listings.layer,
  Records.layer,
]);

/** A command of the user's is served as Xcode if its handshake says that it is, and otherwise as it comes. */
const chooseByHandshake = Effect.gen(function* () {
  const child = repair(yield* Upstream);
  const xcode = yield* make;
  const choose = memoizeLast((handshake: Json.Json | undefined) =>
    isXcode(handshake) ? xcode : child,
  );
  const chosen = () => choose(child.handshake());

  return Upstream.of({
    ...child,
    handshake: () => chosen().handshake(),
    tools: () => chosen().tools(),
    statusTool: () => chosen().statusTool?.(),
    health: () => chosen().health(),
    probe: Effect.suspend(() => chosen().probe),
    request: (call) =>
      child.handshake() === undefined
        ? Effect.flatMap(child.ready, () => chosen().request(call))
        : chosen().request(call),
  });
});

const layerCommand = (source: StdioSource) => {
  const runsMcpbridge = DirectBridge.recognise([source.command, ...source.args]) !== undefined;
  const launcher = Launcher.layerCommand(source, {
    needsApproval: (handshake) => runsMcpbridge || isXcode(handshake),
    approval: (handshake) => (isXcode(handshake) ? States.approval : undefined),
  });
  return Layer.effect(Upstream, chooseByHandshake).pipe(
    Layer.provide(layerServices),
    Layer.provide(Bridge.layerSingle),
    Layer.provide(Bridge.layerChild),
    Layer.provide(launcher),
  );
};

const layerRunning = (source: XcodeSource) =>
  Layer.effect(Upstream, make).pipe(
    Layer.provide(layerServices),
    Layer.provide(Discovery.layer(source)),
  );

export const layer = (source: XcodeSource | StdioSource) =>
  source.kind === "xcode" ? layerRunning(source) : layerCommand(source);
