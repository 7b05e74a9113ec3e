/** The JSON-RPC envelope: read and checked, then written afresh around an untouched payload. */
import * as Data from "effect/Data";
import * as Schema from "effect/Schema";
import * as Json from "./Json.ts";

export const Code = {
  parseError: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internal: -32603,
  serverError: -32000,
  resourceNotFound: -32002,
  headerMismatch: -32020,
  missingCapability: -32021,
  unsupportedVersion: -32022,
  urlElicitationRequired: -32042,
} as const;

/** The outcome of a request, without its id. */
export type Reply =
  | { readonly _tag: "Result"; readonly result: Json.Json }
  | { readonly _tag: "Error"; readonly error: Json.Json };

export interface Request {
  readonly _tag: "Request";
  readonly id: Json.Json;
  readonly method: string;
  readonly params: Json.Members;
}

export interface Notification {
  readonly _tag: "Notification";
  readonly method: string;
  readonly params: Json.Members;
}

export interface Response {
  readonly _tag: "Response";
  readonly id: Json.Json;
  readonly reply: Reply;
}

export interface Invalid {
  readonly _tag: "Invalid";
  /** `null` when the message has no usable id. */
  readonly id: Json.Json;
  readonly problem: string;
}

export type Message = Request | Notification | Response | Invalid;

/** A request that we refuse with a JSON-RPC error of our own. */
export class RpcError extends Data.TaggedError("RpcError")<{
  readonly code: number;
  readonly message: string;
  readonly data?: Json.Json | undefined;
}> {}

export const invalidParams = (message: string) =>
  new RpcError({ code: Code.invalidParams, message });

export const methodNotFound = (method: string) =>
  new RpcError({
    code: Code.methodNotFound,
    message: `This server does not offer the method '${method.slice(0, 200)}'.`,
  });

export const nullId = Json.encode(null);

const isVersion = Schema.is(Schema.Literal("2.0"));
const isErrorBody = Schema.is(Schema.Struct({ code: Schema.Int, message: Schema.String }));

export const isId = (json: Json.Json | undefined): json is Json.Json =>
  Json.isString(json) || Json.isNumber(json);

/** Equal for two spellings of one id, and different for `1` and `"1"`. */
export const idKey = (id: Json.Json): string => {
  if (Json.isString(id)) return `"${Json.string(id)}`;
  return Number.isSafeInteger(Number(id)) ? String(Number(id)) : id;
};

export const decode = (json: Json.Json): Message => fromEnvelope(Json.members(json));

export const fromEnvelope = (envelope: Json.Members): Message => {
  const id = envelope.get("id");
  const invalid = (problem: string): Invalid => ({
    _tag: "Invalid",
    id: isId(id) ? id : nullId,
    problem,
  });

  if (!isVersion(Json.string(envelope.get("jsonrpc")))) {
    return invalid('a message is an object with "jsonrpc": "2.0"');
  }

  if (envelope.has("method")) {
    const method = Json.string(envelope.get("method"));
    if (method === undefined) return invalid('"method" must be a string');
    const rawParams = envelope.get("params") ?? nullId;
    if (rawParams !== nullId && !Json.isObject(rawParams)) {
      return invalid('"params" must be an object');
    }
    const params = Json.members(rawParams);
    if (id === undefined) return { _tag: "Notification", method, params };
    if (!isId(id)) return invalid('"id" must be a string or a number');
    return { _tag: "Request", id, method, params };
  }

  const error = envelope.get("error");
  if (Json.isObject(error) && isErrorBody(Json.decode(error))) {
    return { _tag: "Response", id: id ?? nullId, reply: { _tag: "Error", error } };
  }
  const body = envelope.get("result");
  if (isId(id) && Json.isObject(body)) return { _tag: "Response", id, reply: result(body) };

  return invalid('a message needs a "method", a "result" object or a well-formed "error"');
};

export const result = (body: Json.Json): Reply => ({ _tag: "Result", result: body });

export const emptyResult = result(Json.encode({}));

export const failure = (code: number, message: string, data?: Json.Json): Reply => ({
  _tag: "Error",
  error: Json.object({ code: Json.encode(code), message: Json.encode(message), data }),
});

export const invalidRequest = ({ problem }: Invalid): Reply =>
  failure(Code.invalidRequest, `Not a JSON-RPC request: ${problem}.`);

export const errorCode = (reply: Reply): number | undefined =>
  reply._tag === "Error" ? Json.number(Json.at(reply.error, "code")) : undefined;

export const errorMessage = (error: Json.Json): string =>
  Json.string(Json.at(error, "message")) ?? "";

const call = (method: string, params: Json.Members): string =>
  `"method":${Json.encode(method)}` +
  (params.size === 0 ? "" : `,"params":${Json.fromMembers(params)}`);

export const encodeRequest = (id: Json.Json, method: string, params: Json.Members) =>
  `{"jsonrpc":"2.0","id":${id},${call(method, params)}}` as Json.Json;

export const encodeNotification = (method: string, params = Json.noMembers) =>
  `{"jsonrpc":"2.0",${call(method, params)}}` as Json.Json;

export const encodeResponse = (id: Json.Json, reply: Reply) =>
  (reply._tag === "Result"
    ? `{"jsonrpc":"2.0","id":${id},"result":${reply.result}}`
    : `{"jsonrpc":"2.0","id":${id},"error":${reply.error}}`) as Json.Json;

/** Parameters of our own making. */
export const params = (fields: Json.Fields): Json.Members => Json.assign(Json.noMembers, fields);

export const responseErrorCode = (response: Json.Json): number | undefined =>
  Json.number(Json.at(response, "error", "code"));

/** The request that a `notifications/cancelled` names. */
export const cancelledId = (message: Message): Json.Json | undefined => {
  const isCancellation =
    message._tag === "Notification" && message.method === "notifications/cancelled";
  const id = isCancellation ? message.params.get("requestId") : undefined;
  return isId(id) ? id : undefined;
};

/** On one stream, the replies to two requests with one id could not be told apart. */
export const idInUse = (id: Json.Json) =>
  new RpcError({
    code: Code.invalidRequest,
    message: `A request with the id ${Json.toBytes(id.slice(0, 200)).toString()} is still running, so this one was not sent. Give each its own id.`,
  });
