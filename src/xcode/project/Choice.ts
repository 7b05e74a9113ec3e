/** Decides which workspace a folder or a path means, from facts about the disk and about Xcode. Pure. */
import type { Reason } from "../WorkspaceError.ts";
import { isInside } from "./Disk.ts";

/** A workspace, project or package of the checkout. */
export interface Candidate {
  readonly path: string;
  readonly folder: string;
  readonly isPackage: boolean;
  /** A package that only pins tools or lists dependencies. */
  readonly isTooling?: boolean | undefined;
  /** A project that is yet to be generated. */
  readonly isMissing?: boolean;
  /** The command to run before it can be built. */
  readonly needs?: string | undefined;
  /** Its members and local packages. */
  readonly references: ReadonlySet<string>;
  /** Its own folder and theirs. Other projects may lie in these. */
  readonly folders: ReadonlySet<string>;
  /** The folders of its code and theirs. */
  readonly sources: ReadonlyArray<ReadonlySet<string>>;
  /** Folders in which every package is one of its own. */
  readonly synchronized: ReadonlyArray<string>;
}

export interface Facts {
  /** The folder and those above it, up to the checkout's root. */
  readonly levels: ReadonlyArray<string>;
  /** Outside a checkout nothing marks where the agent's code ends, so what lies below its folder is not opened. */
  readonly isCheckout: boolean;
  /** Those in `levels`, those that are open, and those that searches have found. */
  readonly candidates: ReadonlyArray<Candidate>;
  /** Each folder that was searched below, and whether all of it was. */
  readonly searched: ReadonlyMap<string, boolean>;
  readonly open: ReadonlyArray<{ readonly path: string; readonly isWindow: boolean }>;
  /** The project that the call names itself, or names a file of. */
  readonly named?: string | undefined;
  /** The `workspace` of `.xcode-mcp-bridge.json`. */
  readonly configured?: string | undefined;
}

export type Choice =
  | { readonly _tag: "Chosen"; readonly path: string; readonly why: string }
  | { readonly _tag: "Refused"; readonly reason: Reason }
  /** The facts do not suffice until this folder has been searched. */
  | { readonly _tag: "Search"; readonly folder: string }
  | { readonly _tag: "None" };

type Candidates = ReadonlyArray<Candidate>;

const prefer = (all: Candidates, test: (candidate: Candidate) => unknown) =>
  all.some(test) ? all.filter(test) : all;

const includes = (outer: Candidate, { path, isPackage }: Candidate) =>
  outer.path !== path &&
  (outer.references.has(path) ||
    (isPackage && outer.synchronized.some((each) => isInside(path, each))));

const hasPods = ({ references }: Candidate) =>
  [...references].some((path) => path.endsWith("/Pods/Pods.xcodeproj"));

