/** JSON-RPC messages. The envelope is decoded by a Schema, and written afresh around an untouched payload. */
import * as Result from "effect/Result";
import * as Schema from "effect/Schema";
import * as SchemaIssue from "effect/SchemaIssue";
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
export type Reply = { readonly _tag: "Result"; readonly result: Json.Json } | Failure;
export type Failure = { readonly _tag: "Error"; readonly error: Json.Json };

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
  /** The rule that the message breaks. */
  readonly rule: string;
  /** The request is valid JSON-RPC, but MCP's params go by name. */
  readonly hasParamsByPosition?: boolean;
}

export type Message = Request | Notification | Response | Invalid;

export const nullId = Json.encode(null);

export const isId = (json: Json.Json | undefined): json is Json.Json =>
  Json.isString(json) || Json.isNumber(json);

/** Equal for two spellings of one id, and different for `1` and `"1"`. */
export const idKey = (id: Json.Json): string => {
  if (Json.isString(id)) return `"${Json.string(id)}`;
  return Number.isSafeInteger(Number(id)) ? String(Number(id)) : id;
};

/** A member whose value stays JSON text. `rule` tells the sender what it must be. */
const member = (isValid: (json: Json.Json | undefined) => boolean, rule: string) =>
  Schema.declare((json): json is Json.Json => isValid(json as Json.Json), { message: rule });

const isErrorObject = (json: Json.Json | undefined) =>
  Number.isSafeInteger(Json.number(Json.at(json, "code"))) &&
  Json.isString(Json.at(json, "message"));

const Version = member(
  (json) => Json.string(json) === "2.0",
  'a message is an object with "jsonrpc": "2.0"',
);
const idRule = '"id" must be a string or a number';
const paramsRule = '"params" must be an object';
const needsOutcome = 'a message needs a "method", a "result" object or a well-formed "error"';

const RequestEnvelope = Schema.Struct({
  jsonrpc: Version,
  method: member(Json.isString, '"method" must be a string'),
  params: member(
    (json) => json === nullId || Json.isArray(json) || Json.isObject(json),
    paramsRule,
  ),
  id: member((json) => json === undefined || isId(json), idRule),
});

const ErrorEnvelope = Schema.Struct({
  jsonrpc: Version,
  error: member(isErrorObject, needsOutcome),
});

const ResultEnvelope = Schema.Struct({
  jsonrpc: Version,
  result: member(Json.isObject, needsOutcome),
  id: member(isId, idRule),
});

const isRequest = Schema.is(RequestEnvelope);
const isError = Schema.is(ErrorEnvelope);
const isResult = Schema.is(ResultEnvelope);

/** Names the first rule of `schema` that the envelope breaks. */
const invalid = (id: Json.Json, schema: Schema.Decoder<unknown>, envelope: object): Invalid => {
  const issues = Result.match(Schema.decodeUnknownResult(schema)(envelope), {
    onFailure: ({ issue }) => SchemaIssue.makeFormatterStandardSchemaV1()(issue).issues,
    onSuccess: () => [],
  });
  return { _tag: "Invalid", id: isId(id) ? id : nullId, rule: issues[0]?.message ?? needsOutcome };
};

export const fromEnvelope = (members: Json.Members): Message => {
  const envelope = {
    jsonrpc: members.get("jsonrpc"),
    id: members.get("id"),
    method: members.get("method"),
    params: members.get("params") ?? nullId,
    result: members.get("result"),
    error: members.get("error"),
  };
  // An id outlives its request.
  const id = Json.copy(envelope.id ?? nullId);

  if (envelope.method !== undefined) {
    if (!isRequest(envelope)) return invalid(id, RequestEnvelope, envelope);
    const method = Json.string(envelope.method) ?? "";
    const params = Json.members(envelope.params);
    if (id === nullId) return notification(method, params);
    return Json.isArray(envelope.params)
      ? { _tag: "Invalid", id, rule: paramsRule, hasParamsByPosition: true }
      : { _tag: "Request", id, method, params };
  }

  // The error comes first, so that it counts when a server sends a result beside it.
  if (envelope.error !== undefined && isError(envelope)) {
    return { _tag: "Response", id, reply: { _tag: "Error", error: envelope.error } };
  }
  return isResult(envelope)
    ? { _tag: "Response", id, reply: result(envelope.result) }
    : invalid(id, ErrorEnvelope, envelope);
};

export const decode = (json: Json.Json): Message => fromEnvelope(Json.members(json));

export const result = (body: Json.Json): Reply => ({ _tag: "Result", result: body });

const scanned = new WeakMap<Reply, Json.Members>();

/** A result's members, and none for an error. Several steps read them, and one scan may cover megabytes. */
export const membersOf = (reply: Reply): Json.Members => {
  if (reply._tag === "Error") return Json.noMembers;
  const members = scanned.get(reply) ?? Json.members(reply.result);
  scanned.set(reply, members);
  return members;
};

export const emptyResult = result(Json.encode({}));

export const failure = (code: number, message: string, data?: Json.Json): Failure => ({
  _tag: "Error",
  error: Json.object({ code: Json.encode(code), message: Json.encode(message), data }),
});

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

export const encode = (message: Request | Notification | Response): Json.Json => {
  if (message._tag === "Response") return encodeResponse(message.id, message.reply);
  return message._tag === "Request"
    ? encodeRequest(message.id, message.method, message.params)
    : encodeNotification(message.method, message.params);
};

export const params = (fields: Json.Fields): Json.Members => Json.assign(Json.noMembers, fields);

export const notification = (method: string, params = Json.noMembers) =>
  ({ _tag: "Notification", method, params }) satisfies Notification;

export const cancellation = (requestId: Json.Json) =>
  notification("notifications/cancelled", params({ requestId }));

/** The request that a `notifications/cancelled` names. */
export const cancelledId = (message: Message): Json.Json | undefined => {
  const isCancellation =
    message._tag === "Notification" && message.method === "notifications/cancelled";
  const id = isCancellation ? message.params.get("requestId") : undefined;
  return isId(id) ? id : undefined;
};
