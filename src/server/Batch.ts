/** A batch is its messages handled side by side, and their responses in one array. */
import * as Effect from "effect/Effect";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Limits from "../protocol/Limits.ts";
import * as Modern from "../protocol/Modern.ts";
import { ProtocolError } from "../protocol/ProtocolError.ts";

const refuseUnbatchable = (message: JsonRpc.Message): JsonRpc.Message =>
  message._tag === "Request" && (message.method === "initialize" || Modern.isModern(message.params))
    ? {
        _tag: "Invalid",
        id: message.id,
        rule: "initialize and 2026-07-28 requests cannot be batched",
      }
    : message;

/** A request and its cancellation annul each other. Otherwise it would be carried out, and get no response. */
const withoutCancelled = (messages: ReadonlyArray<JsonRpc.Message>) => {
  const kept = new Set<JsonRpc.Message>();
  const requests = new Map<string, ReadonlyArray<JsonRpc.Request>>();
  for (const message of messages) {
    const id = JsonRpc.cancelledId(message);
    const [only, another] = (id && requests.get(JsonRpc.idKey(id))) ?? [];
    if (only === undefined) kept.add(message);
    // Of two requests with one id, there is no telling which is meant.
    else if (another === undefined) kept.delete(only);

    if (message._tag !== "Request") continue;
    const key = JsonRpc.idKey(message.id);
    requests.set(key, [...(requests.get(key) ?? []).slice(0, 1), message]);
  }
  return [...kept];
};

export const answer = Effect.fnUntraced(function* (
  messages: ReadonlyArray<JsonRpc.Message>,
  answerOne: (message: JsonRpc.Message) => Effect.Effect<Json.Json | undefined>,
) {
  let size = 0;
  const withinLimit = (message: JsonRpc.Message, response: Json.Json) => {
    if (message._tag === "Request" && size + response.length > Limits.upstreamMessageBytes) {
      const { reply } = new ProtocolError({ _tag: "BatchRepliesTooLarge" });
      return JsonRpc.encodeResponse(message.id, reply);
    }
    size += response.length;
    return response;
  };

  const responses = yield* Effect.forEach(
    withoutCancelled(messages.map(refuseUnbatchable)),
    (message) => Effect.map(answerOne(message), (each) => each && withinLimit(message, each)),
    { concurrency: "unbounded" },
  );
  const due = responses.filter((response) => response !== undefined);
  return due.length === 0 ? undefined : Json.array(due);
});
