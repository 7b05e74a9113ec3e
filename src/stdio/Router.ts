/**
 * Many calls over one child. Each call gets an integer of ours as its id and progress token, since
 * clients' ids collide and some servers ignore any other kind. Every call ends exactly once.
 */
import * as Context from "effect/Context";
import * as Deferred from "effect/Deferred";
import type * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as Queue from "effect/Queue";
import type * as Scope from "effect/Scope";
import type { ServerConfig } from "../config/ServerSpec.ts";
import type { Call } from "../contract/Call.ts";
import { CallError, type ChildEnded, describeUnreadable } from "../contract/CallError.ts";
import * as AwakeClock from "../platform/AwakeClock.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Limits from "../protocol/Limits.ts";
import * as Mcp from "../protocol/Mcp.ts";
import type { Child } from "./Child.ts";
import * as ChildRequests from "./ChildRequests.ts";
import { Codec, type Decoded, type Message } from "./Codec.ts";
import { InFlight, Pending } from "./InFlight.ts";
import type { Outgoing } from "./Outbox.ts";
import * as Recovery from "./Recovery.ts";
import { Unaddressed } from "./Recovery.ts";

export interface Router {
  /** `onNotification` gets the child's notifications that belong to no one call. */
  readonly connect: (
    child: Child,
    onNotification: (notification: JsonRpc.Notification) => Effect.Effect<void>,
  ) => Effect.Effect<Connection, never, Scope.Scope | ServerConfig>;
}

export const Router = Context.Service<Router>("xcode-mcp-bridge/Router");

export interface Connection {
  readonly request: (call: Call) => Effect.Effect<JsonRpc.Reply, CallError>;
  readonly notify: (method: string) => void;
  /** Routes what the child writes until it ends. */
  readonly run: Effect.Effect<never, ChildEnded>;
  /** Fails the calls in flight, and any later ones. */
  readonly close: (end: ChildEnded["reason"]) => void;
  readonly isOpen: () => boolean;
  readonly isBusy: () => boolean;
  /** When the child last replied or reported progress, by `AwakeClock`. */
  readonly lastHeardAt: () => number;
}

type Outcome = Effect.Effect<JsonRpc.Reply, CallError>;

/** How long a child is assumed to go on with a cancelled call that it does not answer. */
const lateReplyWait = "30 seconds";
const realReplyWait = "1 second";

