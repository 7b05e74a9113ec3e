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

const isOpen = ({ open }: Facts, { path }: Candidate) => open.some((each) => each.path === path);

/** The apps that have this project as a member. */
const around = ({ candidates }: Facts, project: Candidate) =>
  project.isPackage ? [] : candidates.filter((app) => !app.isPackage && includes(app, project));

/** A project does not link without the workspace that CocoaPods has put around it. */
const withPods = (facts: Facts, candidate: Candidate) => {
  const workspaces = around(facts, candidate).filter(hasPods);
  return workspaces.length > 0 ? workspaces : [candidate];
};

/** A project that is not open stands for its workspace, if that leaves no doubt which. */
const outermost = (facts: Facts, candidate: Candidate) => {
  const workspaces = prefer(around(facts, candidate), ({ folder }) => folder === candidate.folder);
  return workspaces.length === 1 && !isOpen(facts, candidate)
    ? workspaces
    : withPods(facts, candidate);
};

/** Those that are open. If some have a window, which the user can see, only those. */
const openAmong = (facts: Facts, choices: Candidates) => {
  const open = choices
    .flatMap((each) => withPods(facts, each))
    .filter((each) => isOpen(facts, each));
  return prefer(open, ({ path }) => facts.open.some((each) => each.path === path && each.isWindow));
};

const refuse = (reason: Reason): Choice => ({ _tag: "Refused", reason });

/** Takes the one choice, unless it is a tie or has yet to be generated. */
const settle = (facts: Facts, choices: Candidates, why: string): Choice => {
  const distinct = [...new Set(choices)];
  const settled = prefer(distinct, ({ path }) => path === facts.configured);
  const [only, another] = settled;
  if (only === undefined) return { _tag: "None" };
  if (another !== undefined) {
    const projects = settled.map(({ path }) => path).sort();
    return refuse({ _tag: "SeveralProjects", folder: facts.levels[0] ?? "", projects });
  }

  const { path, needs, isMissing } = only;
  if (needs !== undefined && (isMissing || !(isOpen(facts, only) || path === facts.named))) {
    // Tuist generates all the projects of a workspace from its folder.
    const outer = facts.candidates.findLast(
      (each) => each.isMissing && each.needs === needs && isInside(only.folder, each.folder),
    );
    return refuse({ _tag: "NotGenerated", folder: (outer ?? only).folder, command: needs });
  }
  return {
    _tag: "Chosen",
    path,
    why: distinct.length > 1 ? ".xcode-mcp-bridge.json names it" : why,
  };
};

/** The project that the call names, unless that is a member of one that is open. */
const chooseNamed = (facts: Facts, named: string) => {
  const { candidates, levels } = facts;
  const own = candidates.filter(({ path, folder, isMissing }) =>
    isMissing ? folder === levels[0] : path === named,
  );
  const holders = own.some((each) => isOpen(facts, each))
    ? own
    : openAmong(
        facts,
        candidates.filter(({ references }) => references.has(named)),
      );
  return settle(
    facts,
    holders.length > 0 ? holders : own.flatMap((each) => withPods(facts, each)),
    "the call names it",
  );
};

/** The nearest level that some candidate holds, and all that hold it. */
const nearestHolders = (facts: Facts) => {
  for (const level of facts.levels) {
    const hasSource = ({ sources }: Candidate) => sources.some((each) => each.has(level));
    const usable = facts.candidates.filter(
      (each) => !each.isTooling || isOpen(facts, each) || hasSource(each),
    );
    const direct = usable.filter((each) => each.folders.has(level) || hasSource(each));
    const all = usable.filter((each) =>
      direct.some((inner) => inner === each || includes(each, inner)),
    );
    if (all.length === 0) continue;

    // Those in whose own folder the agent is come before those that only refer to its code.
    const ownLevel = facts.levels.find((each) => all.some(({ folder }) => folder === each));
    const enclosing = prefer(all, ({ folder }) => folder === ownLevel);
    const open = prefer(openAmong(facts, all), (each) => enclosing.includes(each));
    return { level, enclosing, open, isSource: all.some(hasSource) };
  }
  return undefined;
};

/** An app inside a package that it uses is an example of that package. */
const isExample = ({ candidates, configured }: Facts, app: Candidate) =>
  app.path !== configured &&
  candidates.some(
    (each) => each.isPackage && isInside(app.folder, each.path) && includes(app, each),
  );

/** Undefined when there is no app below the folder. `packages` are the folder's own, which such an app ties with. */
const chooseBelow = (facts: Facts, folder: string, packages: Candidates): Choice | undefined => {
  const apps = facts.candidates.filter((each) => !each.isPackage && isInside(each.folder, folder));
  const below = apps.filter((app) => packages.length === 0 || !isExample(facts, app));
  const open = openAmong(facts, below);
  if (open.length > 0) return settle(facts, open, "it is the only app here that is open");
  if (!facts.searched.has(folder)) return { _tag: "Search", folder };
  if (!facts.searched.get(folder) && below.every(({ path }) => path !== facts.configured)) {
    return refuse({ _tag: "SearchIncomplete", folder });
  }
  if (below.length === 0) return undefined;
  const choices = prefer(below, (app) => !isExample(facts, app)).flatMap((app) =>
    outermost(facts, app),
  );
  return settle(facts, [...choices, ...packages], "it is the only app here");
};

/** For a folder that is in no checkout and no project. */
const chooseOutside = (facts: Facts): Choice => {
  const { candidates, searched, levels } = facts;
  const [folder = ""] = levels;
  // These may be different checkouts, so a window counts for no more than a headless copy.
  const open = candidates.flatMap((each) => openAmong(facts, [each]));
  if (open.length > 0) return settle(facts, open, "it is the only one here that is open");
  if (!searched.has(folder)) return { _tag: "Search", folder };
  if (candidates.length === 0 && searched.get(folder)) return { _tag: "None" };
  const paths = candidates.flatMap((each) => outermost(facts, each)).map(({ path }) => path);
  return refuse({ _tag: "NoCheckout", folder, projects: [...new Set(paths)].sort() });
};

export const choose = (facts: Facts): Choice => {
  if (facts.named !== undefined) return chooseNamed(facts, facts.named);
  const held = nearestHolders(facts);

  // In `apps/watch`, the app in `apps/watch/ios` comes before the one at the root. That does not hold within an app's own code.
  for (const level of facts.isCheckout && !held?.isSource ? facts.levels : []) {
    const own = level === held?.level ? held : undefined;
    if (own && (own.open.length > 0 || own.enclosing.some(({ isPackage }) => !isPackage))) break;
    const below = chooseBelow(facts, level, own?.enclosing ?? []);
    if (below !== undefined) return below;
    if (own) break;
  }

  if (held === undefined) {
    const packages = prefer(facts.candidates, ({ isTooling }) => !isTooling);
    return facts.isCheckout
      ? settle(facts, packages, "it is the only package here")
      : chooseOutside(facts);
  }
  if (held.open.length > 0) return settle(facts, held.open, "it is open, and holds this folder");
  // Of several in one folder, an app comes before a package.
  const nearest = prefer(held.enclosing, ({ isPackage }) => !isPackage);
  return settle(
    facts,
    nearest.flatMap((each) => outermost(facts, each)),
    "it is the nearest that holds this folder",
  );
};
