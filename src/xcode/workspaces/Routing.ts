/** Gives each call to the workspace that its agent means, and names that workspace in the result. */
import * as Effect from "effect/Effect";
import * as Semaphore from "effect/Semaphore";
import type { Call, Caller } from "../../contract/Call.ts";
import type { Upstream } from "../../contract/Upstream.ts";
import * as Json from "../../protocol/Json.ts";
import { invalidParam } from "../../protocol/ProtocolError.ts";
import { isXcode } from "../Identity.ts";
import { withFields } from "../results/Content.ts";
import { traitsOf, workspaceArgumentIn, workspaceArguments } from "../Tools.ts";
import { Xcodes } from "../Xcodes.ts";
import * as Builds from "./Builds.ts";
import { listTools, takesCalls } from "./Listings.ts";
import * as Resolver from "./Resolver.ts";
import { takesTurn } from "./Turns.ts";
import type { Workspace } from "./WorkspaceCall.ts";
import { toReply } from "./WorkspaceError.ts";

type ToolCall = Call & { readonly tool: string; readonly caller: Caller };

const isToolCall = (call: Call): call is ToolCall =>
  call.tool !== undefined && call.caller !== undefined;

/** Xcode can be relaunched while a call waits, and again while it waits anew. */
const maxAttempts = 4;

/** Either name is taken, since a client may hold the tool list of another Xcode. Models send "" and null for none. */
const givenWorkspace = ({ params }: Call, argument: string | undefined) => {
  const args = Json.members(params.get("arguments"));
  const given = [argument ?? "", ...workspaceArguments].map((name) => args.get(name));
  return given.find((value) => value !== undefined && value !== "null" && value !== '""');
};

export const routing = Effect.fnUntraced(function* (next: Upstream) {
  const scope = yield* Effect.scope;
  const xcodes = yield* Xcodes;
  const resolver = yield* Resolver.make;
  const guessBlocker = yield* Builds.makeGuesser;
  const locks = new WeakMap<object, Semaphore.Semaphore>();

  /** Stands for a workspace that Xcode does not list, so that calls which name it still take turns. */
  const unlisted = (identifier = ""): Workspace | undefined => {
    const xcode = xcodes.all().find(takesCalls) ?? xcodes.all()[0];
    return xcode && { path: identifier, identifier, isWindow: true, xcode, childPid: undefined };
  };

  /** So that a client's switch and the build after it join their queue in that order. */
  const inOrder = <A, E>({ client }: Caller, resolve: Effect.Effect<A, E>) => {
    const lock = locks.get(client) ?? Semaphore.makeUnsafe(1);
    locks.set(client, lock);
    return lock.withPermit(resolve);
  };

  const send = ({ call, traits, named }: Resolver.Request, found: Workspace | undefined) => {
    const workspace = found ?? unlisted(named);
    call.onRouted?.({
      xcode: workspace?.xcode.app(),
      workspace: found?.path,
      guessBlocker: guessBlocker(call, workspace?.xcode),
    });
    const routed = workspace ? { ...call, traits, workspace } : call;
    const wasChosen = found !== undefined && found.identifier !== named;
    return Effect.map(next.request(routed), (reply) =>
      wasChosen ? withFields(reply, { workspacePath: Json.encode(found.path) }) : reply,
    );
  };

  /** `WorkspaceChanged` promises that Xcode has not acted on the call, so it is safe to send it again. */
  const sendUntilTaken = Effect.fnUntraced(function* (
    request: Resolver.Request,
    first: Workspace | undefined,
  ) {
    let found = first;
    for (let attempt = 1; attempt < maxAttempts; attempt++) {
      const reply = yield* Effect.catchIf(
        send(request, found),
        ({ reason }) => reason._tag === "WorkspaceChanged",
        () => Effect.undefined,
      );
      if (reply !== undefined) return reply;
      found = found && (yield* resolver.resolveAgain(request, found));
    }
    return yield* send(request, found);
  });

  const route = Effect.fnUntraced(function* (call: ToolCall) {
    const { tool, caller } = call;
    call.onRouted?.({ guessBlocker: guessBlocker(call, undefined) });

    const traits = traitsOf(tool);
    const tools = next.tools();
    const argument = workspaceArgumentIn(tools, tool);
    if (argument === undefined && !traits.builds) return yield* next.request(call);

    const given = givenWorkspace(call, argument);
    if (given !== undefined && !Json.isString(given)) {
      return yield* invalidParam(argument ?? "tabIdentifier", "a string");
    }
    const named = Json.string(given);
    const request = { call, traits, named };
    const canResolve = argument !== undefined && listTools.some((name) => tools.has(name));
    const resolve = canResolve ? resolver.resolve(request) : Effect.undefined;
    const found = yield* takesTurn(traits) ? inOrder(caller, resolve) : resolve;
    return yield* sendUntilTaken(request, found);
  });

  const locateAndRoute = Effect.fnUntraced(function* (call: ToolCall) {
    // Before any wait, since a process that has ended can no longer be found.
    const locate = Effect.flatMap(call.caller.agent, (agent) => agent.locate(call));
    yield* Effect.forkIn(locate, scope, { startImmediately: true });
    // Only a server that is ready has told us which tools it has now.
    yield* next.ready;
    return yield* Effect.catchTag(route(call), "WorkspaceError", (error) =>
      Effect.succeed(toReply(error, workspaceArgumentIn(next.tools(), call.tool))),
    );
  });

  const request: Upstream["request"] = (call) => {
    if (!isToolCall(call)) return next.request(call);
    const routeIfXcode = () =>
      isXcode(next.handshake()) ? locateAndRoute(call) : next.request(call);
    // Without a handshake, we do not know yet whether the server is Xcode.
    return next.handshake() ? routeIfXcode() : Effect.flatMap(next.ready, routeIfXcode);
  };

  return { ...next, request };
});
