/** What a client sends at once: one message, or a batch of them. */
import * as Result from "effect/Result";
import { isUtf8 } from "node:buffer";
import * as Json from "./Json.ts";
import * as JsonRpc from "./JsonRpc.ts";
import * as Limits from "./Limits.ts";

export type Payload =
  | JsonRpc.Message
  | { readonly _tag: "Batch"; readonly messages: ReadonlyArray<JsonRpc.Message> };

const refuse = (code: number, message: string) =>
  Result.fail(new JsonRpc.RpcError({ code, message }));

export const tooLarge = () =>
  new JsonRpc.RpcError({
    code: JsonRpc.Code.invalidRequest,
    message: `The request is larger than the limit of ${Limits.requestBytes / Limits.MiB} MiB. Send less at a time.`,
  });

export const readJson = (bytes: Buffer): Result.Result<Json.Document, JsonRpc.RpcError> => {
  if (!isUtf8(bytes)) {
    return refuse(JsonRpc.Code.parseError, "The message is not UTF-8. Send it in that encoding.");
  }

  const json = Json.read(bytes);
  if (Result.isSuccess(json)) return Result.succeed(json.success);
  return json.failure === "too-deep"
    ? refuse(
        JsonRpc.Code.invalidRequest,
        `The message nests deeper than the limit of ${Limits.nesting} levels.`,
      )
    : refuse(
        JsonRpc.Code.parseError,
        "The message is not valid JSON. Check its quotes and commas; JSON has no comments or trailing commas.",
      );
};

export const fromJson = ({
  json,
  members,
}: Json.Document): Result.Result<Payload, JsonRpc.RpcError> => {
  if (!Json.isArray(json)) return Result.succeed(JsonRpc.fromEnvelope(members));
  const batch = Json.elements(json);
  return batch.length === 0 || batch.length > Limits.batchMembers
    ? refuse(JsonRpc.Code.invalidRequest, `A batch holds 1 to ${Limits.batchMembers} messages.`)
    : Result.succeed({ _tag: "Batch", messages: batch.map(JsonRpc.decode) });
};

export const parse = (bytes: Buffer) => Result.flatMap(readJson(bytes), fromJson);

export const messagesOf = (payload: Payload): ReadonlyArray<JsonRpc.Message> =>
  payload._tag === "Batch" ? payload.messages : [payload];

export const requestsOf = (payload: Payload): ReadonlyArray<JsonRpc.Request> =>
  messagesOf(payload).filter((message) => message._tag === "Request");

export const expectsReply = (payload: Payload): boolean =>
  messagesOf(payload).some(({ _tag }) => _tag === "Request" || _tag === "Invalid");
