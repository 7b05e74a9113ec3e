/**
 * `input_required` over a server that asks its questions in the middle of a call.
 * The call stays parked while the client finds the answers, so it is never sent twice.
 */
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as FiberMap from "effect/FiberMap";
import * as Scope from "effect/Scope";
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { currentPolicy } from "../../config/ServerSpec.ts";
import type { RequestError } from "../../contract/CallError.ts";
import type { Upstream } from "../../contract/Upstream.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Limits from "../../protocol/Limits.ts";
import * as Modern from "../../protocol/Modern.ts";
import { invalidParam, ProtocolError } from "../../protocol/ProtocolError.ts";
import * as ParkedCall from "./ParkedCall.ts";

export const methods = new Set(["tools/call", "prompts/get", "resources/read"]);

const keptMinutes = 5;
/** Questions that a server asks together go to the client together. */
const gatherTime = "50 millis";

const subjectOf = ({ method, params }: JsonRpc.Request) => [
  method,
  ...["name", "uri", "arguments"].map((key) => Json.decode(params.get(key))),
];

const areAnswers = (given: Json.Json | undefined) =>
  given === undefined ||
  (Json.isObject(given) && [...Json.members(given).values()].every(Json.isObject));

export const make = Effect.fnUntraced(function* (forward: Upstream["request"]) {
  const policy = yield* currentPolicy;
  // Forked now, so that it closes after the server has told each call that it is stopping.
  const serverScope = yield* Scope.fork(yield* Effect.scope);
  const expiries = yield* FiberMap.make<string>();
  const parked = new Map<string, ParkedCall.ParkedCall>();
  const mayAsk = policy.allowSampling || policy.allowElicitation;

  const park = Effect.fnUntraced(function* (call: ParkedCall.ParkedCall) {
    if (parked.size >= Limits.questionsInFlight) {
      return yield* new ProtocolError({ _tag: "TooManyParked" });
    }

    const requestState = randomUUID();
    parked.set(requestState, call);
    yield* Effect.suspend(() => (parked.delete(requestState) ? call.cancel : Effect.void)).pipe(
      Effect.delay(`${keptMinutes} minutes`),
      FiberMap.run(expiries, requestState, { startImmediately: true }),
    );
    const result = Json.object({
      resultType: Modern.inputRequired,
      inputRequests: call.pause(),
      requestState: Json.encode(requestState),
    });
    return JsonRpc.result(result);
  });

  const unpark = Effect.fnUntraced(function* (round: ParkedCall.Round) {
    const requestState = Json.string(round.request.params.get("requestState")) ?? "";
    const call = parked.get(requestState);
    if (call === undefined || !isDeepStrictEqual(subjectOf(call.first), subjectOf(round.request))) {
      return yield* new ProtocolError({ _tag: "UnknownRequestState", keptMinutes });
    }
    parked.delete(requestState);
    yield* FiberMap.remove(expiries, requestState);
    call.resume(round);
    return call;
  });

  /** A client with no session lasts for one request, so its call has to run in the server's scope. */
  const start = (round: ParkedCall.Round) =>
    ParkedCall.start(round, forward, round.client.hasSession ? round.client.scope : serverScope);

  const endOfRound = Effect.fnUntraced(function* (call: ParkedCall.ParkedCall) {
    const { outcome, hasQuestions } = call;
    const failure = Effect.andThen(Deferred.await(outcome), Effect.never);
    while (true) {
      yield* Effect.raceFirst(Deferred.await(outcome), hasQuestions.await);
      if (hasQuestions.isOpen()) yield* Effect.raceFirst(failure, Effect.sleep(gatherTime));
      // A question that outlasts this call's result is for another call of the same client.
      if (hasQuestions.isOpen()) return yield* park(call);
      if (Deferred.isDoneUnsafe(outcome)) return yield* Deferred.await(outcome);
    }
  });

  return (round: ParkedCall.Round): Effect.Effect<JsonRpc.Reply, RequestError> => {
    const { params } = round.request;
    if (!areAnswers(params.get("inputResponses"))) {
      return Effect.fail(invalidParam("inputResponses", "an object of objects"));
    }
    if (!params.has("requestState") && !mayAsk) return forward(round.call);

    return Effect.acquireUseRelease(
      params.has("requestState") ? unpark(round) : start(round),
      endOfRound,
      // The request ends after `input_required`, but the call stays parked, so do not cancel it.
      (call, exit) => (Exit.isSuccess(exit) ? Effect.void : call.cancel),
    );
  };
});
