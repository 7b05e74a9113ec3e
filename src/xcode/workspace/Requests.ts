/** Sends a client's call, or a request of the service's own, to a workspace that is open. */
import * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Schedule from "effect/Schedule";
import type * as Scope from "effect/Scope";
import { currentPolicy } from "../../config/ServerSpec.ts";
import { type Call, type CallEvent, isAbandoned } from "../../contract/Call.ts";
import { CallError, type RequestError } from "../../contract/CallError.ts";
import * as Json from "../../protocol/Json.ts";
import type * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Turn from "../../tools/Turn.ts";
import { childOf } from "../discovery/Bridges.ts";
import * as Replies from "../Replies.ts";
import { contentOf, errorOf } from "../results/Content.ts";
import { type Run, type Services, type ToolCall, workspaceArgumentOf } from "../ToolCall.ts";
import { WorkspaceError } from "../WorkspaceError.ts";
import { appName, isNumbered, type Listed, Listings, patience } from "./Listings.ts";
import type { Open } from "./Workspace.ts";

export type Exchange<A> = Effect.Effect<A, RequestError | WorkspaceError, Services | Scope.Scope>;

type Addressee = Listed & Pick<Open, "caller">;

export const offers = ({ bridge }: Listed, { tool }: { readonly tool: string }): boolean =>
  bridge.upstream.tools().has(tool);

const outdated = () => new WorkspaceError({ _tag: "Outdated" });

/** Writes in Xcode's own identifier, and sends the call to the child that listed it. */
const deliver = Effect.fnUntraced(function* (call: Call & { tool: string }, open: Listed) {
  const { bridge, childPid, identifier } = open;
  if (childPid !== undefined && childOf(bridge) !== childPid) return yield* outdated();

  let { params } = call;
  const argument = workspaceArgumentOf(bridge.upstream.tools().get(call.tool));
  if (argument !== undefined && identifier !== "") {
    const given = { tabIdentifier: undefined, workspaceIdentifier: undefined };
    const args = Json.patch(params.get("arguments"), {
      ...given,
      [argument]: Json.encode(identifier),
    });
    params = Json.assign(params, { arguments: args });
  }

  const reply = yield* bridge.upstream.request({ ...call, params, onlyToChild: childPid });
  if (!Replies.errors.unknownIdentifier.test(errorOf(reply) ?? "")) return reply;
  // Only a new list will do, though an Xcode that is busy with a build is slow to give one.
  const listings = yield* Listings;
  if (childPid !== undefined) yield* listings.current;
  return (yield* listings.confirm(open, Infinity)) ? reply : yield* outdated();
});

/**
 * How old a list may be and still vouch for the identifier. Xcode refuses a random identifier that has lapsed,
 * but it might give a closed window's number to another project.
 */
const maxListAgeMillis = ({ traits }: ToolCall, open: Listed) => {
  if (!isNumbered(open.identifier)) return Infinity;
  if (traits.changesFiles) return 50;
  // Skip the list of windows here: this call has just asked that tab for its scheme.
  if (traits.takesTurn && offers(open, Replies.listRunDestinations)) return Infinity;
  if (traits.builds) return 50;
  return traits.reads ? 1_000 : Infinity;
};

/** Interrupting it passes the cancellation on. */
export const send = Effect.fnUntraced(function* (call: ToolCall, open: Listed) {
  const { tool, traits } = call;
  const { bridge, path } = open;
  if (!(yield* (yield* Listings).confirm(open, maxListAgeMillis(call, open)))) {
    return yield* outdated();
  }
  if (open.childPid !== undefined && !offers(open, call)) {
    const xcode = [appName(bridge), bridge.app()?.version].join(" ").trim();
    return yield* new WorkspaceError({ _tag: "ToolMissing", tool, path, xcode });
  }
  if ((traits.takesTurn || traits.changesFiles) && (yield* isAbandoned(call))) {
    return yield* new CallError({ _tag: "AgentEnded" });
  }
  return yield* deliver(call, open);
});

/**
 * For work that only its reply shows the end of. If the caller gives up, Xcode is not told,
 * and the call's scope stays open until the reply comes, or for at most `limit`.
 */
export const toItsEnd = Effect.fnUntraced(function* <C extends Call, A, E, R>(
  call: C,
  limit: Duration.Input,
  request: (call: C) => Effect.Effect<A, E, R>,
) {
  let isSent = false;
  const report = (event: CallEvent) => {
    isSent ||= event._tag === "Sent";
    call.report?.(event);
  };
  const fiber = yield* Effect.forkScoped(request({ ...call, report }), { startImmediately: true });
  const lateReply = Effect.interruptible(Effect.timeoutOption(Fiber.await(fiber), limit));
  yield* Effect.addFinalizer(() => (isSent ? lateReply : Effect.void));
  return yield* Effect.interruptible(Fiber.join(fiber));
}, Effect.uninterruptible);

const withDeadline = Effect.fnUntraced(function* <A>(
  { tool, decode }: Replies.Request<A>,
  request: Exchange<JsonRpc.Reply>,
) {
  const seconds = (yield* currentPolicy).callTimeoutSeconds;
  const reply = yield* Effect.timeoutOrElse(request, {
    duration: Duration.seconds(seconds),
    orElse: () => new WorkspaceError({ _tag: "Unanswered", tool, seconds }),
  });
  const members = contentOf(reply);
  return { ...decode(members), error: errorOf(reply), members };
});

/** A read of the service's own. It is repeated while there is no answer, which may have been lost. */
export const ask = Effect.fnUntraced(function* <A>(
  open: Addressee,
  request: Replies.Request<A>,
  args?: object,
) {
  const call = { ...Replies.toCall(request, args), caller: open.caller };
  const once = Effect.timeout(deliver(call, open), "30 seconds");
  const untilAnswered: Exchange<JsonRpc.Reply> = Effect.catchTag(
    once,
    "TimeoutError",
    () => untilAnswered,
  );
  return yield* withDeadline(request, untilAnswered);
});

/** A change of the service's own. It is sent once, and the turn lasts until Xcode has made it. */
export const tell = Effect.fnUntraced(function* <A>(
  open: Addressee,
  request: Replies.Request<A>,
  args?: object,
) {
  const call = { ...Replies.toCall(request, args), caller: open.caller };
  return yield* withDeadline(
    request,
    toItsEnd(call, yield* patience, (sent) => deliver(sent, open)),
  );
});

export const editorRetries = Schedule.exponential("200 millis").pipe(Schedule.upTo({ times: 4 }));

/** For a read that fails in bursts on one tab. Xcode reports that itself, so asking again is safe. */
export const sendToEditor: Run = Effect.fnUntraced(function* (call, open) {
  const { editors } = open.workspace;
  const turn = editors.get(open.identifier) ?? Turn.make(open.bridge.upstream.ready);
  editors.set(open.identifier, turn);
  yield* turn.take(call);
  return yield* Effect.repeat(send(call, open), {
    schedule: editorRetries,
    while: (reply) => Replies.errors.editorBusy.test(errorOf(reply) ?? ""),
  });
});
