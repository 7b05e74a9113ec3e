/** A bridge in front of an upstream that the test answers by hand, on the test's clock. */
import * as NodeServices from "@effect/platform-node/NodeServices";
import * as Context from "effect/Context";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Layer from "effect/Layer";
import * as Queue from "effect/Queue";
import * as Result from "effect/Result";
import * as Scope from "effect/Scope";
import * as Stream from "effect/Stream";
import * as ServerLayer from "../../src/app/ServerLayer.ts";
import { Upstream } from "../../src/contract/Upstream.ts";
import { McpServer } from "../../src/server/McpServer.ts";
import * as Agents from "../../src/server/session/Agents.ts";
import { Client } from "../../src/server/session/Client.ts";
import * as Home from "../../src/platform/Home.ts";
import type { Policy } from "../../src/config/Policy.ts";
import { defaultPolicy } from "../support/policy.ts";
import { layerConfig } from "../../src/config/ServerSpec.ts";
import * as Json from "../../src/protocol/Json.ts";
import * as JsonRpc from "../../src/protocol/JsonRpc.ts";
import * as Payload from "../../src/protocol/Payload.ts";
import * as State from "../../src/contract/State.ts";
import { scratchFolder } from "../support/simulator.ts";

export const scratchHome = () =>
  Layer.merge(NodeServices.layer, Layer.succeed(Home.Home, Home.at(scratchFolder())));

export const members = (fields: object) => Json.members(Json.encode(fields));

export const profile = { transport: "http", name: "test", revision: "2025-11-25" };

export const newSession = () =>
  new Client(profile, true, Scope.makeUnsafe("parallel"), Agents.make(Scope.makeUnsafe()));

const handshake = Json.encode({ capabilities: { tools: {}, resources: { subscribe: true } } });

/** Tool calls are held, and everything else gets an empty result. */
const makeUpstream = Effect.gen(function* () {
  const toolCalls = yield* Queue.unbounded();
  const events = yield* Queue.unbounded();
  const methods = [];
  const tools = new Map();

  const request = Effect.fnUntraced(function* (call) {
    methods.push(call.method);
    if (call.method !== "tools/call") return JsonRpc.emptyResult;
    const reply = yield* Deferred.make();
    const held = {
      ...call,
      isCancelled: false,
      finish: Deferred.succeed(reply, JsonRpc.emptyResult),
    };
    call.report?.({ _tag: "Sent" });
    yield* Queue.offer(toolCalls, held);
    return yield* Effect.onInterrupt(Deferred.await(reply), () =>
      Effect.sync(() => (held.isCancelled = true)),
    ).pipe(Effect.ensuring(Effect.sync(() => call.report?.({ _tag: "Finished" }))));
  });

  const upstream = {
    handshake: () => handshake,
    tools: () => tools,
    health: () => ({ state: State.ready, restartCount: 0 }),
    awaitHandshake: Effect.void,
    ready: Effect.void,
    request,
    events: Stream.fromQueue(events),
  };
  const notify = (method: string, params: object) =>
    Queue.offer(events, JsonRpc.notification(method, members(params)));
  return { upstream, methods, notify, nextCall: Queue.take(toolCalls) };
});

export const makeBridge = Effect.fnUntraced(function* (policy: Partial<Policy> = {}) {
  const { upstream, methods, notify, nextCall } = yield* makeUpstream;
  const spec = { name: "test", source: { kind: "stdio" }, policy: { ...defaultPolicy, ...policy } };
  const layer = Layer.provide(ServerLayer.layerServing, [
    Layer.succeed(Upstream, upstream),
    layerConfig(spec),
    scratchHome(),
  ]);
  const bridge = Context.get(yield* Layer.build(layer), McpServer);

  /** The params of what was sent beside the replies. */
  const notices = [];
  const send = (message) => notices.push(Json.decode(message).params) > 0;

  /** An array is a batch. */
  const ask = (client: Client, sent: object) => {
    const complete = (message) => ({ jsonrpc: "2.0", ...message });
    const text = JSON.stringify(Array.isArray(sent) ? sent.map(complete) : complete(sent));
    const payload = Result.getOrThrow(Payload.parse(Buffer.from(text)));
    const answering = client.fork(bridge.answer(payload, { client, send }));
    return answering.pipe(Effect.flatMap(Fiber.join), Effect.map(Json.decode));
  };

  /** Gives the fiber that awaits the reply, and the call as the upstream holds it. */
  const start = Effect.fnUntraced(function* (message: object, client = newSession()) {
    const reply = yield* Effect.forkChild(ask(client, message));
    return { reply, held: yield* nextCall };
  });

  return { bridge, methods, notify, notices, ask, start, nextCall };
});
