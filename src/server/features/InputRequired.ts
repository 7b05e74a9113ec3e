/**
 * `input_required` over a server that asks its questions in the middle of a call.
 * The call stays parked while the client finds the answers, so it is never sent twice.
 */
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Fiber from "effect/Fiber";
import * as FiberMap from "effect/FiberMap";
import * as Latch from "effect/Latch";
import * as Scope from "effect/Scope";
import { randomUUID } from "node:crypto";
import { isDeepStrictEqual } from "node:util";
import { currentPolicy } from "../../config/ServerSpec.ts";
import type { Call } from "../../contract/Call.ts";
import type { RequestError } from "../../contract/CallError.ts";
import type { Upstream } from "../../contract/Upstream.ts";
import { declaredIn, neededFor, refusal } from "../../protocol/ClientCapabilities.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Limits from "../../protocol/Limits.ts";
import * as Modern from "../../protocol/Modern.ts";
import { invalidParam, ProtocolError } from "../../protocol/ProtocolError.ts";
import * as Abort from "../calls/Abort.ts";
import type { Client } from "../session/Client.ts";

/** One of the client's requests: the first, or a retry that brings answers. */
export interface Round {
  readonly request: JsonRpc.Request;
  readonly client: Client;
  readonly capabilities: Json.Json;
  readonly call: Call;
}

/** One call to the server that takes a modern client several requests, one for each set of questions. */
export interface ParkedCall {
  readonly first: JsonRpc.Request;
  readonly outcome: Deferred.Deferred<JsonRpc.Reply, RequestError>;
  readonly hasQuestions: Latch.Latch;
  /** Ends the round, and returns the open questions as `inputRequests`. */
  readonly pause: () => Json.Json;
  readonly resume: (round: Round) => void;
  readonly cancel: Effect.Effect<void>;
}

interface Question {
  readonly inputRequest: Json.Json;
  readonly answer: Deferred.Deferred<JsonRpc.Reply>;
}

const abandoned = JsonRpc.failure(JsonRpc.Code.internal, "The client left without an answer.");

const startParked = Effect.fnUntraced(function* (
  first: Round,
  forward: (call: Call) => Effect.Effect<JsonRpc.Reply, RequestError>,
  scope: Scope.Scope,
): Effect.fn.Return<ParkedCall> {
  const outcome = Deferred.makeUnsafe<JsonRpc.Reply, RequestError>();
  const hasQuestions = Latch.makeUnsafe();
  const questions = new Map<string, Question>();
  let capabilities = declaredIn(first.capabilities);
  /** Undefined between rounds, when the client has no request open. */
  let current: Call | undefined = first.call;
  let questionCount = 0;

  const forget = (key: string) => {
    questions.delete(key);
    if (questions.size === 0) hasQuestions.closeUnsafe();
  };

  const ask = Effect.fnUntraced(function* (method: string, asked: Json.Members) {
    const capability = neededFor(method, asked);
    if (capability === undefined) return refusal(method, asked);
    if (!capabilities.includes(capability)) {
      yield* Deferred.fail(outcome, new ProtocolError({ _tag: "MissingCapability", capability }));
      return refusal(method, asked);
    }

    const key = `question-${++questionCount}`;
    const params = Json.fromMembers(
      Json.assign(asked, { task: undefined, elicitationId: undefined }),
    );
    const answer = Deferred.makeUnsafe<JsonRpc.Reply>();
    questions.set(key, {
      inputRequest: Json.object({ method: Json.encode(method), params }),
      answer,
    });
    hasQuestions.openUnsafe();
    return yield* Effect.ensuring(
      Deferred.await(answer),
      Effect.sync(() => forget(key)),
    );
  });

  // Progress and log messages go to the client's latest request.
  const { caller } = first.call;
  const fiber = yield* forward({
    ...first.call,
    caller: caller && {
      ...caller,
      ask,
      capabilities,
      notify: caller.notify && ((...message) => current?.caller?.notify?.(...message)),
    },
    wantsProgress: true,
    report: (event) => current?.report?.(event),
  }).pipe(Effect.forkIn(scope, { startImmediately: true }));

  fiber.addObserver((exit) => {
    const error = Exit.isFailure(exit) ? Abort.errorOf(exit.cause) : undefined;
    Deferred.doneUnsafe(outcome, error === undefined ? exit : Exit.fail(error));
  });

  return {
    first: first.request,
    outcome,
    hasQuestions,
    pause: () => {
      current = undefined;
      return Json.fromMembers(
        Array.from(questions, ([key, { inputRequest }]) => [key, inputRequest] as const),
      );
    },
    resume: (round) => {
      capabilities = declaredIn(round.capabilities);
      current = round.call;
      for (const [key, result] of Json.members(round.request.params.get("inputResponses"))) {
        const question = questions.get(key);
        forget(key);
        if (question) Deferred.doneUnsafe(question.answer, Effect.succeed(JsonRpc.result(result)));
      }
    },
    // A question may be for another of the client's calls, which would wait for it in vain.
    cancel: Effect.andThen(Fiber.interrupt(fiber), () =>
      Effect.forEach([...questions.values()], ({ answer }) => Deferred.succeed(answer, abandoned), {
        discard: true,
      }),
    ),
  };
});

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
  const parked = new Map<string, ParkedCall>();
  const mayAsk = policy.allowSampling || policy.allowElicitation;

  const park = Effect.fnUntraced(function* (call: ParkedCall) {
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

  const unpark = Effect.fnUntraced(function* (round: Round) {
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
  const start = (round: Round) =>
    startParked(round, forward, round.client.hasSession ? round.client.scope : serverScope);

  const endOfRound = Effect.fnUntraced(function* (call: ParkedCall) {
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

  return (round: Round): Effect.Effect<JsonRpc.Reply, RequestError> => {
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
