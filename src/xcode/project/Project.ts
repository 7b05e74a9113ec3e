/** Decides which project a call is for, from the identifier or path that it names, or from its agent's folder. */
import * as Effect from "effect/Effect";
import { homedir } from "node:os";
import { isAbsolute, join, relative, resolve } from "node:path";
import type { Agent } from "../../contract/Call.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import * as Json from "../../protocol/Json.ts";
import { invalidParam } from "../../protocol/ProtocolError.ts";
import { Bridges } from "../discovery/Bridges.ts";
import * as Replies from "../Replies.ts";
import { type Outcome, type ToolCall, workspaceArguments } from "../ToolCall.ts";
import * as Identifiers from "../workspace/Identifiers.ts";
import { type List, Listings, pathsOf } from "../workspace/Listings.ts";
import type { Project } from "../workspace/Workspace.ts";
import { WorkspaceError } from "../WorkspaceError.ts";
import { folderOf, isBundle } from "./Candidates.ts";
import * as Checkout from "./Checkout.ts";
import * as Disk from "./Disk.ts";
import * as Finding from "./Finding.ts";

/** A read may go by what was true this long ago. Anything else goes by a new list. */
const readMaxAgeMillis = 1_000;

/** Spares a run of reads from going to the disk for each one. */
const lastFound = new WeakMap<Agent, LastFound>();

interface LastFound {
  readonly folders: string;
  readonly at: number;
  readonly project: Project;
  readonly checkout: Checkout.Checkout | undefined;
  readonly worktreesStamp: number | undefined;
}

/** Changes when a worktree is added or removed, which is when an agent's process moves. */
const worktreesStampOf = (checkout: Checkout.Checkout | undefined) =>
  checkout
    ? Effect.map(Disk.stat(join(checkout.repository, "worktrees")), (info) => info?.mtimeMs)
    : Effect.undefined;

const listFor = ({ traits }: ToolCall) =>
  Listings.use(({ recent }) => recent(traits.reads ? readMaxAgeMillis : 0));

const rootOf = (path: string) =>
  Effect.map(Checkout.of(folderOf(path)), (checkout) => checkout?.root);

/** Codex declares its worktree's root even when it works in a subfolder, and under `--cd` its process is elsewhere. */
const foldersOf = Effect.fnUntraced(function* (agent: Agent, call: ToolCall, mayBeOld = false) {
  const { folders, processFolder } = yield* agent.findFolders(call, mayBeOld);
  const [declared] = folders;
  if (declared === undefined || processFolder === undefined) return folders;
  const root = yield* Disk.realPath(declared);
  const isWithin =
    root !== undefined &&
    Disk.isInside(processFolder, root) &&
    (yield* rootOf(processFolder)) === (yield* rootOf(root));
  return isWithin ? [processFolder] : folders;
});

/** A subagent in another worktree calls through its parent's process, so its call would go to its parent's project. */
const refuseIfSubagent = Effect.fnUntraced(function* (
  { caller, traits }: ToolCall,
  { path, checkout }: Finding.Found,
  open: List,
) {
  const agent = yield* caller.agent;
  if (checkout === undefined || agent.isOneShot || !(traits.changesFiles || traits.takesTurn)) {
    return;
  }
  const locked = (yield* Checkout.lockedByClaude(checkout)).filter(
    ({ root }) => root !== checkout.root,
  );
  const pids = locked.length > 0 ? (yield* agent.processes)?.map(({ pid }) => pid) : [];
  const subagents = locked.filter(
    ({ pid, isSubagents }) => isSubagents && (pids?.includes(pid) ?? true),
  );

  // Other clients leave no lock. Their subagents show only as a workspace that is open in a nested checkout.
  const nested: Array<string> = [];
  for (const other of traits.changesFiles ? pathsOf(open) : []) {
    if (!Disk.isInside(other, checkout.root) || (yield* Disk.stat(other)) === undefined) continue;
    const root = yield* rootOf(other);
    if (root !== checkout.root && locked.every((lock) => lock.root !== root)) nested.push(other);
  }

  const others = [
    ...subagents.map(({ root }) => join(root, relative(checkout.root, path))),
    ...nested,
  ];
  if (others.length > 0) {
    return yield* new WorkspaceError({ _tag: "Subagent", projects: [path, ...others] });
  }
});

