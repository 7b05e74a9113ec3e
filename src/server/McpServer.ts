/** The MCP server that clients see. A transport hands it what a client sent, and gets the response. */
import * as Cause from "effect/Cause";
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Fiber from "effect/Fiber";
import * as Layer from "effect/Layer";
import * as Ref from "effect/Ref";
import { isDeepStrictEqual } from "node:util";
import type { Policy } from "../config/Policy.ts";
import { ServerConfig } from "../config/ServerSpec.ts";
import { CallError, isToolError, type RequestError } from "../contract/CallError.ts";
import { Upstream } from "../contract/Upstream.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Mcp from "../protocol/Mcp.ts";
import { fillIn, isModern } from "../protocol/Modern.ts";
import type { Payload } from "../protocol/Payload.ts";
import { invalidMessage } from "../protocol/ProtocolError.ts";
import * as Batch from "./Batch.ts";
import * as Abort from "./calls/Abort.ts";
import * as Calls from "./calls/Calls.ts";
import * as Listens from "./features/Listens.ts";
import * as LogLevels from "./features/LogLevels.ts";
import * as Notifications from "./features/Notifications.ts";
import * as ServerRequests from "./features/ServerRequests.ts";
import * as Subscriptions from "./features/Subscriptions.ts";
import { listing } from "./Forward.ts";
import * as LegacyRequests from "./LegacyRequests.ts";
import * as ModernRequests from "./ModernRequests.ts";
import * as ServerCapabilities from "./ServerCapabilities.ts";
import * as ServerStatus from "./ServerStatus.ts";
import type { Channel } from "./session/Client.ts";
import * as Guests from "./session/Guests.ts";
import * as Sessions from "./session/Sessions.ts";

export interface McpServer {
  readonly spec: ServerConfig;
  readonly upstream: Upstream;
  readonly advertised: () => ServerCapabilities.Advertised;
  readonly sessions: Sessions.Sessions;
  /**
   * Yields undefined when no response is due: to a notification, a response, or a request that its client cancelled.
   * If the payload has a request, run this with `Client.fork`: to cancel the request is to interrupt that fiber.
   */
  readonly answer: (payload: Payload, channel: Channel) => Effect.Effect<Json.Json | undefined>;
  /** A server that is stopping still gets requests until its child has gone, and refuses all but `tools/list`. */
  readonly isStopping: () => boolean;
  readonly calls: Calls.Calls;
  /** Takes effect at once, and disturbs neither the child nor any client. */
  readonly setPolicy: (policy: Policy) => Effect.Effect<void>;
  readonly status: ServerStatus.Reporter;
}

export const McpServer = Context.Service<McpServer>("xcode-mcp-bridge/McpServer");

const bug = JsonRpc.failure(
  JsonRpc.Code.internal,
  "The bridge failed on this request. Please report it, with the lines from `xcode-mcp-bridge logs`.",
);

