/** The real bridge over the real upstream, on a test clock, with the official client in place of HTTP. */
import { Client as OfficialClient } from "@modelcontextprotocol/sdk/client/index.js";
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Fiber from "effect/Fiber";
import { FileSystem } from "effect/FileSystem";
import * as Layer from "effect/Layer";
import * as Scope from "effect/Scope";
import { ChildProcessSpawner } from "effect/process/ChildProcessSpawner";
import { randomUUID } from "node:crypto";
import { onTestFinished } from "vitest";
import { McpServer } from "../../../src/server/McpServer.ts";
import * as StdioUpstream from "../../../src/stdio/StdioUpstream.ts";
import * as ServerLayer from "../../../src/app/ServerLayer.ts";
import * as Home from "../../../src/platform/Home.ts";
import { defaultPolicy } from "../../support/policy.ts";
import * as Json from "../../../src/protocol/Json.ts";
import * as JsonRpc from "../../../src/protocol/JsonRpc.ts";
import * as State from "../../../src/contract/State.ts";
import { scratchFolder } from "../../support/simulator.ts";
import { scriptedServer, spawnerOf } from "./processes.ts";
import { makeTime, settle, type Time } from "./time.ts";
import { jsonSchemaValidator } from "../../support/validators.ts";

export const command = { kind: "stdio", command: "server", args: [], env: {}, cwd: undefined };

let lastPid = 7_000;

/** The process that holds a client's connection. A test may move it to another folder, or end it. */
export function agentProcess(folder?: string, ancestors: string[] = []) {
  const process = {
    pid: ++lastPid,
    ancestors: Effect.succeed(ancestors.map((id) => ({ id, pid: 0 }))),
    id: randomUUID(),
    cwd: folder,
    hasEnded: false,
    isAlive: () => !process.hasEnded,
    folder: Effect.sync(() => process.cwd),
  };
  return process;
}

function transportTo(bridge: McpServer, time: Time, own: object) {
  let session;
  const deliver = (message) => (transport.onmessage(Json.decode(message)), true);
  const transport = {
    onmessage: (_message) => {},
    onclose: () => {},
    async start() {
      const profile = { transport: "sse", name: "", revision: "2025-11-25", ...own };
      session = (await time.run(bridge.sessions.open(profile))).client;
      session.streams.attach({ send: deliver, end() {} });
    },
    async send(sent) {
      const message = JsonRpc.decode(Json.encode(sent));
      const answer = bridge.answer(message, { client: session, send: deliver });
      await time.run(session.fork(Effect.map(answer, (response) => response && deliver(response))));
    },
    async close() {
      await time.run(bridge.sessions.end(session));
      transport.onclose();
    },
  };
  return transport;
}

/** Once it has listed the tools, the client checks each result against its tool's output schema. */
async function connect(
  bridge: McpServer,
  time: Time,
  name: string,
  capabilities: object,
  { folder, adapter, sessionId } = {},
) {
  const process = folder === undefined ? undefined : agentProcess(folder);
  const client = new OfficialClient({ name, version: "1" }, { capabilities, jsonSchemaValidator });
  const notifications = [];
  client.fallbackNotificationHandler = async (notification) =>
    void notifications.push(notification);
  const lookUp = Effect.sync(() => (process?.hasEnded ? undefined : process));
  const transport = transportTo(bridge, time, { adapter, process: lookUp });
  await time.finish(client.connect(Object.assign(transport, { sessionId })));

  /** Sends a call without waiting for it. Its `outcome` is the result or the error. */
  function start(tool: string, args = {}, _meta?: object) {
    const controller = new AbortController();
    const progress = [];
    const options = { signal: controller.signal, onprogress: (report) => progress.push(report) };
    const outcome = client
      .callTool({ name: tool, arguments: args, _meta }, undefined, options)
      // Neither true nor undefined, so that no check of `isError` takes it for a tool's result.
      .catch((error) => Object.assign(error, { isError: "the request was rejected" }));
    return { outcome, progress, cancel: () => controller.abort() };
  }

  const listTools = async () => (await time.finish(client.listTools())).tools;
  return {
    client,
    notifications,
    start,
    process,
    call: (tool: string, args = {}, meta?: object) => time.finish(start(tool, args, meta).outcome),
    listTools,
    toolNames: async () => (await listTools()).map((tool) => tool.name),
    listChanges: () =>
      notifications.filter(({ method }) => method === "notifications/tools/list_changed").length,
  };
}

