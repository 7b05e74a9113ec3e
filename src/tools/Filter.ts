/** Hides tools and refuses calls to them: by `--allow-tool` and `--deny-tool`, and where they cannot be shared. */
import * as Effect from "effect/Effect";
import * as Glob from "effect/Glob";
import * as Ref from "effect/Ref";
import type { Policy } from "../config/Policy.ts";
import { ServerConfig } from "../config/ServerSpec.ts";
import { mapTools, type Upstream } from "../contract/Upstream.ts";
import { memoizeLast } from "../platform/Memo.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import { ProtocolError } from "../protocol/ProtocolError.ts";

/** A tool's name is not a path, so `*` has to match a slash too. */
const withoutSlashes = (text: string) => text.replaceAll("/", "\u2215");

export const matchesAny = (patterns: ReadonlyArray<string>) => {
  const globs = patterns.map((pattern) => Glob.make(withoutSlashes(pattern), { dot: true }));
  return (name: string) => globs.some((glob) => Glob.match(glob, withoutSlashes(name)));
};

const filterBy = (next: Upstream, { allowTools, denyTools }: Policy): Upstream => {
  const isAllowed = allowTools.length === 0 ? () => true : matchesAny(allowTools);
  const isDenied = matchesAny(denyTools);
  const permits = (name: string) =>
    name === next.statusTool?.() ? !denyTools.includes(name) : isAllowed(name) && !isDenied(name);
  const permitted = mapTools((definition, name) => (permits(name) ? definition : undefined));

  /** A modern client gets a modern server's own list, not the one in `tools`. */
  const filterPage = (reply: JsonRpc.Reply) => {
    if (reply._tag === "Error") return reply;
    const tools = Json.elements(Json.at(reply.result, "tools")).filter((tool) =>
      permits(Json.string(Json.at(tool, "name")) ?? ""),
    );
    return JsonRpc.result(Json.patch(reply.result, { tools: Json.array(tools) }));
  };

  return {
    ...next,
    tools: () => permitted(next.tools()),
    request: (call) => {
      if (call.method === "tools/list") return Effect.map(next.request(call), filterPage);
      return call.tool === undefined || permits(call.tool)
        ? next.request(call)
        : Effect.fail(new ProtocolError({ _tag: "ToolFiltered", tool: call.tool }));
    },
  };
};

export const filter = Effect.fnUntraced(function* (next: Upstream) {
  const { policy } = yield* ServerConfig;
  const byPolicy = memoizeLast((current: Policy) => filterBy(next, current));
  const current = () => byPolicy(Ref.getUnsafe(policy));
  return {
    ...next,
    tools: () => current().tools(),
    request: (call) => current().request(call),
  } satisfies Upstream;
});

const needsTasks = (definition: Json.Json) =>
  Json.string(Json.at(definition, "execution", "taskSupport")) === "required";

/** Keeps MCP's tasks out of use, because `tasks/list` would show each client's work to all the others. */
export const hideTasks = (next: Upstream): Upstream => {
  const withoutTasks = mapTools((definition) => (needsTasks(definition) ? undefined : definition));
  return {
    ...next,
    tools: () => withoutTasks(next.tools()),
    request: (call) =>
      call.tool !== undefined && call.params.has("task")
        ? next.request({ ...call, params: Json.assign(call.params, { task: undefined }) })
        : next.request(call),
  };
};
