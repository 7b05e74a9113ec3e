/** Skeletons of public repositories, each with the right workspace for an agent in several of its folders. */
import { mkdirSync } from "node:fs";
import { join, relative } from "node:path";
import { afterAll, describe, expect, it } from "vitest";
import { textOf } from "../support/clients.ts";
import { repository, writeAll } from "../support/layout.ts";
import { originOf, scratchFolder } from "../support/simulator.ts";
import { serveWorktrees } from "../xcode/worktrees.ts";
import { readShared } from "./shared.ts";

const needlessRefusals: string[] = [];
afterAll(() => expect(needlessRefusals.length, needlessRefusals.join("\n")).toBeLessThanOrEqual(2));

describe.each(readShared("xcode/layouts.json").layouts)(
  "$repository",
  ({ files, generated, probes }) => {
    const clone = (isFresh: boolean) =>
      writeAll(scratchFolder(), { ...repository, ...files, ...(!isFresh && generated) });

    it.each(probes)("$folder, with $open open", async (probe) => {
      const { simulator, xcode, agentIn } = await serveWorktrees({}, { windows: [] });
      const root = clone(probe.fresh);
      const usersRoot = probe.openElsewhere ? clone(false) : root;
      const windows = (probe.open ?? []).map((path) => join(usersRoot, path));
      for (const path of windows) xcode.openWindow(path);
      mkdirSync(join(root, probe.folder), { recursive: true });

      const result = await (await agentIn(join(root, probe.folder))).call("BuildProject");
      const built = simulator.calls("BuildProject").length > 0 ? [originOf(result).workspace] : [];
      expect(
        simulator
          .workspaces()
          .map(({ path }) => path)
          .sort(),
      ).toEqual([...new Set([...windows, ...built])].sort());
      if (built.length > 0) return expect(probe.right).toContain(relative(root, built[0]) || ".");

      expect(result.isError).toBe(true);
      for (const name of probe.mustList ?? []) expect(textOf(result)).toContain(name);
      if (probe.right.length > 0 && !probe.mayRefuse) needlessRefusals.push(textOf(result));
    });
  },
);
