/** What visits to pages have shown of one key's access to them. */
import type { Access } from "./PageAccess.ts";
import * as PageList from "./PageList.ts";
import type { Entries, Entry } from "./PageList.ts";
import * as Limits from "./WikiLimits.ts";

export interface Finding {
  /** The state of the page that it holds for. */
  readonly entry: Entry;
  /** Undefined if the wiki refused the page, or failed to say. */
  readonly access: Access | undefined;
  /** Why the page could not be read, if it was not refused. */
  readonly problem?: string | undefined;
}

/** Refusals expire, because rights and publish dates can change while the page does not. */
const secondsValid = ({ access, problem }: Finding) => {
  if (problem) return Limits.failureSeconds;
  return access?.form === "rendered" ? Infinity : Limits.refusalSeconds;
};

export type Findings = ReturnType<typeof make>;

/** `now` reads a clock that measures durations. */
export const make = (now: () => number) => {
  /** In the order of checking, the longest ago first. */
  const findings = new Map<number, Finding & { readonly at: number }>();

  const get = (entry: Entry): Finding | undefined => {
    const finding = findings.get(entry.id);
    if (!finding || !PageList.isSameState(finding.entry, entry)) return undefined;
    return now() - finding.at < secondsValid(finding) * 1000 ? finding : undefined;
  };

  /** If a page's access has changed, a rule on one of its tags may have: forget the pages that share a tag with it. */
  const set = (finding: Finding) => {
    const { entry, access, problem } = finding;
    const before = get(entry);
    if (before && !before.problem && !problem && before.access?.form !== access?.form) {
      for (const [id, other] of findings) {
        const isLikeBefore = other.access?.form === before.access?.form;
        if (isLikeBefore && other.entry.tags.some((tag) => entry.tags.includes(tag))) {
          findings.delete(id);
        }
      }
    }
    findings.delete(entry.id);
    findings.set(entry.id, { ...finding, at: now() });
  };

  /** Pages to check again so as to notice a new rule: for each tag, one allowed and one refused. */
  const samples = (count: number): Entries => {
    const covered = { allowed: new Set<string>(), refused: new Set<string>() };
    const chosen: Array<Entry> = [];
    for (const { entry, access } of findings.values()) {
      const tags = access ? covered.allowed : covered.refused;
      if (entry.tags.every((tag) => tags.has(tag))) continue;
      if (chosen.push(entry) === count) break;
      for (const tag of entry.tags) tags.add(tag);
    }
    return chosen;
  };

  const keepOnly = (listed: ReadonlyMap<number, Entry>) => {
    for (const [id, finding] of findings) {
      const latest = listed.get(id);
      // Holding the new entry lets the previous list be freed.
      if (latest && PageList.isSameState(finding.entry, latest)) {
        findings.set(id, { ...finding, entry: latest });
      } else findings.delete(id);
    }
  };

  return { get, set, samples, keepOnly };
};
