/** HTTP from the commands to the service on this machine. */
import * as NodeHttpClient from "@effect/platform-node/NodeHttpClient";
import * as Effect from "effect/Effect";
import * as Predicate from "effect/Predicate";
import * as HttpClient from "effect/http/HttpClient";
import type { HttpClientRequest } from "effect/http/HttpClientRequest";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Limits from "../../protocol/Limits.ts";

/** Has its own agent: `fetch` and Node's global agent may send even loopback through a proxy. */
export const layer = NodeHttpClient.layerNodeHttpOptions({ keepAlive: true });

/** Sends a request and reads the whole response, however long that takes. */
export const sendPatiently = Effect.fnUntraced(function* (request: HttpClientRequest) {
  const response = yield* Effect.withTracerEnabled(HttpClient.execute(request), false);
  return { status: response.status, headers: response.headers, body: yield* response.text };
});

export const send = (request: HttpClientRequest) =>
  Effect.timeout(sendPatiently(request), "15 seconds");

/** The system's code for a failure of `send`, such as ECONNREFUSED. */
export const codeOf = (error: Effect.Error<ReturnType<typeof send>>): string => {
  if (error._tag === "TimeoutError") return "ETIMEDOUT";
  const { cause } = error.reason;
  return String(Predicate.hasProperty(cause, "code") ? cause.code : cause);
};

/** Carries the user's own Wiki.js key, from WIKIJS_TOKEN, to the service. */
export const wikiKeyHeaders = (): Readonly<Record<string, string>> => {
  const key = process.env.WIKIJS_TOKEN?.trim();
  return key ? { "x-wikijs-token": encodeURI(key) } : {};
};

/** The service's own words for refusing an MCP request, if the body has any. */
export const refusalText = ({ status, body }: { status: number; body: string }) => {
  const error = Json.at(Json.parse(body), "error");
  return error ? JsonRpc.errorMessage(error) : `The service answered HTTP ${status}.`;
};

/** The service may copy a result's text into `structuredContent`, so its message can outgrow the child's. */
export const maxMessageBytes = 3 * Limits.upstreamMessageBytes;
