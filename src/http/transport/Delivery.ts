/** Gets a POST's reply to its client: as plain JSON when it is quick, and as a stream when it is not. */
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { CallError } from "../../contract/CallError.ts";
import type * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import type { Payload } from "../../protocol/Payload.ts";
import type { McpServer } from "../../server/McpServer.ts";
import type { Client } from "../../server/session/Client.ts";
import * as Http from "../Http.ts";
import * as ModernHeaders from "./ModernHeaders.ts";
import type { Backlogs } from "./OpenResponses.ts";
import * as OpenResponses from "./OpenResponses.ts";
import { eventId, type Place, ReplyStream, type Resumed, Resumption } from "./Resumption.ts";

/** How long the headers wait for a reply that could still go out as plain JSON. */
const holdForEventsMillis = 2_000;
const holdForJsonMillis = 15_000;

/** A wildcard does not count as asking for events, so that `curl` gets something for `jq`. */
const formatsOf = (request: Http.Request, payload: Payload) => {
  const accept = request.headers.accept?.toLowerCase() ?? "";
  const isListen = payload._tag === "Request" && payload.method === "subscriptions/listen";
  const events = isListen || accept.includes("text/event-stream");
  return { events, json: !events || /application\/json|\*\/\*/.test(accept) };
};

const streamOnce = Effect.fnUntraced(function* (
  request: Http.Request,
  stream: ReplyStream,
  asEvents: boolean,
) {
  const { response, send, end } = yield* (asEvents ? OpenResponses.events : OpenResponses.slowJson)(
    request,
  );
  stream.attach({ send: (message) => send(message), end }, 0);
  return response;
});

/** Streams what follows `sequence`, as events with ids. */
export const streamResumable = Effect.fnUntraced(function* (
  request: Http.Request,
  client: Client,
  { key, stream, sequence }: Resumed,
) {
  const events = yield* OpenResponses.events(request);
  const send = (message: Json.Json | "", at: Place) => {
    stream.isResumable = true;
    events.send(message, eventId(key, at));
  };
  // An empty event gives the client an id to resume from. A resumed stream needs one too, as the
  // official clients forget the id that they came back with. Earlier revisions reject empty events.
  if (client.revision >= "2025-11-25") send("", sequence);

  const detach = stream.attach({ send, end: events.end }, sequence);
  yield* Effect.addFinalizer(() => Effect.sync(detach));
  return events.response;
});

/** Waits until there is something to send. It uses a bare timer, because `Effect.timeout` adds a seventh to a call's CPU. */
const awaitStart = (stream: ReplyStream, holdMillis: number) =>
  Effect.callback<void>((resume) => {
    const stopWaiting = () => {
      clearTimeout(timer);
      stream.onStart = undefined;
    };
    const proceed = () => {
      stopWaiting();
      resume(Effect.void);
    };
    const timer = setTimeout(proceed, holdMillis);
    stream.onStart = proceed;
    if (stream.hasStarted) proceed();
    return Effect.sync(() => {
      stopWaiting();
      stream.hangUp();
    });
  });

/** A client that takes only JSON has to get some, even for a request that it cancelled. */
const cancelled = (requestId = JsonRpc.nullId) =>
  JsonRpc.encodeResponse(requestId, new CallError({ _tag: "CancelledByClient" }).reply);

export const deliver = (
  server: McpServer,
  request: Http.Request,
  client: Client,
  payload: Payload,
): Effect.Effect<Http.Response, never, Scope.Scope | Resumption | Backlogs> => {
  const formats = formatsOf(request, payload);
  const requestId = payload._tag === "Request" ? payload.id : undefined;
  const stream = new ReplyStream();

  const asJson = (): Effect.Effect<Http.Response, never, Scope.Scope | Backlogs> | undefined => {
    if (!stream.isPlain || stream.reply === undefined) return undefined;
    const status =
      client.revision === Mcp.modernRevision ? ModernHeaders.statusOf(stream.reply) : 200;
    return formats.json || status !== 200
      ? OpenResponses.json(request, stream.reply, status)
      : undefined;
  };

  const asStream = () =>
    Effect.gen(function* () {
      yield* Effect.addFinalizer(() => Effect.sync(() => stream.hangUp()));
      const canResume = formats.events && client.hasSession && !stream.isPlain;
      if (!canResume) return yield* streamOnce(request, stream, formats.events);

      const key = (yield* Resumption).keep(client, stream, requestId);
      return yield* streamResumable(request, client, { key, stream, sequence: 0 });
    });

  const send = (message: Json.Json) => formats.events && stream.push(message);
  const answer = Effect.map(
    server.answer(payload, { client, credential: request.credential, send }),
    (response) => stream.end(response ?? (formats.events ? undefined : cancelled(requestId))),
  );

  // Forked, because a session's call goes on when its POST hangs up, and the client can come back for the reply.
  return client.fork(answer).pipe(
    Effect.andThen(awaitStart(stream, formats.events ? holdForEventsMillis : holdForJsonMillis)),
    Effect.flatMap(() => asJson() ?? asStream()),
  );
};
