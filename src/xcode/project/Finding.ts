/** Gathers from the disk the facts that `Choice.ts` asks for, and no more. */
import * as Effect from "effect/Effect";
import { basename, dirname, join } from "node:path";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import { WorkspaceError } from "../WorkspaceError.ts";
import * as Candidates from "./Candidates.ts";
import * as Checkout from "./Checkout.ts";
import { type Candidate, choose, type Facts } from "./Choice.ts";
import * as Disk from "./Disk.ts";
import * as ProjectFile from "./ProjectFile.ts";

export interface Found {
  readonly path: string;
  /** Completes "because …". */
  readonly why: string;
  readonly checkout?: Checkout.Checkout | undefined;
  readonly file?: ProjectFile.ProjectFile | undefined;
}

/** Hidden folders, other people's code, build products, and bundles. */
const notSearched =
  /^\.|^(node_modules|Pods|Carthage|DerivedData|build|vendor)$|\.(xc\w+|lproj|app|appex|framework|bundle|playground|docc|dSYM)$/;
const maxFolders = 30_000;
/** An app that lies this much deeper than another is taken for a sample or a fixture. */
const levelsPastFirstApp = 2;

interface Search {
  /** Those that may have a project. What is in them is read anew for each call. */
  readonly folders: ReadonlyArray<string>;
  readonly isComplete: boolean;
  readonly hasCheckouts: boolean;
  readonly size: number;
}

/** Level by level. It enters neither another checkout nor an app's own folder. */
const searchBelow = Effect.fnUntraced(function* (top: string) {
  const folders: Array<string> = [];
  let isComplete = true;
  let hasCheckouts = false;
  let size = 0;
  let levelsLeft = Infinity;

  const subfoldersOf = Effect.fnUntraced(
    function* (folder: string) {
      const entries = (yield* Effect.retry(Disk.entries(folder), { times: 2 })) ?? [];
      const has = (test: (name: string) => boolean) =>
        folder !== top && entries.some(({ name }) => test(name));
      if (has((name) => name === ".git") && !(yield* Checkout.at(folder))?.isSubmodule) {
        hasCheckouts = true;
        return [];
      }
      if (has(Candidates.isOfProject)) folders.push(folder);
      if (has((name) => name.endsWith(".xcodeproj"))) {
        levelsLeft = Math.min(levelsLeft, levelsPastFirstApp);
        return [];
      }
      const searched = entries.filter(
        (entry) => entry.isDirectory() && !notSearched.test(entry.name),
      );
      return searched.map(({ name }) => join(folder, name));
    },
    Effect.orElseSucceed(() => {
      isComplete = false;
      return [];
    }),
  );

  for (let level = [top]; level.length > 0 && levelsLeft >= 0; levelsLeft--) {
    size += level.length;
    if (size > maxFolders) return { folders, size, hasCheckouts, isComplete: false };
    level = (yield* Effect.forEach(level, subfoldersOf, { concurrency: 16 })).flat();
  }
  return { folders, size, hasCheckouts, isComplete };
});

/** A search of fewer folders is quick enough to repeat for each call. */
const keptFromSize = 100;
const keptSearches = 100;
const freshMillis = 60_000;
const searches = new Map<string, Search & { at: number; stamp: number | undefined }>();

/** A large search is kept while its own folder is unchanged, and repeated in the background once it is old. */
const search = Effect.fnUntraced(function* (top: string, mayBeKept: boolean) {
  const at = yield* AwakeClock.millis;
  const stamp = (yield* Disk.stat(top))?.mtimeMs;
  const anew = Effect.map(searchBelow(top), (found): Search => {
    if (searches.size >= keptSearches) searches.clear();
    if (found.size >= keptFromSize) searches.set(top, { ...found, at, stamp });
    else searches.delete(top);
    return found;
  });

  const kept = searches.get(top);
  if (!mayBeKept || kept === undefined || kept.stamp !== stamp) return yield* anew;
  if (at - kept.at > freshMillis) {
    kept.at = at;
    yield* Effect.forkDetach(anew);
  }
  return kept;
});

