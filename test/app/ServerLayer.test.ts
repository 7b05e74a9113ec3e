import { expect, it } from "@effect/vitest";
import * as NodeServices from "@effect/platform-node/NodeServices";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as Queue from "effect/Queue";
import * as ServerLayer from "../../src/app/ServerLayer.ts";
import { defaultPolicy } from "../support/policy.ts";
import * as Json from "../../src/protocol/Json.ts";
import * as JsonRpc from "../../src/protocol/JsonRpc.ts";
import { McpServer } from "../../src/server/McpServer.ts";
import { ChildSpawner } from "../../src/stdio/Child.ts";
import * as Codec from "../../src/stdio/Codec.ts";
import * as Supervisor from "../../src/stdio/Supervisor.ts";
import * as Router from "../../src/stdio/Router.ts";
import { newSession, scratchHome } from "../server/inMemory.ts";
import { greeting, text, tool } from "../stdio/support/processes.ts";
import { command } from "../stdio/support/serve.ts";

const results = {
  initialize: greeting(),
  "tools/list": { tools: [tool("count", { outputSchema: { type: "object" } }), tool("secret")] },
  "tools/call": text('{"count":3}'),
};

/** A child that is no process at all: it answers each line as it is written. */
const inMemoryChild = Layer.succeed(ChildSpawner, {
  spawn: () =>
    Effect.map(Queue.unbounded(), (frames) => ({
      pid: 0,
      frames,
      flush() {},
      withdraw: () => false,
      send(line) {
        const { id, method } = JSON.parse(line);
        const text = JSON.stringify({ jsonrpc: "2.0", id, result: results[method] });
        if (id !== undefined) {
          Queue.offerUnsafe(frames, { _tag: "Line", text });
        }
        return { line };
      },
    })),
});

const spec = { name: "a", source: command, policy: { ...defaultPolicy, denyTools: ["secret"] } };

const server = ServerLayer.layer(spec).pipe(
  Layer.provide([
    inMemoryChild,
    Layer.provide(Router.layer, Codec.layer),
    Supervisor.layerRestartPolicy,
  ]),
  Layer.provide([Layer.suspend(scratchHome), NodeServices.layer]),
);

it.live("runs a batch through the middleware to a child that a Layer supplies", () =>
  Effect.gen(function* () {
    const messages = [
      { id: 1, method: "tools/call", params: { name: "count" } },
      { id: 2, method: "tools/call", params: { name: "secret" } },
      { method: "notifications/initialized" },
      { id: 3, method: "tools/list" },
    ].map((message) => JsonRpc.decode(Json.encode({ jsonrpc: "2.0", ...message })));

    const { answer } = yield* McpServer;
    const response = yield* answer({ _tag: "Batch", messages }, { client: newSession() });
    expect(Json.decode(response)).toMatchObject([
      { id: 1, result: { structuredContent: { count: 3 } } },
      { id: 2, error: { code: -32602 } },
      { id: 3, result: { tools: [{ name: "count" }] } },
    ]);
  }).pipe(Effect.provide(server)),
);
