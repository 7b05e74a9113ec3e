/** Several agents, one Xcode: work that would collide takes turns, and everything else goes straight through. */
import * as Effect from "effect/Effect";
import * as Schedule from "effect/Schedule";
import * as Json from "../protocol/Json.ts";
import type * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Mcp from "../protocol/Mcp.ts";
import { memoizeLast } from "../protocol/Memo.ts";
import * as Turns from "../upstream/Turns.ts";
import type { Call, Upstream } from "../upstream/Upstream.ts";
import * as Workspaces from "./Workspaces.ts";
import { isXcode } from "./XcodeRules.ts";

/** By verb, because tools get renamed: BuildProject, RunAllTests, RenderPreview, ExecuteSnippet… */
const builds = /^(Build|Run|Render|Execute)[A-Z]/;
const listsWorkspaces = /^XcodeList(Windows|Workspaces)$/;
const refreshesIssues = "XcodeRefreshCodeIssuesInFile";

const refreshRetries = Schedule.exponential("200 millis").pipe(Schedule.upTo({ times: 4 }));

/** Xcode reported this failure itself, and the tool only reads, so asking again is safe. */
const isTransient = (reply: JsonRpc.Reply) =>
  reply._tag === "Result" &&
  Mcp.isToolError(reply) &&
  /SourceEditorCallableDiagnosticError error 5\b/.test(reply.result);

/** The tab or workspace that a call names, and the call rewritten so that Xcode reads the same one. */
const targetOf = (call: Call) => {
  const given = call.params.get("arguments");
  if (!Json.isObject(given)) return { identifier: "", call };

  const args = Json.members(given);
  const identifier =
    Json.string(args.get("tabIdentifier") ?? args.get("workspaceIdentifier")) ?? "";
  const params = Json.assign(call.params, { arguments: Json.fromMembers(args) });
  return { identifier, call: { ...call, params } };
};

export const around = Effect.fnUntraced(function* (upstream: Upstream) {
  const workspaceTurns = yield* Turns.make(upstream);
  const tabTurns = yield* Turns.make(upstream);
  const workspaces = Workspaces.make(workspaceTurns.isBusy);
  const servesXcode = memoizeLast(isXcode);

  const requestWithRetries = (call: Call) =>
    upstream.request(call).pipe(Effect.repeat({ schedule: refreshRetries, while: isTransient }));

  const request: Upstream["request"] = (original) => {
    const tool = servesXcode(upstream.snapshot().handshake) ? Mcp.toolName(original) : undefined;
    if (tool === undefined) return upstream.request(original);

    if (builds.test(tool)) {
      const { identifier, call } = targetOf(original);
      return workspaceTurns.take(workspaces.nameOf(identifier), call);
    }
    if (tool === refreshesIssues) {
      const { identifier, call } = targetOf(original);
      return tabTurns.take(identifier, call, requestWithRetries);
    }
    return listsWorkspaces.test(tool)
      ? Effect.tap(upstream.request(original), (reply) =>
          Effect.sync(() => workspaces.learn(reply)),
        )
      : upstream.request(original);
  };

  return { ...upstream, request } satisfies Upstream;
});