const make = Effect.gen(function* () {
  const context = yield* Effect.context();
  const spec = yield* ServerConfig;
  const upstream = yield* Upstream;
  const sessions = yield* Sessions.Sessions;
  const calls = yield* Calls.Calls;
  const listens = yield* Listens.Listens;
  const serverRequests = yield* ServerRequests.ServerRequests;
  const guests = yield* Guests.Guests;
  const status = yield* ServerStatus.make;
  const legacy = yield* LegacyRequests.make;
  const modern = yield* ModernRequests.make;
  let isStopping = false;

  /** The one place where a typed error becomes a reply. */
  const replyToFailure = (method: string, cause: Cause.Cause<RequestError>) => {
    if (Cause.hasDies(cause)) return Effect.as(Effect.logError("A request failed.", cause), bug);
    const error =
      Abort.errorOf(cause) ?? new CallError({ _tag: isStopping ? "Stopping" : "SessionClosed" });
    if (error.reason._tag === "CancelledByClient") return Effect.undefined;
    return Effect.succeed(isToolError(method, error) ? Mcp.toolError(error.message) : error.reply);
  };

  /** A client whose listen has just ended lists the tools, and may drop them for good if that fails. */
  const answerWhileStopping = ({ method, params }: JsonRpc.Request, { client }: Channel) => {
    if (method !== "tools/list") return new CallError({ _tag: "Stopping", wasSent: false }).reply;
    const list = listing(upstream.tools(), client.wantsCore);
    return isModern(params) ? fillIn(method, list) : list;
  };

  const answerRequest = (request: JsonRpc.Request, channel: Channel) => {
    if (isStopping) return Effect.succeed(answerWhileStopping(request, channel));
    // Its session can end between being found and being asked.
    if (channel.client.isClosed) return replyToFailure(request.method, Cause.empty);
    const handle = isModern(request.params) ? modern : legacy;
    const work = Effect.suspend(() => handle(request, channel));
    return Effect.flatMap(channel.client.requests.run(request.id, work), (exit) => {
      guests.saw(channel.client);
      return Exit.isSuccess(exit)
        ? Effect.succeed(exit.value)
        : replyToFailure(request.method, exit.cause);
    });
  };

  const answerMessage = (message: JsonRpc.Message, channel: Channel) => {
    switch (message._tag) {
      case "Request":
        return Effect.map(
          answerRequest(message, channel),
          (reply) => reply && JsonRpc.encodeResponse(message.id, reply),
        );
      case "Invalid":
        return Effect.succeed(JsonRpc.encodeResponse(message.id, invalidMessage(message).reply));
      case "Response":
        serverRequests.answer(channel.client, message);
        return Effect.undefined;
      case "Notification": {
        // None is passed on: each concerns the client's own requests, handshake or roots.
        if (message.method === "notifications/roots/list_changed") channel.client.roots.forget();
        const id = JsonRpc.cancelledId(message);
        if (id !== undefined) channel.client.requests.cancel(id);
        return Effect.undefined;
      }
    }
  };

  /** So that one request of a batch can be cancelled. */
  const answerInOwnFiber = (message: JsonRpc.Message, channel: Channel) =>
    Effect.flatMap(channel.client.fork(answerMessage(message, channel)), Fiber.join);

  const answer: McpServer["answer"] = (payload, channel) =>
    Effect.suspend(() =>
      payload._tag === "Batch"
        ? Batch.answer(payload.messages, (message) => answerInOwnFiber(message, channel))
        : answerMessage(payload, channel),
    ).pipe(
      // A call can outlast the HTTP request that brought it, so it must not hold that request's services.
      Effect.setContext(context),
    );

  yield* Effect.addFinalizer(
    Effect.fnUntraced(function* () {
      isStopping = true;
      for (const call of calls.active.values()) Calls.cancel(call, "Stopping");
      yield* listens.closeAll;
      yield* sessions.closeAll;
    }),
  );

  const setPolicy = Effect.fnUntraced(function* (policy: Policy) {
    const tools = upstream.tools();
    yield* Ref.set(spec.policy, policy);
    if (isDeepStrictEqual(upstream.tools(), tools)) return;
    for (const listener of [...sessions.all(), ...listens.following("tools")]) {
      listener.announce(Mcp.listChanged("tools"), Json.noMembers);
    }
  });

  return McpServer.of({
    spec,
    upstream,
    advertised: (yield* ServerCapabilities.ServerCapabilities).current,
    setPolicy,
    sessions,
    answer,
    isStopping: () => isStopping,
    calls,
    status,
  });
});

export const layer = Layer.effect(McpServer, make).pipe(
  Layer.provide(Notifications.layer),
  Layer.provide([Sessions.layer, Guests.layer, Listens.layer, ServerRequests.layer]),
  Layer.provide([ServerCapabilities.layer, Subscriptions.layer, LogLevels.layer]),
);

/** The servers that are running. */
export interface Servers {
  /** With no name, the default server. */
  readonly get: (name?: string) => McpServer | undefined;
  readonly all: () => ReadonlyArray<McpServer>;
  /** Reads the config again, and says what changed. A bad config changes nothing. Unless `now`, running calls finish first. */
  readonly reload: (now: boolean) => Effect.Effect<string, Error>;
}

export const Servers = Context.Service<Servers>("xcode-mcp-bridge/Servers");
