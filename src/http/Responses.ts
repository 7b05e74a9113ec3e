/** Plain responses, and the refusals that end a request before it reaches a server. */
import * as Data from "effect/Data";
import * as HttpServerResponse from "effect/http/HttpServerResponse";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";

export type Response = HttpServerResponse.HttpServerResponse;
export type Headers = Readonly<Record<string, string>>;

export class Refusal extends Data.TaggedError("Refusal")<{
  readonly status: number;
  readonly message: string;
  readonly code?: number;
  readonly data?: Json.Json | undefined;
  readonly id?: Json.Json;
  readonly headers?: Headers;
}> {}

export const json = (body: Json.Json, status = 200, headers?: Headers): Response => {
  const options = { status, headers, contentType: "application/json" };
  // Node sends text in one write with the headers, and ASCII is the same as text and as bytes.
  return body.length < 4_096 && Json.isAscii(body)
    ? HttpServerResponse.text(body, options)
    : HttpServerResponse.uint8Array(Json.toBytes(body), options);
};

export const invalid = (message: JsonRpc.Invalid): Response =>
  json(JsonRpc.encodeResponse(message.id, JsonRpc.invalidRequest(message)), 400);

export const accepted = HttpServerResponse.empty({ status: 202 });
export const noContent = HttpServerResponse.empty({ status: 204 });

/** As a JSON-RPC error, which MCP clients show and which `curl` users can read. */
export const fromRefusal = (refusal: Refusal): Response => {
  const { id = JsonRpc.nullId, code = JsonRpc.Code.invalidRequest, message, data } = refusal;
  return json(
    JsonRpc.encodeResponse(id, JsonRpc.failure(code, message, data)),
    refusal.status,
    refusal.headers,
  );
};

export const refuseWith =
  (status: number, id = JsonRpc.nullId) =>
  ({ code, message, data }: JsonRpc.RpcError) =>
    new Refusal({ status, id, code, message, data });

export const notAllowed = (allow: string, message = `This URL takes ${allow}.`) =>
  new Refusal({ status: 405, message, headers: { allow } });

export const unknownSession = () =>
  new Refusal({
    status: 404,
    message: "The session is unknown or was closed. Connect again to start a new one.",
  });
