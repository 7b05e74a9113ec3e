/** A request, read straight from Node's own objects. Effect's accessors copy the headers and cost a tenth of a call. */
import * as NodeHttpServerRequest from "@effect/platform-node/NodeHttpServerRequest";
import type { HttpServerRequest } from "effect/http/HttpServerRequest";
import type { IncomingMessage, ServerResponse } from "node:http";

export interface Request {
  readonly method: string;
  readonly url: string;
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly incoming: IncomingMessage;
  readonly outgoing: ServerResponse;
}

/** The server speaks HTTP/1.1 alone, and the one header that can be an array belongs to responses. */
export const from = (request: HttpServerRequest): Request => {
  const incoming = NodeHttpServerRequest.toIncomingMessage(request) as IncomingMessage;
  return {
    method: incoming.method ?? "",
    url: incoming.url ?? "",
    headers: incoming.headers as Request["headers"],
    incoming,
    outgoing: NodeHttpServerRequest.toServerResponse(request) as ServerResponse,
  };
};

export const queryParameter = ({ url }: Request, name: string): string | undefined => {
  const start = url.indexOf("?");
  return start < 0 ? undefined : (new URLSearchParams(url.slice(start)).get(name) ?? undefined);
};