export const choose = (facts: Facts): Choice => {
  const { levels, candidates, searched, named, configured } = facts;
  const [start = ""] = levels;
  const isOpen = ({ path }: Candidate) => facts.open.some((open) => open.path === path);
  const hasWindow = ({ path }: Candidate) =>
    facts.open.some((open) => open.path === path && open.isWindow);
  const apps = candidates.filter(({ isPackage }) => !isPackage);

  /** A project does not link without the workspace that CocoaPods has put around it. */
  const withPods = (candidate: Candidate) => {
    const around = apps.filter(
      (app) => !candidate.isPackage && includes(app, candidate) && hasPods(app),
    );
    return around.length > 0 ? around : [candidate];
  };

  const outermost = (candidate: Candidate) => {
    const around = apps.filter((app) => !candidate.isPackage && includes(app, candidate));
    return around.length === 1 && !isOpen(candidate) ? around : withPods(candidate);
  };

  const refuseOrTake = (choices: Candidates, why: string): Choice => {
    const distinct = [...new Set(choices)];
    const settled = prefer(distinct, ({ path }) => path === configured);
    const [only, another] = settled;
    if (only === undefined) return { _tag: "None" };
    if (another !== undefined) {
      const projects = settled.map(({ path }) => path).sort();
      return { _tag: "Refused", reason: { _tag: "SeveralProjects", folder: start, projects } };
    }
    const { path, folder, needs } = only;
    if (needs !== undefined && (only.isMissing || !(isOpen(only) || path === named))) {
      return { _tag: "Refused", reason: { _tag: "NotGenerated", folder, command: needs } };
    }
    const isSettled = distinct.length > 1;
    return { _tag: "Chosen", path, why: isSettled ? ".xcode-mcp-bridge.json names it" : why };
  };

  /** What is open comes first, and of that what the user can see. */
  const openAmong = (choices: Candidates) =>
    prefer(choices.flatMap(withPods).filter(isOpen), hasWindow);

  if (named !== undefined) {
    const own = candidates.filter(({ path, folder, isMissing }) =>
      isMissing ? isInside(named, folder) && folder === start : path === named,
    );
    const open = own.some(isOpen)
      ? own
      : openAmong(apps.filter(({ references }) => references.has(named)));
    return refuseOrTake(open.length > 0 ? open : own.flatMap(withPods), "the call names it");
  }

  const usable = candidates.filter((each) => !each.isTooling || isOpen(each));
  const hasSource = (candidate: Candidate, level: string) =>
    candidate.sources.some((each) => each.has(level));
  const holdersAt = (level: string) => {
    const direct = usable.filter((each) => each.folders.has(level) || hasSource(each, level));
    return usable.filter((each) => direct.some((inner) => inner === each || includes(each, inner)));
  };

  const nearest = levels.find((level) => holdersAt(level).length > 0);
  const holders = nearest === undefined ? [] : holdersAt(nearest);
  /** Those in whose own folder the agent is, as against those that only refer to its code. */
  const innermost = (all: Candidates) => {
    const level = levels.find((each) => all.some(({ folder }) => folder === each));
    return prefer(all, ({ folder }) => folder === level);
  };
  const enclosing = innermost(holders);
  const open = prefer(openAmong(holders), (each) => enclosing.includes(each));
  const isInSources = nearest !== undefined && holders.some((each) => hasSource(each, nearest));

  /** An app inside a package that it uses is an example of that package. */
  const isExample = (app: Candidate) =>
    candidates.some(
      (each) => each.isPackage && isInside(app.folder, each.path) && includes(app, each),
    );

  // Between the folder and the nearest thing that holds it, an app further down is nearer.
  for (const level of facts.isCheckout && !isInSources ? levels : []) {
    const isHeld = level === nearest;
    if (isHeld && (open.length > 0 || enclosing.some(({ isPackage }) => !isPackage))) break;

    const below = apps.filter((app) => isInside(app.folder, level) && !(isHeld && isExample(app)));
    const openBelow = openAmong(below);
    if (openBelow.length > 0) {
      return refuseOrTake(openBelow, "it is the only app here that is open");
    }
    if (!searched.has(level)) return { _tag: "Search", folder: level };
    if (below.length > 0) {
      const others = prefer(below, (app) => !isExample(app)).flatMap(outermost);
      return refuseOrTake([...others, ...(isHeld ? enclosing : [])], "it is the only app here");
    }
    if (isHeld) break;
    if (!searched.get(level)) {
      return { _tag: "Refused", reason: { _tag: "SearchIncomplete", folder: level } };
    }
  }

  if (open.length > 0) return refuseOrTake(open, "it is open, and holds this folder");
  if (holders.length > 0) {
    // Of several in one folder, an app comes before a package.
    const preferred = prefer(enclosing, ({ isPackage }) => !isPackage);
    return refuseOrTake(preferred.flatMap(outermost), "it is the nearest that holds this folder");
  }
  if (facts.isCheckout) {
    return refuseOrTake(
      prefer(candidates, ({ isTooling }) => !isTooling),
      "it is the only package here",
    );
  }

  if (!searched.has(start)) return { _tag: "Search", folder: start };
  const openBelow = openAmong(candidates);
  if (openBelow.length > 0) {
    return refuseOrTake(openBelow, "it is the only one below this folder that is open");
  }
  if (candidates.length === 0 && searched.get(start)) return { _tag: "None" };
  const projects = [...new Set(candidates.flatMap(outermost).map(({ path }) => path))].sort();
  return { _tag: "Refused", reason: { _tag: "NoCheckout", folder: start, projects } };
};
