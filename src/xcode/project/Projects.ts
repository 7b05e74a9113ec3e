/** Finds the project that a folder belongs to, among those on disk and those that are open. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { realPath } from "../../platform/RealPath.ts";

const bundle = /\.(xcworkspace|xcodeproj)$/;
/** As in `apps/mobile/native/ios/Shop.xcodeproj`. */
const searchDepth = 4;
/** At each depth. */
const maxFoldersSearched = 500;
/** Hidden folders, other people's code, and whatever has an extension, which is a file or a bundle. */
const notSearched = /^\.|^(node_modules|Pods|Carthage|DerivedData|build|vendor)$|\.\w+$/;

export const isBundle = (path: string): boolean => bundle.test(path);

/** A Swift package's path is its folder already. */
export const folderOf = (project: string): string =>
  isBundle(project) ? dirname(project) : project;

export const isInside = (path: string, folder: string): boolean =>
  `${path}/`.startsWith(folder.endsWith("/") ? folder : `${folder}/`);

const namesIn = (folder: string) =>
  FileSystem.use((fs) => Effect.orElseSucceed(fs.readDirectory(folder), (): Array<string> => []));

/** An `.xcworkspace` includes the projects beside it, so it stands for them. */
const preferred = (projects: ReadonlyArray<string>) => {
  const kinds = [".xcworkspace", ".xcodeproj"].map((kind) =>
    projects.filter((path) => path.endsWith(kind)),
  );
  return kinds.find((ofKind) => ofKind.length > 0) ?? projects;
};

const projectsIn = (folder: string, names: ReadonlyArray<string>) =>
  preferred([
    ...names.filter(isBundle).map((name) => join(folder, name)),
    ...(names.includes("Package.swift") ? [folder] : []),
  ]);

/** The home folder and those above it hold everything, so no search goes into them. macOS also guards parts of the home folder. */
const isTooWide = (folder: string) => isInside(homedir(), folder);

/** From the folder up to its worktree's root. `root` is undefined when it is in no worktree. */
const climb = Effect.fnUntraced(function* (start: string) {
  const levels: Array<{ folder: string; names: ReadonlyArray<string> }> = [];
  for (let folder = start; ; folder = dirname(folder)) {
    const names = yield* namesIn(folder);
    levels.push({ folder, names });
    // It is a file in a linked worktree.
    if (names.includes(".git")) return { levels, root: folder };
    if (isTooWide(dirname(folder))) return { levels, root: undefined };
  }
});

/** The root of the worktree that a folder or a project is in, if any. */
export const rootOf = (path: string) => Effect.map(climb(folderOf(path)), ({ root }) => root);

/** The `.git` folder that all of a repository's worktrees share. */
const repositoryOf = Effect.fnUntraced(function* (path: string) {
  const fs = yield* FileSystem;
  const root = yield* rootOf((yield* realPath(path)) ?? path);
  if (root === undefined) return undefined;
  const link = yield* Effect.orElseSucceed(fs.readFileString(join(root, ".git")), () => "");
  const [, shared = ".git"] = /^gitdir: (.+)\/worktrees\/[^/\n]+$/m.exec(link) ?? [];
  return (yield* realPath(resolve(root, shared))) ?? resolve(root, shared);
});

export const shareRepository = Effect.fnUntraced(function* (one: string, other: string) {
  const repository = yield* repositoryOf(one);
  return repository !== undefined && repository === (yield* repositoryOf(other));
});

/** The projects at the shallowest level that has any. It does not enter another worktree. */
const projectsBelow = Effect.fnUntraced(function* (top: string) {
  let parents = [{ folder: top, names: yield* namesIn(top) }];
  for (let depth = 0; depth < searchDepth; depth++) {
    const folders = parents.flatMap(({ folder, names }) =>
      names.filter((name) => !notSearched.test(name)).map((name) => join(folder, name)),
    );
    const read = (folder: string) => Effect.map(namesIn(folder), (names) => ({ folder, names }));
    const children = yield* Effect.forEach(folders.slice(0, maxFoldersSearched), read, {
      concurrency: 8,
    });
    parents = children.filter(({ names }) => !names.includes(".git"));
    const projects = parents.flatMap(({ folder, names }) => projectsIn(folder, names));
    const bundles = projects.filter(isBundle);
    if (projects.length > 0) return bundles.length > 0 ? bundles : projects;
  }
  return [];
});

/**
 * The folder's own project, or several when there is no telling which. Empty when it has none.
 * The nearest one at or above the folder wins, and then one below. At each step, an open one is preferred.
 */
export const find = Effect.fnUntraced(function* (start: string, open: ReadonlyArray<string>) {
  const { levels, root } = yield* climb(start);
  for (const { folder, names } of levels) {
    const openHere = preferred(open.filter((project) => folderOf(project) === folder));
    const projects = openHere.length > 0 ? openHere : projectsIn(folder, names);
    if (projects.length > 0) return projects;
  }

  for (const top of isTooWide(start) ? [] : new Set([start, root ?? start])) {
    const openBelow = yield* Effect.filter(
      open.filter((project) => isInside(project, top)),
      (project) => Effect.map(rootOf(project), (its) => its === root),
    );
    const projects = openBelow.length > 0 ? openBelow : yield* projectsBelow(top);
    if (projects.length > 0) return projects;
  }
  return [];
});

/** The same for a path that a call names: a project, or anything inside one or beside it. */
export const findFor = Effect.fnUntraced(function* (path: string, open: ReadonlyArray<string>) {
  const fs = yield* FileSystem;
  if (open.includes(path)) return [path];
  // An `.xcodeproj` has a `project.xcworkspace` inside it, so the outermost bundle counts.
  const [outermost] = /^.*?\.(?:xcworkspace|xcodeproj)(?=\/|$)/.exec(path) ?? [];
  if (outermost !== undefined) return [outermost];

  const isFolder = yield* Effect.match(fs.stat(path), {
    onSuccess: ({ type }) => type === "Directory",
    onFailure: () => false,
  });
  return yield* find(isFolder ? path : dirname(path), open);
});
