/**
 * The HTTP+SSE transport: one stream out, and POSTs in. The stream is the session.
 * The `stdio` command rides on it, so it takes modern requests too.
 */
import * as Effect from "effect/Effect";
import type * as Json from "../../protocol/Json.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import * as Payload from "../../protocol/Payload.ts";
import { ProtocolError } from "../../protocol/ProtocolError.ts";
import type { McpServer } from "../../server/McpServer.ts";
import * as Http from "../Http.ts";
import { fromProtocol, HttpError } from "../HttpError.ts";
import * as McpRequest from "./McpRequest.ts";
import * as OpenResponses from "./OpenResponses.ts";

/** As `open` wrote it into the endpoint, so it needs no decoding. */
export const sessionIdOf = ({ url }: Http.Request) => /[?&]sessionId=([\w-]+)/.exec(url)?.[1];

export const open = Effect.fnUntraced(function* (server: McpServer, request: Http.Request) {
  if (server.isStopping()) return OpenResponses.comeBackLater;
  const transport = Http.queryParameter(request, "via") === "stdio" ? "stdio" : "sse";
  const { id, client } = yield* Effect.acquireRelease(
    Effect.mapError(server.sessions.open(McpRequest.profileOf(request, transport)), fromProtocol),
    ({ client }) => server.sessions.end(client),
  );
  // The endpoint names the server even for the default one, because a reload can change the default.
  const endpoint = `/${server.spec.name}/messages?sessionId=${id}`;
  const events = yield* OpenResponses.events(request, `event: endpoint\ndata: ${endpoint}\n\n`);
  client.streams.attach(events);
  return events.response;
});

export const post = Effect.fnUntraced(function* (server: McpServer, request: Http.Request) {
  const payload = yield* McpRequest.readBody(request);
  const client = server.sessions.get(sessionIdOf(request) ?? "");
  if (client === undefined || client.transport === "http") {
    return yield* new HttpError({ _tag: "UnknownSession" });
  }

  // On one stream, the responses to two requests with one id could not be told apart.
  const id = Payload.requestsOf(payload).find((each) => client.requests.has(each.id))?.id;
  if (id !== undefined) return yield* fromProtocol(new ProtocolError({ _tag: "IdInUse", id }), id);

  // A client that reconnects skips the handshake, so its header is all that says what it speaks.
  if (client.revision !== Mcp.modernRevision) {
    client.revision = McpRequest.legacyRevisionOf(request) ?? client.revision;
  }

  const send = (message: Json.Json) => client.streams.send(message);
  const answer = server.answer(payload, { client, credential: request.credential, send });
  yield* client.fork(Effect.map(answer, (response) => response && send(response)));
  // Lets the request reach the child before we write the 202, so that the child and the client work at once.
  yield* Effect.yieldNow;
  return Http.accepted;
});
