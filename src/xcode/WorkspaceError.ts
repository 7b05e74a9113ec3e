/** Why a call cannot be given to a workspace, and the words for each reason. The call is never sent. */
import * as Data from "effect/Data";
import * as Match from "effect/Match";
import type { RequestError } from "../contract/CallError.ts";
import * as GuardedRead from "../platform/GuardedRead.ts";
import * as SystemError from "../platform/SystemError.ts";
import type * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Mcp from "../protocol/Mcp.ts";

type Paths = ReadonlyArray<string>;

export type Reason =
  | { readonly _tag: "NoProject"; readonly folder: string | undefined; readonly open: Paths }
  | { readonly _tag: "SeveralProjects"; readonly folder: string; readonly projects: Paths }
  | { readonly _tag: "NoCheckout"; readonly folder: string; readonly projects: Paths }
  | { readonly _tag: "NotGenerated"; readonly folder: string; readonly command: string }
  | { readonly _tag: "SearchIncomplete"; readonly folder: string }
  | { readonly _tag: "Unreadable"; readonly path: string; readonly error: unknown }
  | {
      readonly _tag: "BadProjectFile";
      readonly file: string;
      readonly line: number;
      readonly cause: string;
    }
  | { readonly _tag: "Subagent"; readonly projects: Paths }
  | { readonly _tag: "UnknownWorkspace"; readonly named: string; readonly open: Paths }
  | { readonly _tag: "NoLongerOpen"; readonly path: string; readonly open: Paths }
  | { readonly _tag: "SeveralXcodes"; readonly named: string; readonly choices: Paths }
  | { readonly _tag: "CannotOpen"; readonly path: string; readonly cause: string }
  | {
      readonly _tag: "ToolMissing";
      readonly tool: string;
      readonly path: string;
      readonly xcode: string;
    }
  | { readonly _tag: "CannotRestore"; readonly wanted: string; readonly cause: string }
  | { readonly _tag: "Unanswered"; readonly tool: string; readonly seconds: number }
  | { readonly _tag: "Blocked"; readonly error: GuardedRead.Blocked }
  | { readonly _tag: "RecordUnreadable"; readonly error: Error }
  | { readonly _tag: "RecordDamaged"; readonly named: string }
  | { readonly _tag: "BadArguments"; readonly faults: ReadonlyArray<string> }
  | { readonly _tag: "PathOnDisk"; readonly path: string; readonly alike: Paths }
  | {
      readonly _tag: "NotYours";
      readonly what: string;
      readonly whose: string;
      readonly nextStep: string;
    }
  | { readonly _tag: "NoSession"; readonly cause: string }
  | { readonly _tag: "Outdated" | "UnknownCaller" };

const maxListed = 50;

const bullets = (items: Paths) => {
  const more = items.length > maxListed ? [`and ${items.length - maxListed} more`] : [];
  return [...items.slice(0, maxListed), ...more].map((item) => `\n* ${item}`).join("");
};

const passOne = (argument: string, paths: Paths) =>
  `Pass one of these as the ${argument}:${bullets(paths)}`;

const passPath = (argument: string, open: Paths) =>
  open.length === 0
    ? `No workspace is open. Open your project in Xcode, or pass its path as the ${argument}.`
    : `Pass your project's path as the ${argument}. These are open:${bullets(open)}`;