/** The same project as the user has it open in the repository's own checkout, or else in any of its worktrees. */
const originalOf = Effect.fnUntraced(function* ({ path, checkout }: Finding.Found, open: List) {
  if (!checkout?.isWorktree || open.some((each) => each.path === path)) return undefined;
  const twins = [];
  for (const listed of open.filter((each) =>
    each.path.endsWith(path.slice(checkout.root.length)),
  )) {
    const its = yield* Effect.orElseSucceed(Checkout.of(folderOf(listed.path)), () => undefined);
    const isTwin =
      its?.repository === checkout.repository &&
      relative(its.root, listed.path) === relative(checkout.root, path);
    if (isTwin) twins.push({ listed, rank: 2 * Number(its.isWorktree) + Number(!listed.isWindow) });
  }
  return twins.sort((a, b) => a.rank - b.rank)[0]?.listed;
});

const toProject = Effect.fnUntraced(function* (found: Finding.Found, open: List) {
  const { path, file } = found;
  // A file that names no workspace is for the checkout's app, and not for each package beside that.
  const { workspace = isBundle(path) ? path : found.checkout?.root, ...configured } = file ?? {};
  const start = { ...(workspace === path && configured), original: yield* originalOf(found, open) };
  const project: Project = { path, start };
  return project;
});

/** For a path that an agent is about to open by itself. Undefined when it is open already. */
export const startOf = Effect.fnUntraced(function* (path: string) {
  const open = yield* (yield* Listings).recent(0);
  if (open.some((each) => each.path === path && !each.isWindow)) return undefined;
  const found = yield* Finding.forPath(path, []);
  return found?.path === path ? (yield* toProject(found, open)).start : undefined;
});

const byPath = Effect.fnUntraced(function* (call: ToolCall, named: string) {
  const open = yield* listFor(call);
  const given = named.replace(/^~(?=\/|$)/, homedir);
  const [folder] = isAbsolute(given) ? ["/"] : yield* foldersOf(yield* call.caller.agent, call);
  const found =
    folder === undefined ? undefined : yield* Finding.forPath(resolve(folder, given), open);
  if (found === undefined) {
    return yield* new WorkspaceError({ _tag: "UnknownWorkspace", named, open: pathsOf(open) });
  }
  if (!isAbsolute(given) && folder !== undefined) {
    // A subagent would mean a relative path from its own folder, which the service cannot see.
    const checkout = yield* Checkout.of((yield* Disk.realPath(folder)) ?? folder);
    const isOwn = checkout?.root === (yield* rootOf(found.path));
    if (isOwn) yield* refuseIfSubagent(call, { ...found, checkout }, open);
  }
  return { ...(yield* toProject(found, open)), named };
});

const byFolder = Effect.fnUntraced(function* (call: ToolCall) {
  const agent = yield* call.caller.agent;
  const now = yield* AwakeClock.millis;
  const last = call.traits.reads && lastFound.get(agent);
  const isRecent = last && now - last.at < readMaxAgeMillis;
  // On macOS each look at a process's folder runs `lsof`, which a read is spared.
  const mayBeOld =
    last && (isRecent || last.worktreesStamp === (yield* worktreesStampOf(last.checkout)));
  const folders = yield* foldersOf(agent, call, mayBeOld);
  if (isRecent && last.folders === folders.join("\0")) return last.project;

  const open = yield* listFor(call);
  const found = yield* Effect.tapError(Finding.forFolders(folders, open), () =>
    Effect.sync(() => lastFound.delete(agent)),
  );
  yield* refuseIfSubagent(call, found, open);
  const project = yield* toProject(found, open);
  const { checkout } = found;
  const worktreesStamp = yield* worktreesStampOf(checkout);
  lastFound.set(agent, { folders: folders.join("\0"), at: now, project, checkout, worktreesStamp });
  return project;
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
    if (named === undefined) return yield* byFolder(call);
    if (/^[.~]|\//.test(named) || isBundle(named)) return yield* byPath(call, named);
    const learned = yield* Identifiers.resolve(call.caller, named);
    return learned === undefined ? unlisted : { path: learned.path, named, learned };
  });
