import { expect, it } from "vitest";
import { compareTask, tasks } from "../bench/task.mjs";
import { xcodeToolLists } from "./shared.ts";

it("has an agent read a quarter in an ordinary task", { timeout: 120_000 }, async () => {
  const { file } = xcodeToolLists().find(({ name }) => name === "27-beta5-headless.json");
  const { direct, core } = await compareTask(Object.values(tasks)[0], file);
  expect(core.results / direct.results).toBeLessThanOrEqual(0.25);
  expect((core.results + core.list) / (direct.results + direct.list)).toBeLessThanOrEqual(0.25);
});
