/** Why a request is refused with a JSON-RPC error of our own, and the words for each reason. */
import * as Data from "effect/Data";
import * as Match from "effect/Match";
import * as Json from "./Json.ts";
import * as JsonRpc from "./JsonRpc.ts";
import * as Limits from "./Limits.ts";
import * as Mcp from "./Mcp.ts";

const { Code } = JsonRpc;

export type Reason =
  | { readonly _tag: "NotUtf8" | "NotJson" | "TooDeep" | "TooLarge" | "TooManyValues" }
  | { readonly _tag: "SessionUnreadable"; readonly explanation: string }
  | { readonly _tag: "BatchSize" | "BatchRepliesTooLarge" | "StaleCursor" }
  | { readonly _tag: "InvalidMessage"; readonly rule: string }
  | { readonly _tag: "IdInUse"; readonly id: Json.Json }
  | { readonly _tag: "MethodNotFound"; readonly method: string }
  | { readonly _tag: "NeedsSession"; readonly method: string }
  | { readonly _tag: "InvalidParam"; readonly name: string; readonly expected: string }
  | { readonly _tag: "ToolFiltered"; readonly tool: string }
  | { readonly _tag: "UnsupportedVersion"; readonly requested: string }
  | { readonly _tag: "HeaderMismatch"; readonly header: string }
  | { readonly _tag: "MissingCapability"; readonly capability: string }
  | { readonly _tag: "UnknownRequestState"; readonly keptMinutes: number }
  | { readonly _tag: "TooManySessions" | "TooManyListens" | "TooManyParked" | "TooManyUris" }
  | { readonly _tag: "SubscriptionsFull" };

/** `"sampling.tools"` gives `{"sampling":{"tools":{}}}`. */
const nested = (path: string) =>
  path.split(".").reduceRight((inner, key) => ({ [key]: inner }), {});

const quoted = (name: string) => `'${name.slice(0, 200)}'`;

// prettier-ignore
const describe = Match.typeTags<Reason, [code: number, message: string, data?: object]>()({
  NotUtf8: () => [Code.parseError, "The message is not UTF-8. Send it in that encoding."],
  NotJson: () => [Code.parseError, "The message is not valid JSON. Check its quotes and commas; JSON has no comments or trailing commas."],
  TooDeep: () => [Code.invalidRequest, `The message nests deeper than the limit of ${Limits.nesting} levels.`],
  TooLarge: () => [Code.invalidRequest, `The request is larger than the limit of ${Limits.requestBytes / Limits.MiB} MiB. Send less at a time.`],
  TooManyValues: () => [Code.invalidRequest, `The request has more than ${Limits.paramsValues} messages, parameters and arguments. A batch holds up to ${Limits.batchMembers} messages, and bulk data belongs inside one argument.`],
  SessionUnreadable: ({ explanation }) => [Code.internal, `The session's file cannot be read just now: ${explanation} Then try again.`],
  BatchSize: () => [Code.invalidRequest, `A batch holds 1 to ${Limits.batchMembers} messages.`],
  BatchRepliesTooLarge: () => [Code.internal, `The call ran, but the batch's replies exceed ${Limits.upstreamMessageBytes / Limits.MiB} MiB together. Send large calls on their own.`],
  InvalidMessage: ({ rule }) => [Code.invalidRequest, `Not a JSON-RPC request: ${rule}.`],
  IdInUse: ({ id }) => [Code.invalidRequest, `A request with the id ${Json.excerpt(id, 200)} is still running, so this one was not sent. Give each its own id.`],
  MethodNotFound: ({ method }) => [Code.methodNotFound, `This server does not offer the method ${quoted(method)}.`],
  NeedsSession: ({ method }) => [Code.invalidRequest, `${method} needs a session. Send initialize first, then its Mcp-Session-Id with each request.`],
  InvalidParam: ({ expected, name }) => [Code.invalidParams, `"${name}" must be ${expected}.`],
  ToolFiltered: ({ tool }) => [Code.invalidParams, `The tool ${quoted(tool)} is switched off by the bridge's tool filters. Use one from tools/list.`],
  StaleCursor: () => [Code.invalidParams, "The cursor is unknown, or from before the server restarted. List from the start."],
  UnsupportedVersion: ({ requested }) => [Code.unsupportedVersion, `Unsupported protocol version. Use ${Mcp.modernRevision}, or send initialize for an earlier one.`, { supported: Mcp.revisions, requested }],
  HeaderMismatch: ({ header }) => [Code.headerMismatch, `The ${header} header is missing or differs from the body. Send the same value in both.`],
  MissingCapability: ({ capability }) => [Code.missingCapability, `The server needs the client capability '${capability}' for this request, which was stopped part way.`, { requiredCapabilities: nested(capability) }],
  UnknownRequestState: ({ keptMinutes }) => [Code.invalidParams, `The requestState is unknown: it was changed, used already, belongs to another request, or is over ${keptMinutes} minutes old. The earlier call may have done part of its work; check before you start again without it.`],
  TooManySessions: () => [Code.internal, `The bridge already has ${Limits.sessions} active sessions. Close some clients, then try again.`],
  TooManyListens: () => [Code.internal, `The bridge already has ${Limits.sessions} open listens, or ${Limits.subscriptionBytes / Limits.MiB} MiB of their filters. Close some, then try again.`],
  TooManyParked: () => [Code.internal, `${Limits.questionsInFlight} calls already wait for input, so this one was stopped part way. Try again later.`],
  TooManyUris: () => [Code.invalidParams, `A client may subscribe to ${Limits.subscriptionsPerClient} URIs of up to ${Limits.uriLength} characters.`],
  SubscriptionsFull: () => [Code.internal, "The bridge holds all the subscriptions that it can for this server. Unsubscribe from some, or close a client, then try again."],
});

export class ProtocolError extends Data.TaggedError("ProtocolError")<{ readonly reason: Reason }> {
  constructor(reason: Reason) {
    super({ reason });
  }

  override get message(): string {
    return describe(this.reason)[1];
  }

  get reply(): JsonRpc.Failure {
    const [code, message, data] = describe(this.reason);
    return JsonRpc.failure(code, message, data && Json.encode(data));
  }
}

export const invalidParam = (name: string, expected: string) =>
  new ProtocolError({ _tag: "InvalidParam", name, expected });

export const methodNotFound = (method: string) =>
  new ProtocolError({ _tag: "MethodNotFound", method });

export const invalidMessage = ({ rule, hasParamsByPosition }: JsonRpc.Invalid) =>
  hasParamsByPosition
    ? invalidParam("params", "an object")
    : new ProtocolError({ _tag: "InvalidMessage", rule });
