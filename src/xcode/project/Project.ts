/** Decides which project a call is for, from the identifier or path that it names, or from its agent's folder. */
import * as Effect from "effect/Effect";
import type { Agent } from "../../contract/Call.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import * as Json from "../../protocol/Json.ts";
import { invalidParam } from "../../protocol/ProtocolError.ts";
import { Bridges } from "../discovery/Bridges.ts";
import * as Replies from "../Replies.ts";
import { type Outcome, type ToolCall, workspaceArguments } from "../ToolCall.ts";
import * as Identifiers from "../workspace/Identifiers.ts";
import { Listings, pathsOf } from "../workspace/Listings.ts";
import type { Project } from "../workspace/Workspace.ts";
import * as ByPath from "./ByPath.ts";

/** A read may go by what was true this long ago. Anything else goes by a new list. */
const readMaxAgeMillis = 1_000;

/** Spares a run of reads from searching the disk for each one. */
const lastFound = new WeakMap<Agent, { folders: string; at: number; path: string }>();

const openPaths = ({ traits }: ToolCall) =>
  Listings.use(({ recent }) => Effect.map(recent(traits.reads ? readMaxAgeMillis : 0), pathsOf));

const byPath = Effect.fnUntraced(function* (call: ToolCall, named: string) {
  const open = yield* openPaths(call);
  if (!ByPath.isRelative(named)) return yield* ByPath.ofAbsolutePath(named, open);
  const folders = yield* (yield* call.caller.agent).findFolders(call);
  return yield* ByPath.ofRelativePath(named, folders, open, call.traits);
});

const byFolder = Effect.fnUntraced(function* (call: ToolCall) {
  const agent = yield* call.caller.agent;
  const folders = yield* agent.findFolders(call);
  const now = yield* AwakeClock.millis;
  const last = lastFound.get(agent);
  const isRecent = last?.folders === folders.join("\0") && now - last.at < readMaxAgeMillis;
  if (call.traits.reads && isRecent) return last.path;

  const path = yield* ByPath.ofFolders(folders, yield* openPaths(call), call.traits);
  lastFound.set(agent, { folders: folders.join("\0"), at: now, path });
  return path;
});

/** `argument` is the one by which the tool takes a workspace. */
export const of: (call: ToolCall, argument: string | undefined) => Outcome<Project> =
  Effect.fnUntraced(function* (call, argument) {
    // Either name is taken, since a client may hold the tool list of another Xcode. Models send "" and null for none.
    const args = Json.members(call.params.get("arguments"));
    const given = [argument ?? "", ...workspaceArguments]
      .map((name) => args.get(name))
      .find((value) => value !== undefined && value !== "null" && value !== '""');
    const named = Json.string(given);
    if (given !== undefined && named === undefined) {
      return yield* invalidParam(argument ?? "tabIdentifier", "a string");
    }

    const unlisted = { path: named ?? "", named, isUnlisted: true };
    const tools = (yield* Bridges).tools();
    if (argument === undefined || !Replies.workspaceLists.some((name) => tools.has(name))) {
      return unlisted;
    }
    if (named === undefined) return { path: yield* byFolder(call) };
    if (ByPath.isPath(named)) return { path: yield* byPath(call, named), named };
    const learned = yield* Identifiers.resolve(call.caller, named);
    return learned === undefined ? unlisted : { path: learned.path, named, learned };
  });
