/** One upstream, shared. Transports hand it clients' messages and get back what to reply. */
import * as Clock from "effect/Clock";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as FiberSet from "effect/FiberSet";
import * as Scope from "effect/Scope";
import type { ServerSpec } from "../config/ServerSpec.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Modern from "../protocol/Modern.ts";
import { CallFailed, type Upstream } from "../upstream/Upstream.ts";
import * as Announcer from "./Announcer.ts";
import { cancellation, type Channel, type Client, type Exchange, type Stop } from "./Client.ts";
import * as Gateway from "./Gateway.ts";
import * as Legacy from "./Legacy.ts";
import * as Overview from "./Overview.ts";
import * as Shared from "./Shared.ts";
import * as Stateless from "./Stateless.ts";

const stopping = "The bridge is stopping or reloading this server.";

const turnedAway = () =>
  new JsonRpc.RpcError({
    code: JsonRpc.Code.internal,
    message: `${stopping} The request was not sent; try again in a moment.`,
  });

const bug = JsonRpc.failure(
  JsonRpc.Code.internal,
  "The bridge failed on this request. Please report it, with the lines from `xcode-mcp-bridge logs`.",
);

export const make = Effect.fnUntraced(function* (spec: ServerSpec, upstream: Upstream) {
  const clock = yield* Clock.Clock;
  // A scope of their own, or what they fork later would be ended before the last replies below.
  const parts = yield* Scope.fork(yield* Effect.scope);
  const shared = yield* Scope.provide(Shared.make(spec, upstream), parts);
  const { sessions, activity, askers, listens } = shared;
  const answerLegacy = Legacy.make(shared);
  const answerStateless = yield* Scope.provide(Stateless.make(shared), parts);
  const overview = Overview.make(spec, shared);
  const work = yield* FiberSet.make();
  const stops = new Set<Stop>();
  let isStopping = false;

  yield* Effect.forkScoped(Announcer.run(shared));

  const dispatch = (exchange: Exchange): Effect.Effect<JsonRpc.Reply, Gateway.Failure> => {
    if (isStopping) return Effect.fail(turnedAway());
    return Modern.isModern(exchange.request.params)
      ? answerStateless(exchange)
      : answerLegacy(exchange);
  };

  const answer = (client: Client, request: JsonRpc.Request, channel: Channel) =>
    Effect.suspend(() => {
      const stop: Stop = Deferred.makeUnsafe();
      const forget = client.track(request.id, stop);
      stops.add(stop);
      return Effect.suspend(() => dispatch({ client, request, channel, stop })).pipe(
        Effect.raceFirst(Deferred.await(stop)),
        Effect.catch((failure) =>
          Effect.succeed(
            failure === cancellation ? undefined : Gateway.toReply(request.method, failure),
          ),
        ),
        Effect.catchDefect((defect) =>
          Effect.as(Effect.logError("A request failed.", defect), bug),
        ),
        Effect.ensuring(
          Effect.sync(() => {
            forget();
            stops.delete(stop);
            overview.saw(client, clock.currentTimeMillisUnsafe());
          }),
        ),
      );
    });

  /** Undefined when no reply is due: for a notification, a response, or a request that its client cancelled. */
  const receive = (
    client: Client,
    message: JsonRpc.Message,
    channel: Channel,
  ): Effect.Effect<JsonRpc.Reply | undefined> => {
    switch (message._tag) {
      case "Request":
        return answer(client, message, channel);
      case "Invalid":
        return Effect.succeed(JsonRpc.invalidRequest(message));
      case "Response":
        return Effect.sync(() => void askers.answer(client, message));
      case "Notification":
        // The others concern one client's handshake or roots, which the shared server never saw.
        return Effect.sync(() => {
          const id = JsonRpc.cancelledId(message);
          if (id !== undefined) client.cancel(id);
          return undefined;
        });
    }
  };

  const lastReplies = Effect.timeoutOption(FiberSet.awaitEmpty(work), "150 millis");

  // Calls and listens have endings of their own. Whatever is still open after those gets a plain error.
  yield* Effect.addFinalizer(
    Effect.fnUntraced(function* () {
      isStopping = true;
      activity.abortAll(stopping);
      yield* listens.closeAll;
      yield* lastReplies;

      const cutShort = new CallFailed({ reason: "cancelled", message: `${stopping} Try again.` });
      for (const stop of stops) yield* Deferred.fail(stop, cutShort);
      yield* lastReplies;
      for (const client of sessions.all()) client.dismiss(stopping);
    }),
  );

  return {
    spec,
    upstream,
    sessions,
    receive,
    /** Runs a transport's work on a request, which may outlast the connection that brought it. */
    fork: (effect: Effect.Effect<unknown>) =>
      // A closed set runs nothing, and a request that comes late is still owed its refusal.
      isStopping ? Effect.forkDetach(effect) : FiberSet.run(work, effect),
    /** A stopped bridge is still reached until its child has gone. */
    isStopping: () => isStopping,
    toolDefinition: (name: string) => shared.offer.knownTools().get(name),
    cancelCall: activity.cancel,
    status: overview.status,
  };
});

export type Bridge = Effect.Success<ReturnType<typeof make>>;
