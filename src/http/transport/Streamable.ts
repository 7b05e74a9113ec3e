/** The Streamable HTTP transport: POST, GET and DELETE on one URL, for both eras. */
import * as Effect from "effect/Effect";
import * as HttpServerResponse from "effect/http/HttpServerResponse";
import type * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Payload from "../../protocol/Payload.ts";
import type { ProtocolError } from "../../protocol/ProtocolError.ts";
import type { McpServer } from "../../server/McpServer.ts";
import * as Http from "../Http.ts";
import { fromProtocol, HttpError } from "../HttpError.ts";
import { deliver, streamResumable } from "./Delivery.ts";
import * as McpRequest from "./McpRequest.ts";
import * as ModernHeaders from "./ModernHeaders.ts";
import * as OpenResponses from "./OpenResponses.ts";
import { Resumption } from "./Resumption.ts";

export const sessionHeader = "mcp-session-id";

const findSession = (server: McpServer, id: string) =>
  Effect.matchEffect(server.sessions.find(id), {
    onFailure: (error) => Effect.fail(fromProtocol(error)),
    onSuccess: (client) =>
      client?.transport === "http"
        ? Effect.succeed(client)
        : Effect.fail(new HttpError({ _tag: "UnknownSession" })),
  });

/** The client lives in the POST's own scope, so hanging up cancels its call. */
const sessionless = (server: McpServer, request: Http.Request) =>
  server.sessions.sessionless(McpRequest.profileOf(request, "http"));

const refuse = (error: ProtocolError | undefined, id?: Json.Json) =>
  error === undefined ? Effect.void : Effect.fail(fromProtocol(error, id));

/** A new session, even when a stale id comes with the request. */
const initialize = Effect.fnUntraced(function* (
  server: McpServer,
  request: Http.Request,
  message: JsonRpc.Request,
) {
  const { id, client } = yield* server.sessions
    .open(McpRequest.profileOf(request, "http"))
    .pipe(Effect.mapError((error) => fromProtocol(error, message.id)));
  const response = yield* deliver(server, request, client, message).pipe(
    // A client that hangs up now never learns the session's id.
    Effect.onInterrupt(() => server.sessions.end(client)),
  );
  return HttpServerResponse.setHeader(response, sessionHeader, id);
});

const postModern = Effect.fnUntraced(function* (
  server: McpServer,
  request: Http.Request,
  payload: Payload.Payload,
) {
  if (payload._tag === "Request") {
    yield* refuse(
      ModernHeaders.check(request.headers, payload, server.upstream.tools()),
      payload.id,
    );
    return yield* deliver(server, request, yield* sessionless(server, request), payload);
  }
  yield* refuse(ModernHeaders.checkRevision(request.headers));
  // With no session, we cannot tell whose request a cancellation means, so notifications are dropped.
  return payload._tag === "Notification"
    ? Http.accepted
    : yield* new HttpError({ _tag: "NotARequest" });
});

export const post = Effect.fnUntraced(function* (server: McpServer, request: Http.Request) {
  const payload = yield* McpRequest.readBody(request);
  if (ModernHeaders.isModern(request.headers, payload)) {
    return yield* postModern(server, request, payload);
  }
  if (payload._tag === "Request" && payload.method === "initialize") {
    return yield* initialize(server, request, payload);
  }

  const id = request.headers[sessionHeader];
  const client = yield* id === undefined ? sessionless(server, request) : findSession(server, id);
  // A session may have been read back from disk, or its first connection may have closed.
  client.process = request.process;
  client.isCommand = McpRequest.isFromCommand(request);
  if (Payload.expectsReply(payload)) return yield* deliver(server, request, client, payload);

  yield* server.answer(payload, { client, credential: request.credential, send: () => false });
  return Http.accepted;
});

const requireSession = Effect.fnUntraced(function* (server: McpServer, { headers }: Http.Request) {
  const id = headers[sessionHeader];
  if (id === undefined) return yield* new HttpError({ _tag: "NeedsSession" });
  yield* refuse(ModernHeaders.checkRevision(headers));
  return yield* findSession(server, id);
});

export const get = Effect.fnUntraced(function* (server: McpServer, request: Http.Request) {
  const client = yield* requireSession(server, request);

  const resumed = (yield* Resumption).find(client, request.headers["last-event-id"] ?? "");
  if (resumed?.stream.hasNothingAfter(resumed.sequence)) return Http.noContent;
  if (resumed !== undefined) return yield* streamResumable(request, client, resumed);
  if (server.isStopping()) return OpenResponses.comeBackLater;

  const events = yield* OpenResponses.events(request);
  const detach = client.streams.attach(events);
  yield* Effect.addFinalizer(() => Effect.sync(detach));
  return events.response;
});

export const remove = Effect.fnUntraced(function* (server: McpServer, request: Http.Request) {
  const client = yield* requireSession(server, request);
  yield* server.sessions.end(client);
  (yield* Resumption).forget(client);
  return HttpServerResponse.empty({ status: 200 });
});
