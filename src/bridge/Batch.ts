/** Answers a whole payload: a message with its reply, a batch with an array of them. */
import * as Effect from "effect/Effect";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Limits from "../protocol/Limits.ts";
import * as Modern from "../protocol/Modern.ts";
import type { Payload } from "../protocol/Payload.ts";
import type { Bridge } from "./Bridge.ts";
import type { Channel, Client } from "./Client.ts";

const tooMuch = JsonRpc.failure(
  JsonRpc.Code.internal,
  `The call ran, but the batch's replies exceed ${Limits.upstreamMessageBytes / Limits.MiB} MiB together. Send large calls on their own.`,
);

const screen = (message: JsonRpc.Message): JsonRpc.Message =>
  message._tag === "Request" && (message.method === "initialize" || Modern.isModern(message.params))
    ? {
        _tag: "Invalid",
        id: message.id,
        problem: "initialize and 2026-07-28 requests cannot be batched",
      }
    : message;

/** Undefined when nothing is to be sent back. */
export const answer = (
  bridge: Bridge,
  client: Client,
  payload: Payload,
  channel: Channel,
): Effect.Effect<Json.Json | undefined> => {
  const answerOne = (message: JsonRpc.Message) =>
    Effect.map(bridge.receive(client, message, channel), (reply) =>
      reply && message._tag !== "Notification"
        ? JsonRpc.encodeResponse(message.id, reply)
        : undefined,
    );
  if (payload._tag !== "Batch") return answerOne(payload);

  let size = 0;
  const answerMember = (message: JsonRpc.Message) =>
    Effect.map(answerOne(screen(message)), (response) => {
      if (response === undefined || message._tag === "Notification") return [];
      if (size + response.length > Limits.upstreamMessageBytes) {
        return [JsonRpc.encodeResponse(message.id, tooMuch)];
      }
      size += response.length;
      return [response];
    });

  return Effect.forEach(payload.messages, answerMember, { concurrency: "unbounded" }).pipe(
    Effect.map((responses) => responses.flat()),
    Effect.map((responses) => (responses.length === 0 ? undefined : Json.array(responses))),
  );
};
