/** The clone or worktree that a folder is in, as git's own files tell. A submodule is part of its checkout. */
import * as Effect from "effect/Effect";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import * as Disk from "./Disk.ts";

export interface Checkout {
  readonly root: string;
  /** The `.git` folder that all of a repository's worktrees share. */
  readonly repository: string;
  readonly isWorktree: boolean;
}

/** The home folder and those above it hold everything, so they are no one project's. */
export const isTooWide = (folder: string) => Disk.isInside(homedir(), folder);

/** The folder and those above it, nearest first, as far as `root`. */
export const levels = (folder: string, root?: string): ReadonlyArray<string> =>
  folder === root || isTooWide(dirname(folder))
    ? [folder]
    : [folder, ...levels(dirname(folder), root)];

/** Undefined when `folder` is the root of none. */
export const at = Effect.fnUntraced(function* (folder: string) {
  const git = join(folder, ".git");
  const info = yield* Disk.stat(git);
  if (info === undefined) return undefined;
  const link = info.isFile() ? yield* Disk.text(git) : undefined;
  const target = resolve(folder, /^gitdir: (.+)/.exec(link ?? "")?.[1] ?? git);
  const shared = /^(.+)\/worktrees\/[^/]+$/.exec(target)?.[1];
  // Git keeps a submodule's files under `modules/` in those of its checkout, which may itself be a worktree.
  const isSubmodule = link !== undefined && shared === undefined && target.includes("/modules/");
  const repository = (yield* Disk.realPath(shared ?? target)) ?? shared ?? target;
  return { root: folder, repository, isWorktree: shared !== undefined, isSubmodule };
});

export const of = Effect.fnUntraced(function* (folder: string) {
  let checkout: Checkout | undefined;
  for (const level of isTooWide(folder) ? [] : levels(folder)) {
    const found = yield* at(level);
    checkout = found ?? checkout;
    if (found?.isSubmodule === false) break;
  }
  return checkout;
});

const maxWorktrees = 1_000;

/** The worktrees that Claude Code has locked, each with the process that did. A subagent calls through that process. */
export const lockedByClaude = Effect.fnUntraced(function* ({ repository }: Checkout) {
  const folder = join(repository, "worktrees");
  const locked: Array<{ root: string; pid: number; isSubagents: boolean }> = [];
  for (const { name } of ((yield* Disk.entries(folder)) ?? []).slice(0, maxWorktrees)) {
    const reason = (yield* Disk.text(join(folder, name, "locked"))) ?? "";
    const [, kind, pid] = /^claude (agent|session) .*\(pid (\d+)/.exec(reason) ?? [];
    const link = pid && (yield* Disk.text(join(folder, name, "gitdir")));
    const root = link && (yield* Disk.realPath(dirname(resolve(folder, name, link.trim()))));
    if (root) locked.push({ root, pid: Number(pid), isSubagents: kind === "agent" });
  }
  return locked;
});