const curl = Effect.fnUntraced(function* (
  bridge: McpServer,
  folder: string | undefined,
  params: object,
  ancestors?: string[],
) {
  const process = agentProcess(folder, ancestors);
  const profile = { transport: "http", name: "curl/8", revision: "2025-11-25" };
  const client = yield* bridge.sessions.sessionless({
    ...profile,
    process: Effect.succeed(folder && process),
  });
  const request = JsonRpc.decode(
    Json.encode({ jsonrpc: "2.0", id: 1, method: "tools/call", params }),
  );
  const response = yield* Fiber.join(
    yield* client.fork(bridge.answer(request, { client, send: () => false })),
  );
  process.hasEnded = true;
  return Json.decode(response).result;
}, Effect.scoped);

const diskFull = Object.assign(new Error("no space left on device"), { code: "ENOSPC" });

export async function serve(time: Time, start, options = {}) {
  const { source = command, policy, home = scratchFolder() } = options;
  const spec = { name: "default", source, policy: { ...defaultPolicy, ...policy } };
  const scope = Scope.makeUnsafe();
  const stop = () => time.finish(time.run(Scope.close(scope, Exit.void)));
  onTestFinished(stop);

  const fs = await time.run(FileSystem);
  /** A test may fill the disk. */
  const disk = { isFull: false };
  const writeFile = (...args) => (disk.isFull ? Effect.fail(diskFull) : fs.writeFile(...args));

  const bridge = await time.run(
    Layer.build(Layer.provide(ServerLayer.layer(spec), StdioUpstream.layerProcesses)).pipe(
      Effect.map(Context.get(McpServer)),
      Effect.provideService(ChildProcessSpawner, spawnerOf(start)),
      Effect.provideService(Home.Home, Home.at(home)),
      Effect.provideService(FileSystem, { ...fs, writeFile }),
      Scope.provide(scope),
    ),
  );
  await settle();

  const { health, handshake, tools, probe, reconnect } = bridge.upstream;
  const snapshot = () => ({ ...health(), handshake: handshake(), tools: tools() });
  return {
    home,
    disk,
    sessions: bridge.sessions,
    stop,
    snapshot,
    state: () => snapshot().state.name,
    explanation: () => State.describe(snapshot().state),
    until: (name: string) => time.until(() => snapshot().state.name === name),
    /** What the first request of a 2026-07-28 client waits for. */
    discovery: () => time.finish(time.run(bridge.upstream.discovery)).then(Json.decode),
    probe: () => time.run(probe),
    health: () => time.finish(time.run(probe)),
    reconnect: () => time.run(reconnect).then(settle),
    setPolicy: (changes) => time.run(bridge.setPolicy({ ...spec.policy, ...changes })),
    status: () => bridge.status(time.now()),
    connect: (name = "agent", capabilities = {}) => connect(bridge, time, name, capabilities),
    /** A client whose process works in `folder`. With `adapter`, it is the same agent after a restart. */
    agentIn: (folder: string, name = "agent", { capabilities = {}, adapter } = {}) =>
      connect(bridge, time, name, capabilities, { folder, adapter: adapter && { id: adapter } }),
    /** One request with no session, as from `curl` in that folder. With no folder, its process is unknown. */
    curl: (folder: string | undefined, name: string, args = {}, ancestors?: string[]) =>
      time.finish(time.run(curl(bridge, folder, { name, arguments: args }, ancestors))),
    /** A client that skips the handshake, as one does that had a session before. */
    resume: () => connect(bridge, time, "agent", {}, { sessionId: "earlier" }),
  };
}

/** A scripted server behind the bridge, and one client. */
export async function serveScript(handlers = {}, options = {}) {
  const time = await makeTime();
  const server = scriptedServer(time, handlers);
  const service = await serve(time, server.spawn, options);
  const hasStarted = service.snapshot().handshake !== undefined;
  return {
    time,
    server,
    service,
    agent: await (hasStarted ? service.connect() : service.resume()),
  };
}
