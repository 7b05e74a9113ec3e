/** The active calls by Xcode and workspace, as the page and the `status` command both show them. Pure. */
import type { ActiveCall, Route, XcodeStatus } from "./Status.ts";

export interface Group extends Pick<Route, "xcode" | "workspace"> {
  readonly key: string;
  readonly calls: ReadonlyArray<ActiveCall>;
}

export const isWaiting = ({ sentAt }: ActiveCall): boolean => sentAt === undefined;

/** In an order that does not jump about. The calls that have no workspace come first. */
export const byWorkspace = (active: ReadonlyArray<ActiveCall>): ReadonlyArray<Group> => {
  const groups = new Map<string, Group>();
  for (const call of active) {
    const { workspace, xcode } = call;
    const key = workspace === undefined ? "" : [xcode?.path, xcode?.pid, workspace].join("\n");
    const calls = [...(groups.get(key)?.calls ?? []), call];
    groups.set(key, { key, workspace, xcode: workspace === undefined ? undefined : xcode, calls });
  }
  return [...groups.values()].sort((a, b) => a.key.localeCompare(b.key));
};

/** Such as "Shop on iPhone 17 Pro". */
export const describeSelection = ({ scheme, destination }: Route): string | undefined =>
  scheme !== undefined && destination !== undefined ? `${scheme} on ${destination}` : scheme;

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
