/** Notes each change in what Xcode lists as open: in numbers, since the paths are a result. */
import * as Effect from "effect/Effect";
import type { Upstream } from "../../contract/Upstream.ts";
import { Observations } from "../../platform/Observations.ts";
import * as Json from "../../protocol/Json.ts";
import type * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import { listedIn, listTools } from "../workspaces/Listings.ts";

const keptIdentifiers = 1_000;

export const observeLists = Effect.fnUntraced(function* (next: Upstream) {
  const { note } = yield* Observations;
  let seen = { child: 0, list: "", paths: new Map<string, string>() };

  const read = (reply: JsonRpc.Reply) => {
    if (reply._tag === "Error" || Mcp.isToolError(reply)) return;
    const child = next.health().child?.pid ?? 0;
    if (child !== seen.child) seen = { child, list: "", paths: new Map() };
    if (reply.result === seen.list) return;

    const open = listedIn(reply);
    const { paths } = seen;
    const reused = open.filter(({ identifier, path }) => (paths.get(identifier) ?? path) !== path);
    const windows = open.filter(({ isWindow }) => isWindow).length;
    note("workspaceLists", {
      child,
      windows,
      headlessCopies: open.length - windows,
      reusedIdentifiers: reused.length,
    });

    seen.list = Json.copy(reply.result);
    if (paths.size > keptIdentifiers) paths.clear();
    for (const { identifier, path } of open) paths.set(identifier, path);
  };

  const request: Upstream["request"] = (call) =>
    listTools.includes(call.tool ?? "")
      ? Effect.tap(next.request(call), (reply) => Effect.sync(() => read(reply)))
      : next.request(call);

  return { ...next, request } satisfies Upstream;
});
