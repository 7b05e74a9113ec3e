/** `tools` and `call`. Like `curl` they open no session, so hanging up cancels a call. */
import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import * as HttpClientRequest from "effect/http/HttpClientRequest";
import { CommandError } from "../../platform/CommandError.ts";
import { didYouMean } from "../../platform/Nearest.ts";
import * as Product from "../../platform/Product.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import { statusTool } from "../../xcode/Definitions.ts";
import * as Replies from "../../xcode/Replies.ts";
import { errorOf } from "../../xcode/results/Content.ts";
import * as Verdict from "../../xcode/results/Verdict.ts";
import * as Tools from "../../xcode/Tools.ts";
import * as Listener from "../control/Listener.ts";
import * as LocalHttp from "../control/LocalHttp.ts";
import * as McpClient from "../control/McpClient.ts";
import * as ServiceApi from "../control/ServiceApi.ts";
import { print, printable, printAsSent, printErrorAsJson } from "../Terminal.ts";
import * as CallArguments from "./CallArguments.ts";
import * as ResultText from "./ResultText.ts";
import * as ToolDefinition from "./ToolDefinition.ts";

/** With no handshake, the service takes a client's name from its User-Agent. */
const clientName = `${Product.name} call`;

const refuse = (message: string, exitCode?: number) =>
  new CommandError({ message: printable(message), exitCode });

/** For a call that could not be tried, as against one that failed. */
const notTried = 4;

/** The words by which the service, or Xcode, says that it has not acted on a call. */
const refusals = [/^The call was not sent\./, Replies.errors.notApproved];
const saysUnsent = /\bwas (not|never) sent\b(?! again)/;

const wasNotTried = ({ reason, message }: McpClient.McpClientError) =>
  reason._tag === "Refused" ||
  (reason._tag === "ErrorReply" &&
    (JsonRpc.errorCode(reason.reply) === JsonRpc.Code.invalidParams || saysUnsent.test(message)));

interface Flags {
  readonly json: boolean;
  readonly port: number | undefined;
  readonly server: string | undefined;
}

interface CallFlags extends Flags {
  readonly tool: string;
  readonly args: string | undefined;
  readonly words: ReadonlyArray<string>;
}

export const findServer = Effect.fnUntraced(function* ({ port, server }: Flags) {
  const service = yield* ServiceApi.find(port);
  if (!Listener.isProven(service)) {
    return yield* refuse(Listener.unproven(service.origin), notTried);
  }
  const base = service.origin + (server === undefined ? "" : `/${encodeURIComponent(server)}`);
  const headers = {
    ...service.headers,
    ...LocalHttp.wikiKeyHeaders(),
    "user-agent": clientName,
    "mcp-protocol-version": McpClient.revision,
  };

  const ask = Effect.fnUntraced(
    function* (method: string, params?: Json.Fields, onProgress?: McpClient.OnProgress) {
      const request = McpClient.request(1, method, params);
      const response = yield* McpClient.send(`${base}/mcp`, headers, request);
      return yield* McpClient.resultIn(McpClient.messagesIn(response), 1, onProgress);
    },
    Effect.scoped,
    Effect.mapError((error) => refuse(error.message, wasNotTried(error) ? notTried : undefined)),
  );

  /** A server that is not ready may list no tools, or only some. Its state is then the cause. */
  const failWithStateOr = Effect.fnUntraced(function* (what: string, advice: string) {
    const health = yield* LocalHttp.send(
      HttpClientRequest.get(`${base}/healthz`, { headers }),
    ).pipe(Effect.orElseSucceed(() => undefined));
    return yield* refuse(`${what} ${health?.status === 503 ? health.body.trim() : advice}`);
  });

  const tools = Effect.gen(function* () {
    const list = yield* Effect.mapError(ask("tools/list"), ({ message }) => refuse(message));
    const listed = Json.elements(Json.at(list, "tools")).map(ToolDefinition.from);
    if (listed.some(({ name }) => name !== statusTool)) return listed;
    return yield* failWithStateOr("There are no tools.", "Check --allow-tool and --deny-tool.");
  });

  const tool = Effect.fnUntraced(function* (name: string) {
    const byName = new Map((yield* tools).map((each) => [each.name, each]));
    const unknown = `No tool is named ${JSON.stringify(name)}.${didYouMean(name, byName.keys())}`;
    return byName.get(name) ?? (yield* failWithStateOr(unknown, "See `xcode-mcp-bridge tools`."));
  });

  return { ask, tools, tool };
});

export const showTools = Effect.fnUntraced(function* (
  flags: Flags & { readonly tool: string | undefined },
) {
  const server = yield* findServer(flags);
  if (flags.tool !== undefined) {
    const tool = yield* server.tool(flags.tool);
    return yield* flags.json ? printAsSent(tool.definition) : print(ToolDefinition.describe(tool));
  }
  const all = yield* server.tools;
  const definitions = all.map(({ definition }) => definition);
  yield* flags.json ? printAsSent(Json.array(definitions)) : print(ToolDefinition.list(all));
});

const prepare = Effect.fnUntraced(
  function* (flags: CallFlags) {
    const fromJson = yield* CallArguments.readJson(flags.args);
    const server = yield* findServer(flags);
    const params = {
      name: Json.encode(flags.tool),
      arguments: yield* CallArguments.build(yield* server.tool(flags.tool), flags.words, fromJson),
      _meta: Json.encode({ progressToken: 1 }),
    };
    return { server, params };
  },
  Effect.mapError(({ message, exitCode = notTried }) => new CommandError({ message, exitCode })),
);

const send = Effect.fnUntraced(function* (flags: CallFlags) {
  const { server, params } = yield* prepare(flags);
  return yield* server.ask("tools/call", params, (report) =>
    Console.error(ResultText.progress(report)),
  );
});

export const callTool = Effect.fnUntraced(function* (flags: CallFlags) {
  const result = yield* send(flags).pipe(printErrorAsJson(flags.json));
  yield* flags.json ? printAsSent(result) : print(ResultText.render(flags.tool, result));

  const reply = JsonRpc.result(result);
  const error = errorOf(reply);
  // The result is already printed, so this only sets the exit code.
  if (refusals.some((words) => words.test(error ?? ""))) return yield* refuse("", notTried);
  if (error !== undefined || Verdict.failureOf(Tools.find(flags.tool).judge, reply)) {
    return yield* refuse("");
  }
});
