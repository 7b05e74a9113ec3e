/** Requests from a legacy child to us. Each gets a response, unless the child cancels it. */
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as FiberMap from "effect/FiberMap";
import type * as Scope from "effect/Scope";
import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import type { Policy } from "../config/Policy.ts";
import { currentPolicy, type ServerConfig } from "../config/ServerSpec.ts";
import * as ClientCapabilities from "../protocol/ClientCapabilities.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Limits from "../protocol/Limits.ts";
import * as Mcp from "../protocol/Mcp.ts";
import type { InFlight } from "./InFlight.ts";

export interface ChildRequests {
  readonly answer: (request: JsonRpc.Request) => Effect.Effect<unknown>;
  readonly cancel: (id: Json.Json | undefined) => Effect.Effect<void>;
}

/** The client capabilities that we declare. A child hears them once, so they cannot follow each client's own. */
export const capabilitiesFor = (policy: Policy): Json.Json =>
  Json.encode({
    sampling: policy.allowSampling ? { tools: {} } : undefined,
    elicitation: policy.allowElicitation ? { form: {}, url: {} } : undefined,
    roots: policy.roots.length > 0 ? {} : undefined,
  });

/** A child keeps one set of roots for all its clients, so it never gets a client's own. */
const listRoots = (folders: Policy["roots"]) => {
  const roots = folders.map((folder) => ({
    uri: pathToFileURL(folder).href,
    name: basename(folder),
  }));
  return JsonRpc.result(Json.encode({ roots }));
};

const isSwitchedOn = (policy: Policy, method: string) =>
  (method === "sampling/createMessage" && policy.allowSampling) ||
  (method === "elicitation/create" && policy.allowElicitation);

const notSwitchedOn = (method: string) =>
  JsonRpc.failure(
    JsonRpc.Code.methodNotFound,
    `The bridge does not pass on '${method.slice(0, 200)}'. See its --allow-sampling, --allow-elicitation and --root.`,
  );

const refusal = (why: string) =>
  JsonRpc.failure(JsonRpc.Code.internal, `The bridge cannot pass this request on: ${why}.`);

const noOwner = refusal(
  "it is unclear which client it is for, since no call, or more than one client's, is running",
);

export const make = Effect.fnUntraced(function* (
  inFlight: InFlight,
  respond: (id: Json.Json, reply: JsonRpc.Reply) => void,
): Effect.fn.Return<ChildRequests, never, Scope.Scope | ServerConfig> {
  const policy = yield* currentPolicy;
  const open = yield* FiberMap.make<string>();
  let openCount = 0;

  const askOwner = ({ method, params }: JsonRpc.Request): Effect.Effect<JsonRpc.Reply> => {
    const calls = inFlight.mayHaveAsked();
    if (calls.length === 0) return Effect.succeed(noOwner);

    // A client that cannot answer has its call failed, so that must be the call that asked.
    const carrier =
      calls.length === 1
        ? calls[0]
        : calls.find(({ caller }) =>
            ClientCapabilities.canAnswer(caller?.capabilities ?? [], method, params),
          );
    if (carrier?.caller === undefined) {
      return Effect.succeed(ClientCapabilities.refusal(method, params));
    }

    // Clients' progress is not passed back to the child, so none is asked for.
    const answer = carrier.caller.ask(method, Mcp.withMeta(params, { progressToken: undefined }));
    const allEnded = Effect.forEach(calls, ({ reply }) => Effect.exit(Deferred.await(reply)));
    const count = (change: number) => {
      openCount += change;
      carrier.openQuestions += change;
    };
    count(1);
    return Effect.raceFirst(answer, Effect.as(allEnded, refusal("its call has ended"))).pipe(
      Effect.ensuring(Effect.sync(() => count(-1))),
    );
  };

  const replyTo = (request: JsonRpc.Request): Effect.Effect<JsonRpc.Reply> => {
    const { method } = request;
    if (method === "ping") return Effect.succeed(JsonRpc.emptyResult);
    if (method === "roots/list" && policy.roots.length > 0) {
      return Effect.succeed(listRoots(policy.roots));
    }
    if (!isSwitchedOn(policy, method)) return Effect.succeed(notSwitchedOn(method));
    if (openCount >= Limits.questionsInFlight) return Effect.succeed(refusal("too many are open"));
    return askOwner(request);
  };

  return {
    answer: (request) =>
      Effect.suspend(() => replyTo(request)).pipe(
        Effect.map((reply) => respond(request.id, reply)),
        // Started at once, so that the owner is chosen before another call begins or ends.
        FiberMap.run(open, JsonRpc.idKey(request.id), { startImmediately: true }),
      ),
    cancel: (id) => (id === undefined ? Effect.void : FiberMap.remove(open, JsonRpc.idKey(id))),
  };
});
