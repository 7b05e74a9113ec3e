/** The active calls by Xcode and workspace, as the page and the `status` command both show them. Pure. */
import type { ActiveCall, FinishedCall, Route, ServerStatus, XcodeStatus } from "./Status.ts";

export interface Group extends Pick<Route, "xcode" | "workspace"> {
  readonly key: string;
  /** The running ones, then the waiting ones in the order of their queue. */
  readonly calls: Array<ActiveCall>;
  readonly unfinished: Array<FinishedCall>;
}

export const isWaiting = ({ sentAt, blocker }: ActiveCall): boolean =>
  sentAt === undefined || blocker !== undefined;

const rank = (call: ActiveCall) => (isWaiting(call) ? 1 + (call.place ?? 0) : 0);

/** In an order that does not jump about. The calls that have no workspace come first. */
export const byWorkspace = ({
  active,
  unfinished = [],
}: Pick<ServerStatus, "active" | "unfinished">): ReadonlyArray<Group> => {
  const groups = new Map<string, Group>();
  const groupOf = ({ workspace, xcode }: Route) => {
    const key = workspace ?? "";
    const group = groups.get(key) ?? { key, workspace, calls: [], unfinished: [] };
    // A call learns its Xcode only in its turn.
    groups.set(key, { ...group, xcode: group.xcode ?? xcode });
    return group;
  };
  for (const call of unfinished) groupOf(call).unfinished.push(call);
  for (const call of active.toSorted((a, b) => rank(a) - rank(b))) groupOf(call).calls.push(call);
  return [...groups.values()].sort((a, b) => a.key.localeCompare(b.key));
};

/** Such as "Shop on iPhone 17 Pro". */
export const describeSelection = ({ scheme, destination, device }: Route): string | undefined => {
  const selection = scheme && destination ? `${scheme} on ${destination}` : scheme;
  if (device === undefined || device === destination) return selection;
  return selection === undefined ? `on ${device}` : `${selection}; device ${device}`;
};

/** Follows the name of a blocker that has ended for its client. */
export const describeEnding = ({ blocker }: ActiveCall): string => {
  if (blocker?.outcome === "cancelled") return ", which was cancelled but may still be running";
  if (blocker?.outcome === "timed-out") return ", which timed out but may still be running";
  return blocker?.outcome === "error" ? ", which was cut off but may still be running" : "";
};

/** Such as "Xcode 27.0 at /Applications/Xcode-beta.app (headless)". */
export const describeXcode = ({
  path,
  version,
  pid,
}: Pick<XcodeStatus, "path" | "version" | "pid">) =>
  `Xcode ${version ? `${version} ` : ""}at ${path}${pid === undefined ? " (headless)" : ""}`;