const connect = Effect.fnUntraced(function* (
  codec: Codec,
  ...[child, onNotification]: Parameters<Router["connect"]>
): Effect.fn.Return<Connection, never, Scope.Scope | ServerConfig> {
  const write = (message: Message) => {
    if (message._tag !== "Request") unaddressed.wroteOtherLine(nextId);
    return child.send(codec.encode(message));
  };
  const respond = (id: Json.Json, reply: JsonRpc.Reply) => write({ _tag: "Response", id, reply });

  const scope = yield* Effect.scope;
  const awakeMillis = yield* AwakeClock.reader;
  const inFlight = new InFlight();
  const unaddressed = new Unaddressed();
  const childRequests = yield* ChildRequests.make(inFlight, respond);
  let nextId = 1;
  let closedBy: CallError | undefined;
  let lastHeardAt = 0;

  const settle = (pending: Pending, outcome: Outcome) => {
    inFlight.remove(pending);
    unaddressed.forget(pending);
    if (Deferred.doneUnsafe(pending.finished, Effect.void)) pending.report?.({ _tag: "Finished" });
    Deferred.doneUnsafe(pending.reply, outcome);
  };

  /** Ends the call with `outcome`, unless the child ends it first. */
  const settleWithin = (wait: Duration.Input, pending: Pending, outcome: Outcome) =>
    Deferred.await(pending.finished).pipe(
      Effect.timeoutOption(wait),
      Effect.map(() => settle(pending, outcome)),
      Effect.forkIn(scope),
    );

  const cancel = (pending: Pending, outgoing: Outgoing): Effect.Effect<unknown> => {
    if (Deferred.isDoneUnsafe(pending.reply)) return Effect.void;
    if (child.withdraw(outgoing)) return Effect.sync(() => settle(pending, Effect.interrupt));

    pending.cancelled = true;
    Deferred.doneUnsafe(pending.reply, Effect.interrupt);
    write(JsonRpc.cancellation(Json.encode(pending.id)));
    return settleWithin(lateReplyWait, pending, Effect.interrupt);
  };

  const send = (call: Call) => {
    const id = nextId++;
    const progressToken = call.wantsProgress ? Json.encode(id) : undefined;
    const params =
      call.wantsProgress || call.params.has("_meta")
        ? Mcp.withMeta(call.params, { progressToken })
        : call.params;
    const outgoing = write({ _tag: "Request", id: Json.encode(id), method: call.method, params });
    if (outgoing === undefined) return undefined;

    const pending = new Pending(id, call);
    inFlight.add(pending);
    call.report?.({ _tag: "Sent" });
    // A lone call has no others to share a write with, so it need not wait for them.
    if (inFlight.size === 1) child.flush();
    return { pending, outgoing };
  };

  const request = (call: Call) =>
    Effect.uninterruptibleMask((restore) => {
      if (closedBy !== undefined) return Effect.fail(closedBy);
      const sent = inFlight.size < 2 * Limits.callsInFlight ? send(call) : undefined;
      if (sent === undefined) return Effect.fail(new CallError({ _tag: "Backlog" }));
      return Effect.onInterrupt(restore(Deferred.await(sent.pending.reply)), () =>
        Effect.suspend(() => cancel(sent.pending, sent.outgoing)),
      );
    });

  const hearOf = (pending: Pending) => {
    lastHeardAt = awakeMillis();
    unaddressed.clear(pending);
  };

  const routeNotification = (notification: JsonRpc.Notification) => {
    const { method, params } = notification;
    switch (method) {
      case "notifications/progress": {
        const pending = inFlight.find(params.get("progressToken"));
        if (pending === undefined) return undefined;
        hearOf(pending);
        if (!pending.cancelled) pending.report?.({ _tag: "Progress", params });
        return recovery.failUnaddressed();
      }
      case "notifications/cancelled":
        return childRequests.cancel(JsonRpc.cancelledId(notification));
      case "notifications/message":
        return inFlight.log(method, params) ? undefined : onNotification(notification);
      default: {
        const listen = inFlight.find(Mcp.metaOf(params).get(Mcp.Meta.subscriptionId));
        if (!listen?.isListen || listen.report === undefined) return onNotification(notification);
        if (!listen.cancelled) listen.report(notification);
        return undefined;
      }
    }
  };

  /** Returns an Effect only when there is more to do, which spares a plain reply the cost of one. */
  const route = (message: Decoded): Effect.Effect<unknown> | undefined => {
    switch (message._tag) {
      case "Response": {
        const pending = inFlight.find(message.id);
        if (pending === undefined) return undefined;
        hearOf(pending);
        settle(pending, Effect.succeed(message.reply));
        return recovery.failUnaddressed();
      }
      case "UnreadableResponse":
        return recovery.onUnreadableResponse(message.id, message.fault);
      case "Notification":
        return routeNotification(message);
      case "Request":
        return childRequests.answer(message);
      case "UnreadableRequest": {
        const text = `The request ${describeUnreadable(message.fault)}.`;
        respond(message.id, JsonRpc.failure(JsonRpc.Code.invalidRequest, text));
        return undefined;
      }
      case "Junk":
        return recovery.onJunk(message.embedded);
    }
  };

  const recovery = Recovery.make(child, {
    inFlight,
    unaddressed,
    route,
    hearOf,
    settleSoon: (pending, outcome) => settleWithin(realReplyWait, pending, outcome),
  });

  const close: Connection["close"] = (end) => {
    closedBy ??= new CallError({ _tag: "ServerEnded", end });
    for (const pending of inFlight.all()) settle(pending, Effect.fail(closedBy));
  };

  const run = Effect.gen(function* () {
    while (true) {
      for (const frame of yield* Queue.takeAll(child.frames)) {
        const remaining = route(codec.decode(frame));
        if (remaining !== undefined) yield* remaining;
      }
    }
  }).pipe(Effect.tapError((ended) => Effect.sync(() => close(ended.reason))));

  yield* Effect.addFinalizer(() => Effect.sync(() => close({ _tag: "Stopped" })));

  return {
    request,
    notify: (method) => write(JsonRpc.notification(method)),
    run,
    close,
    isOpen: () => closedBy === undefined,
    isBusy: () => inFlight.hasClientCalls,
    lastHeardAt: () => lastHeardAt,
  };
});

export const layer = Layer.effect(
  Router,
  Effect.map(Codec, (codec) => ({ connect: (...args) => connect(codec, ...args) })),
);
