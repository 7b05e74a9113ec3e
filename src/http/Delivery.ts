/** Gets a POST's reply to its client: as plain JSON when it is quick, and as a stream when it is not. */
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import type { HttpServerRequest } from "effect/http/HttpServerRequest";
import * as Batch from "../bridge/Batch.ts";
import type { Bridge } from "../bridge/Bridge.ts";
import { cancellation, type Client } from "../bridge/Client.ts";
import type * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Mcp from "../protocol/Mcp.ts";
import type { Payload } from "../protocol/Payload.ts";
import * as EventStream from "./EventStream.ts";
import * as ModernHeaders from "./ModernHeaders.ts";
import { type Place, ReplyStream } from "./ReplyStream.ts";
import * as Responses from "./Responses.ts";
import { eventId, type Resumed, Resumption } from "./Resumption.ts";
import type { Visit } from "./Visit.ts";

/** How long the headers wait for a reply that could still go out as plain JSON. */
const holdForEvents = "2 seconds";
const holdForJson = "15 seconds";

/** A wildcard does not count as asking for events, so that `curl` gets something for `jq`. */
const formatsOf = (request: HttpServerRequest, payload: Payload) => {
  const accept = request.headers.accept?.toLowerCase() ?? "";
  const isListen = payload._tag === "Request" && payload.method === "subscriptions/listen";
  const events = isListen || accept.includes("text/event-stream");
  return { events, json: !events || /application\/json|\*\/\*/.test(accept) };
};

const streamOnce = Effect.fnUntraced(function* (request: HttpServerRequest, stream: ReplyStream) {
  const { response, send, end } = yield* EventStream.events(request);
  stream.attach({ send: (message) => send(message), end }, 0);
  return response;
});

/** Streams what follows `sequence`, as events with ids. */
export const streamResumable = Effect.fnUntraced(function* (
  request: HttpServerRequest,
  client: Client,
  { key, stream, sequence }: Resumed,
) {
  const events = yield* EventStream.events(request);
  const send = (message: Json.Json | "", at: Place) => {
    stream.isResumable = true;
    events.send(message, eventId(key, at));
  };
  // Also on a resumed stream, since the official clients forget the id that they came back with.
  // Clients of earlier revisions choke on an event with no data.
  if (client.revision >= "2025-11-25") send("", sequence);

  const detach = stream.attach({ send, end: events.end }, sequence);
  yield* Effect.addFinalizer(() => Effect.sync(detach));
  return events.response;
});

export const deliver = Effect.fnUntraced(function* (
  bridge: Bridge,
  { request, credential }: Visit,
  client: Client,
  payload: Payload,
) {
  const formats = formatsOf(request, payload);
  const requestId = payload._tag === "Request" ? payload.id : undefined;
  const stream = new ReplyStream();
  const channel = {
    credential,
    send: (message: Json.Json) => formats.events && stream.push(message),
  };

  // A client that takes only JSON has to get some, even for a request that it cancelled.
  const unanswered = () =>
    formats.events
      ? undefined
      : JsonRpc.encodeResponse(
          requestId ?? JsonRpc.nullId,
          JsonRpc.failure(JsonRpc.Code.internal, cancellation.message),
        );

  const work = yield* bridge.fork(
    Effect.onExit(Batch.answer(bridge, client, payload, channel), (exit) =>
      Effect.sync(() =>
        stream.end((exit._tag === "Success" ? exit.value : undefined) ?? unanswered()),
      ),
    ),
  );
  // A session can come back for its reply. Anyone else who hangs up has cancelled.
  yield* Effect.addFinalizer(() =>
    client.hasSession ? Effect.sync(() => stream.hangUp()) : Fiber.interrupt(work),
  );

  yield* Effect.timeoutOption(
    Deferred.await(stream.started),
    formats.events ? holdForEvents : holdForJson,
  );

  if (stream.isPlain && stream.reply !== undefined) {
    const status =
      client.revision === Mcp.modernRevision ? ModernHeaders.statusOf(stream.reply) : 200;
    if (formats.json || status !== 200) return Responses.json(stream.reply, status);
  }
  if (!formats.events) {
    const body = yield* EventStream.slowJson(request);
    stream.attach(body, 0);
    return body.response;
  }
  if (!client.hasSession || stream.isPlain) return yield* streamOnce(request, stream);

  const key = (yield* Resumption).keep(client, stream, requestId);
  return yield* streamResumable(request, client, { key, stream, sequence: 0 });
});
