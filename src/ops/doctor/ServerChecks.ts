/** Checks of each server that the service shares: its state, then a handshake on each transport. */
import * as Cause from "effect/Cause";
import * as Effect from "effect/Effect";
import * as Queue from "effect/Queue";
import * as Stream from "effect/Stream";
import * as HttpClientRequest from "effect/http/HttpClientRequest";
import * as ChildProcess from "effect/process/ChildProcess";
import { basename } from "node:path";
import type { ServerStatus } from "../../contract/Status.ts";
import { count } from "../../platform/Plural.ts";
import * as HttpSession from "../control/HttpSession.ts";
import type * as Listener from "../control/Listener.ts";
import * as LocalHttp from "../control/LocalHttp.ts";
import * as McpClient from "../control/McpClient.ts";
import { McpClientError } from "../control/McpClient.ts";
import { stateName } from "../control/StatusText.ts";
import * as Installation from "../lifecycle/Installation.ts";
import * as Check from "./Check.ts";

const listTools = <E1, E2, R>(send: McpClient.Send<E1, E2, R>) =>
  McpClient.greetAndList(send, "doctor");

const overHttp = (service: Listener.Service, server: string) =>
  Effect.flatMap(HttpSession.make(service, server), listTools);

const overSse = Effect.fnUntraced(function* (service: Listener.Service, server: string) {
  const url = `${service.origin}/${server}/sse`;
  const response = yield* McpClient.send(url, service.headers);
  const events = yield* Stream.toQueue(McpClient.messagesIn(response), { capacity: 16 });

  const endpoint = new URL(yield* Queue.take(events), url);
  return yield* listTools((message) =>
    Effect.as(McpClient.send(endpoint, service.headers, message), Stream.fromQueue(events)),
  );
});

/** Runs the command that `connect` writes into a client's config. */
const overStdio = Effect.fnUntraced(function* (port: number, server: string) {
  const { node, script } = yield* Installation.launcher;
  const input = yield* Queue.bounded<string>(16);
  const child = yield* ChildProcess.make(node, [script, "stdio", `--port=${port}`, server], {
    stdin: Stream.encodeText(Stream.fromQueue(input)),
    stderr: "ignore",
    forceKillAfter: "2 seconds",
  });
  const lines = yield* child.stdout.pipe(
    Stream.decodeText(),
    Stream.splitLines,
    Stream.toQueue({ capacity: 16 }),
  );
  return yield* listTools((message) =>
    Effect.as(Queue.offer(input, `${message}\n`), Stream.fromQueue(lines)),
  );
});

/** These clear once the user opens Xcode or clicks Allow. Nothing is broken. */
const waiting: ReadonlyArray<ServerStatus["state"]["name"]> = [
  "starting",
  "waiting-for-xcode",
  "waiting-for-approval",
];

/** Asks /healthz, which probes the server now. Its state and its list of tools may be out of date. */
const answers = (service: Listener.Service, name: string) =>
  LocalHttp.send(HttpClientRequest.get(`${service.origin}/${name}/healthz`)).pipe(
    Effect.match({ onSuccess: ({ status }) => status === 200, onFailure: () => false }),
  );

const state = Effect.fnUntraced(function* (service: Listener.Service, server: ServerStatus) {
  const { name, kind, state } = server;
  const check = Check.named(`server ${name}`);
  const isWaiting = waiting.includes(state.name);
  if (yield* answers(service, name)) return check.ok("Ready, and answering.");

  const seeStatus = `Run \`xcode-mcp-bridge status ${name}\` for the cause.`;
  if (state.name === "ready") return check.fail("It has just stopped answering.", seeStatus);

  const report = isWaiting ? check.warn : check.fail;
  // Another server's cause may quote its command or its output, which is not safe to paste.
  return kind === "xcode"
    ? report(state.cause, state.nextStep ?? "Wait a moment, then run this again.")
    : report(`Its state is "${stateName(server)}".`, seeStatus);
});

const timeoutSeconds = 10;

const describe = (error: unknown) => {
  if (error instanceof McpClientError) return error.summary;
  return Cause.isTimeoutError(error)
    ? `no reply within ${timeoutSeconds} s`
    : "the connection broke";
};

const handshake = <E, R>(name: string, attempt: Effect.Effect<ReadonlyArray<unknown>, E, R>) => {
  const check = Check.named(name);
  return Effect.match(Effect.scoped(Effect.timeout(attempt, `${timeoutSeconds} seconds`)), {
    onSuccess: ({ length: tools }) =>
      tools > 0
        ? check.ok(`Shook hands and listed ${count(tools, "tool")}.`)
        : check.warn("Shook hands, but there are no tools.", "Check --allow-tool and --deny-tool."),
    onFailure: (error) =>
      check.fail(
        `The handshake and list failed: ${describe(error)}.`,
        "See `xcode-mcp-bridge logs`, then try `xcode-mcp-bridge restart`.",
      ),
  });
};

export const run = Effect.fnUntraced(function* (
  service: Listener.Service,
  port: number,
  server: ServerStatus,
) {
  const { name } = server;
  const health = yield* state(service, server);
  if (health.status !== "ok") {
    return [health, Check.named(`${name} transports`).skip("The server is not ready.")];
  }
  const handshakes = yield* Effect.all(
    [
      handshake(`${name} over HTTP`, overHttp(service, name)),
      handshake(`${name} over SSE`, overSse(service, name)),
      handshake(`${name} over stdio`, overStdio(port, name)),
    ],
    { concurrency: "unbounded" },
  );
  const leftOpen = (server.leftOpen ?? []).map((path) =>
    Check.named(`${name} windows`).warn(
      `The service opened ${basename(path)}, whose folder has gone, and could not close it.`,
      "Close that window. To let the service do so, allow node to control Xcode under System Settings > Privacy & Security > Automation.",
    ),
  );
  return [health, ...handshakes, ...leftOpen];
});
