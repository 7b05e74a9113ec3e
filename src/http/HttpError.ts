/** Why a request is refused before it reaches a server, with the status and the words for each reason. */
import * as Data from "effect/Data";
import * as Match from "effect/Match";
import type * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import type { ProtocolError } from "../protocol/ProtocolError.ts";
import * as Http from "./Http.ts";

type Reason =
  | { readonly _tag: "TokenRequired" | "Container" | "OtherUser" | "UnknownUser" }
  | { readonly _tag: "ForeignOrigin" | "CrossSite" }
  | {
      readonly _tag:
        | "NotFound"
        | "UnknownSession"
        | "NeedsSession"
        | "NotJson"
        | "NotARequest"
        | "CallEnded";
    }
  | { readonly _tag: "ForeignHost"; readonly port: number }
  | { readonly _tag: "UnknownServer"; readonly names: ReadonlyArray<string> }
  | { readonly _tag: "MethodNotAllowed"; readonly allow: string }
  | { readonly _tag: "TooManyWatchers"; readonly limit: number }
  | { readonly _tag: "ConfigRefused"; readonly error: Error }
  | { readonly _tag: "Protocol"; readonly error: ProtocolError; readonly id?: Json.Json };

export class HttpError extends Data.TaggedError("HttpError")<{ readonly reason: Reason }> {
  constructor(reason: Reason) {
    super({ reason });
  }
}

export const fromProtocol = (error: ProtocolError, id?: Json.Json) =>
  new HttpError({ _tag: "Protocol", error, id });

const sendToken = "Send the token from the service's `token` file as `Authorization: Bearer TOKEN`";

const protocolStatuses: Partial<Record<ProtocolError["reason"]["_tag"], number>> = {
  IdInUse: 409,
  TooLarge: 413,
  TooManySessions: 503,
  SessionUnreadable: 503,
};

// prettier-ignore
const describe = Match.typeTags<Reason, [status: number, message: string, headers?: Http.Headers]>()({
  TokenRequired: () => [401, `This service requires its token. ${sendToken}; \`xcode-mcp-bridge connect\` sets that up.`, { "www-authenticate": "Bearer" }],
  Container: () => [401, `This connection comes from a container or a virtual machine, which needs the token. ${sendToken}.`, { "www-authenticate": "Bearer" }],
  OtherUser: () => [403, `This service admits only processes of the user who runs it. ${sendToken} to get in as another.`],
  UnknownUser: () => [403, `The service could not establish which user this connection belongs to. ${sendToken}.`],
  ForeignHost: ({ port }) => [403, `The Host header does not name this machine. Use http://127.0.0.1:${port}. Any other name, such as a container's, needs the token. ${sendToken}.`],
  ForeignOrigin: () => [403, "Pages of this Origin are not let in. Add it with --allow-origin."],
  CrossSite: () => [403, "Requests that another site sets off are not let in."],
  NotFound: () => [404, "There is nothing here. MCP is at /mcp, and there is no OAuth."],
  UnknownServer: ({ names }) => [404, `There is no such server. There is: ${names.join(", ")}.`],
  UnknownSession: () => [404, "The session is unknown or was closed. Connect again to start a new one."],
  CallEnded: () => [404, "That call has already ended."],
  MethodNotAllowed: ({ allow }) => [405, `This URL takes ${allow}.`, { allow }],
  // 405 tells a client that there is no stream for it. A 400 sends some into a loop.
  NeedsSession: () => [405, "POST a request here. GET and DELETE need an Mcp-Session-Id.", { allow: "POST" }],
  NotJson: () => [415, "Send the body as Content-Type: application/json."],
  NotARequest: () => [400, "This protocol revision has no batches or responses. Send each request on its own."],
  TooManyWatchers: ({ limit }) => [503, `The status is already being watched in ${limit} places. Close one of them.`],
  ConfigRefused: ({ error }) => [400, error.message],
  Protocol: ({ error }) => [protocolStatuses[error.reason._tag] ?? 400, error.message],
});

/** Always a JSON-RPC error: MCP clients show it, and any other body for an OAuth probe confuses them. */
export const toResponse = ({ reason }: HttpError): Http.Response => {
  const [status, message, headers] = describe(reason);
  const body =
    reason._tag === "Protocol"
      ? JsonRpc.encodeResponse(reason.id ?? JsonRpc.nullId, reason.error.reply)
      : JsonRpc.encodeResponse(
          JsonRpc.nullId,
          JsonRpc.failure(JsonRpc.Code.invalidRequest, message),
        );
  return Http.json(body, status, headers);
};
