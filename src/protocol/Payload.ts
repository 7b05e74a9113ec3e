/** What a client sends at once: one message, or a batch of them. */
import * as Result from "effect/Result";
import { isUtf8 } from "node:buffer";
import * as Json from "./Json.ts";
import * as JsonRpc from "./JsonRpc.ts";
import * as Limits from "./Limits.ts";
import { ProtocolError } from "./ProtocolError.ts";

export type Payload =
  | JsonRpc.Message
  | { readonly _tag: "Batch"; readonly messages: ReadonlyArray<JsonRpc.Message> };

/** Each value takes a byte and a comma, so a shorter text cannot have too many. */
const alwaysWithinLimitBytes = 2 * Limits.paramsValues;

/** Counts only the top levels. We split those into Maps, at many times their size; deeper values stay text. */
const hasTooManyValues = (json: Json.Json) =>
  Json.count(json, Json.isArray(json) ? 4 : 3) > Limits.paramsValues;

export const readJson = (bytes: Buffer): Result.Result<Json.Document, ProtocolError> => {
  const refusal = (_tag: Json.Fault | "NotUtf8" | "TooManyValues") => new ProtocolError({ _tag });
  if (!isUtf8(bytes)) return Result.fail(refusal("NotUtf8"));
  const text = Json.fromBytes(bytes);
  if (text.length <= alwaysWithinLimitBytes) return Result.mapError(Json.read(text), refusal);

  return Result.flatMap(Result.mapError(Json.validate(text), refusal), (json) =>
    hasTooManyValues(json)
      ? Result.fail(refusal("TooManyValues"))
      : Result.succeed({ json, members: Json.members(json) }),
  );
};

export const fromJson = ({
  json,
  members,
}: Json.Document): Result.Result<Payload, ProtocolError> => {
  if (!Json.isArray(json)) return Result.succeed(JsonRpc.fromEnvelope(members));
  const batch = Json.elements(json);
  return batch.length === 0 || batch.length > Limits.batchMembers
    ? Result.fail(new ProtocolError({ _tag: "BatchSize" }))
    : Result.succeed({ _tag: "Batch", messages: batch.map(JsonRpc.decode) });
};

export const parse = (bytes: Buffer) => Result.flatMap(readJson(bytes), fromJson);

export const messagesOf = (payload: Payload): ReadonlyArray<JsonRpc.Message> =>
  payload._tag === "Batch" ? payload.messages : [payload];

export const requestsOf = (payload: Payload): ReadonlyArray<JsonRpc.Request> =>
  messagesOf(payload).filter((message) => message._tag === "Request");

export const expectsReply = (payload: Payload): boolean =>
  messagesOf(payload).some(({ _tag }) => _tag === "Request" || _tag === "Invalid");
