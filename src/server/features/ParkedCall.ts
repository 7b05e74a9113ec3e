/** One call to the server that takes a modern client several requests, one for each set of questions. */
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Fiber from "effect/Fiber";
import * as Latch from "effect/Latch";
import type * as Scope from "effect/Scope";
import type { Call } from "../../contract/Call.ts";
import type { RequestError } from "../../contract/CallError.ts";
import { declaredIn, neededFor, refusal } from "../../protocol/ClientCapabilities.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import { ProtocolError } from "../../protocol/ProtocolError.ts";
import * as Abort from "../calls/Abort.ts";
import type { Client } from "../session/Client.ts";

/** One of the client's requests: the first, or a retry that brings answers. */
export interface Round {
  readonly request: JsonRpc.Request;
  readonly client: Client;
  readonly capabilities: Json.Json;
  readonly call: Call;
}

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

export const start = Effect.fnUntraced(function* (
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
