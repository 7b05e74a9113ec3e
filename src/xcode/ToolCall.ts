/** A client's call of one of Xcode's tools, and the columns of the table in `Tools.ts`. */
import type * as Effect from "effect/Effect";
import type { FileSystem } from "effect/FileSystem";
import type * as Scope from "effect/Scope";
import type { ChildProcessSpawner } from "effect/process/ChildProcessSpawner";
import type { ServerConfig } from "../config/ServerSpec.ts";
import type { Call, Caller } from "../contract/Call.ts";
import type { RequestError } from "../contract/CallError.ts";
import * as Json from "../protocol/Json.ts";
import type * as JsonRpc from "../protocol/JsonRpc.ts";
import type { Devices } from "./devices/Devices.ts";
import type { Bridges } from "./discovery/Bridges.ts";
import type { List } from "./results/Items.ts";
import type { Judge } from "./results/Verdict.ts";
import type { Listings } from "./workspace/Listings.ts";
import type { Records, Switch } from "./workspace/Records.ts";
import type { Open, Workspaces } from "./workspace/Workspace.ts";
import type { WorkspaceError } from "./WorkspaceError.ts";

export interface ToolCall extends Call {
  readonly tool: string;
  readonly caller: Caller;
  readonly traits: Tool;
  /** The scheme or destination that holds for this call alone. */
  readonly selection?: Switch | undefined;
  /** The title of the device whose turn it has. */
  readonly device?: string | undefined;
}

export interface Tool {
  /** It is known to change nothing. */
  readonly reads?: true;
  readonly changesFiles?: true;
  /** It builds or runs the project's code. */
  readonly builds?: true;
  /** Its build becomes the workspace's build log. */
  readonly replacesLog?: true;
  readonly usesTestPlan?: true;
  readonly opensWorkspace?: true;
  readonly closesWorkspace?: true;

  /** It waits for the workspace's turn before it is run. */
  readonly takesTurn?: true;
  /** Runs it in its workspace. By default it is just sent there. */
  readonly run?: Run;
  /** Runs a tool that takes no workspace. By default it is sent to the first Xcode that has it. */
  readonly runAlone?: (call: ToolCall) => Outcome;

  /** Its result's list, which is ordered and shortened. Without one, the result goes whole. */
  readonly list?: List;
  /** Tells whether a result that is no error reports a failure. */
  readonly judge?: Judge;
  /** Adds to a result what the agent would otherwise have to fetch. */
  readonly attach?: (reply: JsonRpc.Reply) => Outcome;
}

export type Services =
  | Bridges
  | Devices
  | Listings
  | Records
  | ServerConfig
  | FileSystem
  | ChildProcessSpawner;

/** The scope is the call's. It closes once Xcode has finished, which may be after the caller has gone. */
export type Outcome<A = JsonRpc.Reply> = Effect.Effect<
  A,
  RequestError | WorkspaceError,
  Services | Workspaces | Scope.Scope
>;

export type Run = (call: ToolCall, open: Open) => Outcome;

export const argumentOf = ({ params }: Call, name: string) =>
  Json.at(params.get("arguments"), name);

export const textArgument = (call: Call, name: string) => Json.string(argumentOf(call, name));

export const withArguments = (call: ToolCall, fields: Json.Fields): ToolCall => {
  const args = Json.patch(call.params.get("arguments"), fields);
  return { ...call, params: Json.assign(call.params, { arguments: args }) };
};

/** A bridge that is pinned to a window's process uses the first, and the headless server the second. */
export const workspaceArguments = ["tabIdentifier", "workspaceIdentifier"] as const;

/** The argument by which this tool takes a workspace, if it takes one. */
export const workspaceArgumentOf = (definition: Json.Json | undefined) => {
  const properties = Json.members(Json.at(definition, "inputSchema", "properties"));
  return workspaceArguments.find((name) => properties.has(name));
};
