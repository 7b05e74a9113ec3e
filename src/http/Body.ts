/** Reads a POSTed body within the limits. */
import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import type { HttpServerRequest } from "effect/http/HttpServerRequest";
import * as Limits from "../protocol/Limits.ts";
import * as Payload from "../protocol/Payload.ts";
import { Refusal, refuseWith } from "./Responses.ts";

/** `curl -d` labels any body as a form. A browser's real form is never valid JSON. */
const acceptedType = /^\s*application\/(json|x-www-form-urlencoded)\s*(;|$)/i;

const tooLarge = () => refuseWith(413)(Payload.tooLarge());

export const read = (request: HttpServerRequest): Effect.Effect<Payload.Payload, Refusal> => {
  const { "content-type": type, "content-length": length } = request.headers;
  if (Number(length) > Limits.requestBytes) return Effect.fail(tooLarge());
  if (type !== undefined && !acceptedType.test(type)) {
    return Effect.fail(
      new Refusal({ status: 415, message: "Send the body as Content-Type: application/json." }),
    );
  }

  return Effect.matchEffect(request.arrayBuffer, {
    onSuccess: (bytes) =>
      Effect.fromResult(Result.mapError(Payload.parse(Buffer.from(bytes)), refuseWith(400))),
    onFailure: ({ reason }) =>
      Effect.fail(
        reason._tag === "RequestParseError" && reason.reason === "BodyTooLarge"
          ? tooLarge()
          : new Refusal({ status: 400, message: "The body was cut short. Send it again." }),
      ),
  });
};
