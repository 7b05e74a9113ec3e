/** Tells the user's own checkout of a repository, which keeps the user's simulator, from its other worktrees and clones. */
import * as Effect from "effect/Effect";
import { basename, join } from "node:path";
import { folderOf, isBundle } from "../project/Candidates.ts";
import * as Checkout from "../project/Checkout.ts";
import * as Disk from "../project/Disk.ts";
import { type Listed, Listings } from "../workspace/Listings.ts";
import { Records } from "../workspace/Records.ts";

/** The same for `git@host:shop.git` and `https://host/shop`, and for a folder and its `.git`. */
const plainAddress = (url: string) =>
  url
    .replace(/^\w+:\/\//, "")
    .replace(/^[^/]*@/, "")
    .replace(/:(\d+\/)?/, "/")
    .replace(/\/?(\.git)?\/?$/, "")
    .toLowerCase();

const describe = Effect.fnUntraced(function* (listed: Listed) {
  const checkout = yield* Checkout.of(folderOf(listed.path));
  if (checkout === undefined) return undefined;
  const { root, repository, isWorktree } = checkout;
  const config = (yield* Disk.text(join(repository, "config"))) ?? "";
  const origin = /\[remote "origin"\][^[]*?^\s*url\s*=\s*"?([^"\r\n]+)/m.exec(config)?.[1];
  const { openedAs } = (yield* (yield* Records).ofWorkspace(listed)).get();
  return {
    root,
    addresses: [repository, origin?.trim() ?? repository].map(plainAddress),
    // A bare repository has only linked worktrees, so one of those is the user's.
    isLinked: isWorktree && basename(repository) === ".git",
    isAgents: openedAs === listed.identifier,
    madeAt: (yield* Disk.stat(join(root, ".git")))?.birthtimeMs ?? 0,
  };
});

/**
 * The root of the workspace's checkout, unless that is the user's own.
 * Of the clones that are open, the user's is one that they opened themselves, and then the oldest.
 * `haveOwn` are the checkouts that have had a simulator made, and so keep it.
 */
export const rootOf = Effect.fnUntraced(function* (open: Listed, haveOwn: ReadonlyArray<string>) {
  const own = open.childPid === undefined ? undefined : yield* describe(open);
  if (own === undefined || own.isLinked || haveOwn.includes(own.root)) return own?.root;

  for (const listed of (yield* Listings).known()) {
    if (isBundle(open.path) && basename(listed.path) !== basename(open.path)) continue;
    const other = yield* Effect.orElseSucceed(describe(listed), () => undefined);
    if (!other || other.root === own.root || other.isLinked) continue;
    const isClone = other.addresses.some((address) => own.addresses.includes(address));
    const isOlder = (other.madeAt - own.madeAt || other.root.localeCompare(own.root)) < 0;
    const comesFirst = other.isAgents === own.isAgents ? isOlder : own.isAgents;
    if (isClone && comesFirst && !haveOwn.includes(other.root)) return own.root;
  }
  return undefined;
});
