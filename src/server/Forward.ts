/** Hands a request of either era to the upstream, as a call. */
import * as Effect from "effect/Effect";
import type { Call, Caller, CallEvent } from "../contract/Call.ts";
import type { RequestError } from "../contract/CallError.ts";
import { type Tools, Upstream } from "../contract/Upstream.ts";
import { memoizeLast } from "../platform/Memo.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Mcp from "../protocol/Mcp.ts";
import { invalidParam, methodNotFound, ProtocolError } from "../protocol/ProtocolError.ts";
import { coreOf } from "../tools/Core.ts";
import { ServerCapabilities } from "./ServerCapabilities.ts";
import type { Channel } from "./session/Client.ts";

/** The eras differ in how a client is sent the server's requests and notifications. */
export const toCall = (
  { method, params }: Pick<JsonRpc.Request, "method" | "params">,
  { client, credential, send }: Channel,
  { capabilities, ask, notify, listRoots }: Omit<Caller, "client" | "agent" | "credential">,
): Call => {
  const progressToken = Mcp.metaOf(params).get("progressToken");
  const wantsProgress = JsonRpc.isId(progressToken);
  const report = (event: CallEvent) => {
    if (event._tag !== "Progress" || !wantsProgress) return;
    const progress = Json.assign(event.params, { progressToken });
    send(JsonRpc.encodeNotification("notifications/progress", progress));
  };

  return {
    method,
    params,
    tool: method === "tools/call" ? Json.string(params.get("name")) : undefined,
    caller: {
      client,
      agent: client.findAgent,
      process: client.process,
      credential,
      capabilities,
      ask,
      notify,
      listRoots,
    },
    wantsProgress,
    report,
  };
};

/** Some JSON decoders ignore case, and would call the tool under "Name" and not the one we checked. */
const hasSecondName = (params: Json.Members) => {
  for (const key of params.keys()) if (key !== "name" && key.toLowerCase() === "name") return true;
  return false;
};

/** Sends any call, once it is certain what the server will take it for. */
export const send = (
  upstream: Upstream,
  call: Call,
): Effect.Effect<JsonRpc.Reply, RequestError> => {
  // A server that ignores the id would act on it, and could cancel another client's call.
  if (call.method.startsWith("notifications/")) return Effect.fail(methodNotFound(call.method));
  if (call.method === "tools/call" && (call.tool === undefined || hasSecondName(call.params))) {
    return Effect.fail(invalidParam("name", "a string, given once"));
  }
  return upstream.request(call);
};

/** The reply to `tools/list`. */
export const listing = (tools: Tools, wantsCore = false): JsonRpc.Reply => {
  const all = [...tools.values()];
  return JsonRpc.result(Json.object({ tools: Json.array(wantsCore ? coreOf(all) : all) }));
};

/** These give up on `tools/list` after 5 seconds, so they get what is known, and hear of the rest later. */
const impatientClients = /^(opencode|gemini)/i;

/** For calls in the legacy era's shapes. */
export const make = Effect.gen(function* () {
  const upstream = yield* Upstream;
  const capabilities = yield* ServerCapabilities;
  const whole = memoizeLast((tools: Tools) => listing(tools));

  const awaitTools = ({ caller }: Call) =>
    impatientClients.test(caller?.client.name ?? "")
      ? Effect.asVoid(Effect.timeoutOption(upstream.awaitTools, "4 seconds"))
      : upstream.awaitTools;

  const answer = (call: Call): Effect.Effect<JsonRpc.Reply, RequestError> => {
    if (call.method !== "tools/list") return send(upstream, call);
    // The whole list goes out as one page, so we never gave out a cursor for it.
    return Json.string(call.params.get("cursor"))
      ? Effect.fail(new ProtocolError({ _tag: "StaleCursor" }))
      : Effect.map(awaitTools(call), () =>
          call.caller?.client.wantsCore ? listing(upstream.tools(), true) : whole(upstream.tools()),
        );
  };

  return (call: Call) => Effect.flatMapEager(capabilities.require(call.method), () => answer(call));
});