// prettier-ignore
const describe = (argument: string) => Match.typeTags<Reason, string>()({
  NoProject: ({ folder, open }) => `${folder ? `There is no Xcode project in ${folder}` : "The service cannot tell which folder you work in"}, so the call has to name its workspace. ${passPath(argument, open)}`,
  SeveralProjects: ({ folder, projects }) => `${folder} has several projects. ${passOne(argument, projects)}`,
  NoCheckout: ({ folder, projects }) => `${folder} is in no git checkout and no project, so the call has to name its workspace. Pass your project's path as the ${argument}.${projects.length > 0 ? ` These lie below that folder:${bullets(projects)}` : ""}`,
  NotGenerated: ({ folder, command }) => `The Xcode project in ${folder} has not been generated yet. Run ${command} there, then try again.`,
  Unreadable: ({ path, error }) => `The service cannot read ${path}, so it cannot tell which project is yours: ${SystemError.explain(error, `Check its permissions, and that node may read it under ${GuardedRead.permissionSetting}.`)}`,
  Blocked: ({ error }) => `${error.message} ${GuardedRead.nextStep}`,
  SearchIncomplete: ({ folder }) => `${folder} has folders that cannot be read, or too many to search, so its project is uncertain. Pass your project's path as the ${argument}.`,
  BadProjectFile: ({ file, line, cause }) => `${file}, line ${line}: ${cause}. Correct the file, then try again.`,
  Subagent: ({ projects }) => `A subagent may be at work in another worktree, and its calls look like its parent's. So a call that builds or changes anything has to name its own workspace, by its absolute path. ${passOne(argument, projects)}`,
  UnknownCaller: () => "The service cannot tell which process this call comes from, so a switch would hold for every agent. Use a client with a session, or `xcode-mcp-bridge stdio`.",
  UnknownWorkspace: ({ named, open }) => `'${named.slice(0, 1_000)}' is neither the identifier of an open workspace nor a path in a project. ${passPath(argument, open)}`,
  NoLongerOpen: ({ path, open }) => `That is ${path}, which is not open now. ${passPath(argument, open)}`,
  SeveralXcodes: ({ named, choices }) => `${named} is open in more than one Xcode. Close it in all but one, or pass one of these identifiers:${bullets(choices)}`,
  CannotOpen: ({ path, cause }) => `${path} is not open, and the service could not open it: ${cause} Open it in Xcode, then try again.`,
  ToolMissing: ({ tool, path, xcode }) => `${path} is open in ${xcode}, which has no ${tool}. Use another tool, or open the project in an Xcode that has it.`,
  CannotRestore: ({ wanted, cause }) => `Xcode could not be set to ${wanted} for this call: ${cause} List the choices, and switch to one of them.`,
  Unanswered: ({ tool, seconds }) => `The service had to ask Xcode for ${tool} first, and got no answer in ${seconds} s (see --call-timeout). Try again; if this lasts, run \`xcode-mcp-bridge reconnect\`.`,
  RecordUnreadable: ({ error }) => `The service cannot read what it has stored for this agent or workspace: ${SystemError.explain(error)}`,
  RecordDamaged: ({ named }) => `The service's record of your identifiers and choices was damaged, so '${named}' may mean another project by now. Pass your project's path as the ${argument}. If you had switched the scheme, destination or test plan, switch again.`,
  BadArguments: ({ faults }) => faults.join(" "),
  PathOnDisk: ({ path, alike }) => `Xcode takes a path in its project navigator, and the service cannot tell which one ${path.slice(0, 1_000)} has. If it is in another project or worktree, pass it as the ${argument} too. Otherwise ${alike.length > 0 ? `pass the one that you mean:${bullets(alike)}` : "find it or its folder with XcodeGlob."}`,
  NotYours: ({ what, whose, nextStep }) => `${what} in this workspace is from ${whose}, and is not yours. ${nextStep}`,
  NoSession: ({ cause }) => cause,
  Outdated: () => "The workspace kept closing or changing its identifier. Try again.",
});

export class WorkspaceError extends Data.TaggedError("WorkspaceError")<{
  readonly reason: Reason;
}> {
  constructor(reason: Reason) {
    super({ reason });
  }

  override get message(): string {
    return describe("workspace")(this.reason);
  }
}

/** As a tool error, which clients show to their model, so that it can mend the call. `argument` names the workspace in it. */
export const toReply = ({ reason }: WorkspaceError, argument = "workspace"): JsonRpc.Reply =>
  Mcp.toolError(`The call was not sent. ${describe(argument)(reason)}`);

/** The identifier or the child has changed, and Xcode has not acted on the call, so it is safe to try again. */
export const isOutdated = ({ reason }: WorkspaceError | RequestError): boolean =>
  reason._tag === "Outdated" || reason._tag === "ChildReplaced";