const decide = Effect.fnUntraced(function* (
  folder: string,
  open: Facts["open"],
  named: string | undefined,
  mayBeKept: boolean,
) {
  const checkout = yield* Checkout.of(folder);
  const levels = Checkout.levels(folder, checkout?.root);
  const file = checkout && (yield* ProjectFile.nearest(levels));
  const candidates = new Map<string, Candidate>();
  const searched = new Map<string, boolean>();

  const addFrom = Effect.fnUntraced(function* (folders: Iterable<string>) {
    for (const each of new Set(folders)) {
      for (const found of yield* Candidates.inFolder(each)) {
        candidates.set(`${found.path} ${found.isPackage}`, found);
      }
    }
  });
  const isOwn = (other: string) =>
    Disk.isInside(other, checkout?.root ?? folder)
      ? Effect.map(
          Checkout.of(other),
          (its) => checkout === undefined || its?.root === checkout.root,
        )
      : Effect.succeed(false);

  const known = [...open.map(({ path }) => path), file?.workspace ?? []]
    .flat()
    .map(Candidates.folderOf);
  // With no checkout to mark its root, a cross-platform app shows only by the usual place of its project.
  const beside = checkout ? [] : levels.map((level) => join(level, "ios"));
  yield* addFrom([...levels, ...beside, ...(yield* Effect.filter(known, isOwn))]);
  const facts = {
    levels,
    isCheckout: checkout !== undefined,
    searched,
    open,
    named,
    configured: file?.workspace,
  };
  while (true) {
    const choice = choose({ ...facts, candidates: [...candidates.values()] });
    if (choice._tag !== "Search") return { choice, checkout, file, searched };
    const found = yield* search(choice.folder, mayBeKept);
    // An agent in a folder of clones works in those, which the search does not enter.
    searched.set(
      choice.folder,
      found.isComplete && (checkout !== undefined || !found.hasCheckouts),
    );
    yield* addFrom(found.folders);
  }
});

/** `found` is undefined when there is no project. */
const find = Effect.fnUntraced(
  function* (folder: string, open: Facts["open"], named?: string) {
    let decided = yield* decide(folder, open, named, true);
    // The agent may have just done what the last refusal asked for.
    if (
      decided.choice._tag !== "Chosen" &&
      [...decided.searched.keys()].some((top) => searches.has(top))
    ) {
      decided = yield* decide(folder, open, named, false);
    }
    const { choice, checkout, file } = decided;
    if (choice._tag === "Refused") return yield* new WorkspaceError(choice.reason);
    const found: Found | undefined =
      choice._tag === "Chosen" ? { ...choice, checkout, file } : undefined;
    return { found, checkout };
  },
  Effect.retry({
    schedule: Disk.briefRetries,
    while: ({ reason }) => reason._tag === "Unreadable",
  }),
);

const pathsOf = (open: Facts["open"]) => [...new Set(open.map(({ path }) => path))];

/** For an agent's folders. The first that has a project decides. */
export const forFolders = Effect.fnUntraced(function* (
  folders: ReadonlyArray<string>,
  open: Facts["open"],
) {
  const noProject = (folder: string | undefined) =>
    new WorkspaceError({ _tag: "NoProject", folder, open: pathsOf(open) });
  let inCheckout: string | undefined;
  for (const given of folders) {
    const folder = yield* Effect.retry(Disk.realPath(given), Disk.briefRetries);
    // Its worktree may have been removed, and then no other may stand in for it.
    if (folder === undefined) return yield* noProject(given);
    if (Checkout.isTooWide(folder)) continue;
    const { found, checkout } = yield* find(folder, open);
    if (found !== undefined) return found;
    inCheckout ??= checkout?.root;
  }

  const [path, another] = pathsOf(open);
  if (folders.length === 0 || inCheckout || path === undefined || another !== undefined) {
    return yield* noProject(inCheckout ?? folders[0]);
  }
  const found: Found = {
    path,
    why: "this folder is in no checkout or project, and nothing else is open",
  };
  return found;
});

const sourceFile =
  /\.(swift|[cmh]|mm|[ch]pp|metal|json|plist|entitlements|strings|md|txt|xib|storyboard|xc[a-z]+)$/;

/** For an absolute path that a call names: a project, or anything inside one or beside it. */
export const forPath = Effect.fnUntraced(function* (path: string, open: Facts["open"]) {
  // A file that is yet to be written counts by its folder. Anything else has to exist, or a typo could reach another project.
  const isFileName = sourceFile.test(path);
  const parent = isFileName ? yield* Disk.realPath(dirname(path)) : undefined;
  const real = (yield* Disk.realPath(path)) ?? (parent && join(parent, basename(path)));
  const listed = open.find((each) => each.path === (real ?? path));
  const exact: Found | undefined = listed && { path: listed.path, why: "the call names it" };
  if (exact !== undefined || real === undefined) return exact;

  // An `.xcodeproj` has a `project.xcworkspace` inside it, so the outermost bundle counts.
  const [bundle] = /^.*?\.(?:xcworkspace|xcodeproj)(?=\/|$)/.exec(real) ?? [];
  const folder =
    !bundle && (yield* Disk.stat(real))?.isDirectory() ? real : dirname(bundle ?? real);
  return !bundle && Checkout.isTooWide(folder)
    ? undefined
    : (yield* find(folder, open, bundle)).found;
});
