/**
 * As much of an MCP client as the commands need. Effect's McpClient has no HTTP+SSE transport,
 * and building its schemas would slow the start of every command.
 */
import * as Data from "effect/Data";
import * as Effect from "effect/Effect";
import * as Stream from "effect/Stream";
import * as Sse from "effect/encoding/Sse";
import * as HttpBody from "effect/http/HttpBody";
import * as HttpClient from "effect/http/HttpClient";
import type { HttpClientResponse } from "effect/http/HttpClientResponse";
import * as Product from "../../platform/Product.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import * as LocalHttp from "./LocalHttp.ts";

export const revision = Mcp.newestLegacyRevision;

type Reason =
  | { readonly _tag: "Refused"; readonly status: number; readonly body: string }
  | { readonly _tag: "ErrorReply"; readonly reply: JsonRpc.Failure }
  | { readonly _tag: "NoReply" | "Broken" };

export class McpClientError extends Data.TaggedError("McpClientError")<{
  readonly reason: Reason;
}> {
  override get message() {
    const { reason } = this;
    switch (reason._tag) {
      case "Refused":
        return LocalHttp.refusalText(reason);
      case "ErrorReply":
        return JsonRpc.errorMessage(reason.reply.error) || `The server answered ${this.summary}.`;
      default:
        return "The connection to the service ended before it answered. A call may have taken effect, so check before you repeat it.";
    }
  }

  /** Never quotes the server's own words, which may hold secrets. */
  get summary() {
    const { reason } = this;
    if (reason._tag === "Refused") return `HTTP ${reason.status}`;
    if (reason._tag === "ErrorReply") return `error ${JsonRpc.errorCode(reason.reply)}`;
    return reason._tag === "NoReply" ? "no reply" : "the connection broke";
  }
}

const failure = (reason: Reason) => new McpClientError({ reason });
const broken = () => failure({ _tag: "Broken" });

/** The text of each message in a response, whether it is JSON or a stream of events. */
export const messagesIn = (response: HttpClientResponse): Stream.Stream<string, McpClientError> => {
  if (!response.headers["content-type"]?.includes("event-stream")) {
    return Stream.fromEffect(Effect.mapError(response.text, broken));
  }
  return response.stream.pipe(
    Stream.decodeText(),
    Stream.pipeThroughChannel(Sse.decode({ maxEventSize: LocalHttp.maxMessageBytes })),
    Stream.map((event) => event.data),
    Stream.mapError(broken),
  );
};

/** With no message, it is a GET. Closing the scope hangs up. */
export const send = Effect.fnUntraced(function* (
  url: string | URL,
  given: Readonly<Record<string, string>>,
  message?: Json.Json,
) {
  const client = HttpClient.withScope(yield* HttpClient.HttpClient);
  const headers = { ...given, accept: "application/json, text/event-stream" };
  const body = message && HttpBody.uint8Array(Json.toBytes(message), "application/json");
  const sending = body ? client.post(url, { headers, body }) : client.get(url, { headers });
  const response = yield* Effect.mapError(Effect.withTracerEnabled(sending, false), broken);

  const { status } = response;
  if (status < 300) return response;
  const text = yield* Effect.orElseSucceed(response.text, () => "");
  return yield* failure({ _tag: "Refused", status, body: text });
});

export const request = (id: number, method: string, params: Json.Fields = {}) =>
  JsonRpc.encodeRequest(Json.encode(id), method, JsonRpc.params(params));

export type OnProgress = (params: Json.Members) => Effect.Effect<void>;

/** Reads `messages` up to the reply to the request `id`. */
export const resultIn = Effect.fnUntraced(function* <E>(
  messages: Stream.Stream<string, E>,
  id: number,
  onProgress: OnProgress = () => Effect.void,
) {
  const { reply } = yield* messages.pipe(
    Stream.map((text) => JsonRpc.fromEnvelope(Json.members(Json.parse(text)))),
    Stream.tap((message) =>
      message._tag === "Notification" && message.method === "notifications/progress"
        ? onProgress(message.params)
        : Effect.void,
    ),
    Stream.filter((message) => message._tag === "Response"),
    Stream.filter((response) => Json.number(response.id) === id),
    Stream.runHead,
    Effect.flatMap((found) => Effect.fromOption(found, () => failure({ _tag: "NoReply" }))),
  );
  return reply._tag === "Result" ? reply.result : yield* failure({ _tag: "ErrorReply", reply });
});

/** Gives the stream on which the reply will come. */
export type Send<E1, E2, R> = (
  message: Json.Json,
) => Effect.Effect<Stream.Stream<string, E1>, E2, R>;

/** Initializes as the client `name`, and lists the tools. It uses the ids 1 and 2. */
export const greetAndList = Effect.fnUntraced(function* <E1, E2, R>(
  send: Send<E1, E2, R>,
  name: string,
) {
  const hello = {
    protocolVersion: Json.encode(revision),
    capabilities: Json.encode({}),
    clientInfo: Json.encode({ name, version: Product.version }),
  };
  yield* resultIn(yield* send(request(1, "initialize", hello)), 1);
  yield* send(JsonRpc.encodeNotification("notifications/initialized"));
  const listed = yield* resultIn(yield* send(request(2, "tools/list")), 2);
  return Json.elements(Json.at(listed, "tools"));
});
