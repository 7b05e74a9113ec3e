/** An MCP session over Streamable HTTP, as an agent has one. */
import * as Effect from "effect/Effect";
import * as HttpClientRequest from "effect/http/HttpClientRequest";
import type * as Json from "../../protocol/Json.ts";
import type * as Listener from "./Listener.ts";
import * as LocalHttp from "./LocalHttp.ts";
import * as McpClient from "./McpClient.ts";

/** Gives a function that posts one message. The session begins with `initialize`, and ends with the scope. */
export const make = Effect.fnUntraced(function* (service: Listener.Service, server: string) {
  const url = `${service.origin}/${server}/mcp`;
  const headers = { ...service.headers };
  yield* Effect.addFinalizer(() =>
    LocalHttp.send(HttpClientRequest.delete(url, { headers })).pipe(
      Effect.timeout("2 seconds"),
      Effect.ignore,
    ),
  );

  return Effect.fnUntraced(function* (message: Json.Json) {
    const response = yield* McpClient.send(url, headers, message);
    const session = response.headers["mcp-session-id"];
    if (session) headers["mcp-session-id"] = session;
    headers["mcp-protocol-version"] = McpClient.revision;
    return McpClient.messagesIn(response);
  });
});
