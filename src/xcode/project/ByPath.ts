/** Decides which project a call is for, from the path that it names or from its agent's folder. */
import * as Effect from "effect/Effect";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { realPath } from "../../platform/RealPath.ts";
import type { Tool } from "../ToolCall.ts";
import * as Projects from "./Projects.ts";
import { WorkspaceError } from "../WorkspaceError.ts";

type Paths = ReadonlyArray<string>;

export const isPath = (named: string) => /^[.~]|\//.test(named) || Projects.isBundle(named);

export const isRelative = (named: string) => !isAbsolute(named) && !/^~(\/|$)/.test(named);

const soleProject = (folder: string, projects: Paths) =>
  projects.length > 1
    ? Effect.fail(new WorkspaceError({ _tag: "SeveralProjects", folder, projects }))
    : Effect.succeed(projects[0]);

/** A subagent in a nested worktree shares its parent's process, so its changes would land in its parent's folder. */
const refuseIfNested = (folder: string, project: string, nested: Paths) =>
  nested.length === 0
    ? Effect.void
    : new WorkspaceError({ _tag: "NestedWorkspace", folder, projects: [project, ...nested] });

/** A file that is yet to be written counts by its folder. Anything else has to exist, or a typo could reach another project. */
const existing = Effect.fnUntraced(function* (path: string) {
  const real = yield* realPath(path);
  const isFileName = /\.[a-z]\w*$/i.test(path) && !Projects.isBundle(path);
  if (real !== undefined || !isFileName) return real;
  const parent = yield* realPath(dirname(path));
  return parent && join(parent, basename(path));
});

const projectAt = Effect.fnUntraced(function* (
  named: string,
  path: string | undefined,
  open: Paths,
) {
  const real = (path && (yield* existing(path))) ?? open.find((listed) => listed === named);
  const project = real && (yield* soleProject(named, yield* Projects.findFor(real, open)));
  return project ?? (yield* new WorkspaceError({ _tag: "UnknownWorkspace", named, open }));
});

export const ofAbsolutePath = (named: string, open: Paths) =>
  projectAt(named, resolve(named.replace(/^~/, homedir)), open);

export const ofRelativePath = Effect.fnUntraced(function* (
  named: string,
  [given]: Paths,
  open: Paths,
  { changesFiles }: Tool,
) {
  const folder = given && (yield* realPath(given));
  const project = yield* projectAt(named, folder && resolve(folder, named), open);
  if (folder === undefined || !changesFiles) return project;

  const root = yield* Projects.rootOf(folder);
  const isElsewhere = (path: string) => Effect.map(Projects.rootOf(path), (its) => its !== root);
  if (!(yield* isElsewhere(project))) {
    const inside = open.filter((path) => Projects.isInside(path, folder));
    yield* refuseIfNested(folder, project, yield* Effect.filter(inside, isElsewhere));
  }
  return project;
});

/** For an agent that has no project of its own. */
const onlyOpenOne = Effect.fnUntraced(function* ([folder]: Paths, open: Paths) {
  const [only, another] = open;
  if (only === undefined || another !== undefined) {
    return yield* new WorkspaceError({ _tag: "NoProject", folder, open });
  }
  // A new worktree has no project until it is generated, and its changes must not go to the main one.
  if (folder !== undefined && (yield* Projects.shareRepository(folder, only))) {
    return yield* new WorkspaceError({ _tag: "OtherWorktree", folder, project: only });
  }
  return only;
});

/** The first of the folders that has a project decides. */
export const ofFolders = Effect.fnUntraced(function* (
  folders: Paths,
  open: Paths,
  { changesFiles }: Tool,
) {
  for (const given of folders) {
    const folder = yield* realPath(given);
    // Its worktree may have been removed, and then no other may stand in for it.
    if (folder === undefined) {
      return yield* new WorkspaceError({ _tag: "NoProject", folder: given, open });
    }

    const project = yield* soleProject(folder, yield* Projects.find(folder, open));
    if (project === undefined) continue;
    const nested = open.filter((path) => path !== project && Projects.isInside(path, folder));
    if (changesFiles) yield* refuseIfNested(folder, project, nested);
    return project;
  }
  return yield* onlyOpenOne(folders, open);
});
