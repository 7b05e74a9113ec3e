/** A request as the routes see it, and the responses that are sent whole. */
import * as NodeHttpServerRequest from "@effect/platform-node/NodeHttpServerRequest";
import type * as Effect from "effect/Effect";
import type { HttpServerRequest } from "effect/http/HttpServerRequest";
import * as HttpServerResponse from "effect/http/HttpServerResponse";
import type * as Redacted from "effect/Redacted";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import type { Process } from "../platform/Process.ts";
import * as Json from "../protocol/Json.ts";

/** Read straight from Node's own objects, since Effect's accessors copy the headers, at a tenth of a call's cost. */
export interface Request {
  readonly method: string;
  readonly url: string;
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly incoming: IncomingMessage;
  readonly outgoing: ServerResponse;
  /** The sender's own key for the upstream. Never the service's token. */
  readonly credential: Redacted.Redacted<string> | undefined;
  /** The process that holds the connection. It is looked up only if this is run. */
  readonly process: Effect.Effect<Process | undefined>;
}

interface Identifier {
  readonly credentialOf: (headers: Request["headers"]) => Request["credential"];
  readonly processOf: (socket: Socket) => Request["process"];
}

export const fromEffectRequest = (
  request: HttpServerRequest,
  { credentialOf, processOf }: Identifier,
): Request => {
  // The casts hold because we serve only HTTP/1.1, and only `set-cookie` can be an array.
  const incoming = NodeHttpServerRequest.toIncomingMessage(request) as IncomingMessage;
  const headers = incoming.headers as Request["headers"];
  return {
    method: incoming.method ?? "",
    url: incoming.url ?? "",
    headers,
    credential: credentialOf(headers),
    process: processOf(incoming.socket),
    incoming,
    outgoing: NodeHttpServerRequest.toServerResponse(request) as ServerResponse,
  };
};

export const queryParameter = ({ url }: Request, name: string): string | undefined => {
  const start = url.indexOf("?");
  return start < 0 ? undefined : (new URLSearchParams(url.slice(start)).get(name) ?? undefined);
};

export type Response = HttpServerResponse.HttpServerResponse;
export type Headers = Readonly<Record<string, string>>;

export const json = (body: Json.Json, status = 200, headers?: Headers): Response =>
  HttpServerResponse.uint8Array(Json.toBytes(body), {
    status,
    headers,
    contentType: "application/json",
  });

export const accepted = HttpServerResponse.empty({ status: 202 });
export const noContent = HttpServerResponse.empty({ status: 204 });
