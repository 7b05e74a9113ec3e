/** Which window tabs show the same workspace, learnt from Xcode's lists of them. */
import * as Json from "../protocol/Json.ts";
import type * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Mcp from "../protocol/Mcp.ts";

const listedWorkspace = /(?:tab|workspace)Identifier: ([^,\n]+), workspacePath: ([^\n]+)/g;

/** What `XcodeListWindows` or `XcodeListWorkspaces` said, as identifiers by workspace path. */
const identifiersByPath = (result: Json.Json) => {
  const fields = Json.members(result);
  const listing =
    Json.string(Json.at(fields.get("structuredContent"), "message")) ??
    Mcp.firstText(fields.get("content"));

  const found = new Map<string, Array<string>>();
  for (const [, identifier = "", path = ""] of (listing ?? "").matchAll(listedWorkspace)) {
    found.set(path, [...(found.get(path) ?? []), identifier]);
  }
  return found;
};

/** `isBusy` keeps a workspace under the name by which calls are already queued. */
export const make = (isBusy: (name: string) => boolean) => {
  let names = new Map<string, string>();
  const nameOf = (identifier: string) => names.get(identifier) ?? identifier;

  const learn = (reply: JsonRpc.Reply) => {
    if (reply._tag === "Error") return;
    const workspaces = identifiersByPath(reply.result);
    if (workspaces.size === 0) return;

    const learnt = new Map<string, string>();
    for (const [path, identifiers] of workspaces) {
      // With one workspace open, a call that names none can only mean that one.
      const aliases = [...identifiers, path, ...(workspaces.size === 1 ? [""] : [])];
      const name = aliases.map(nameOf).find(isBusy) ?? path;
      for (const alias of aliases) learnt.set(alias, name);
    }
    names = learnt;
  };

  return { nameOf, learn };
};
