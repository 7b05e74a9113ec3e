import { expect, it } from "vitest";
import { AgentNames } from "../../src/server/session/Agents.ts";

it("gives a session that comes back a new name, if its old one was given away", () => {
  const names = new AgentNames();
  let isAway = false;
  const [first, second] = [{ isGone: () => isAway }, { isGone: () => false }];
  expect(names.nameOf(first, "codex")).toBe("codex");
  isAway = true;
  expect(names.nameOf(second, "codex")).toBe("codex");
  isAway = false;
  expect(names.nameOf(first, "codex")).toBe("codex #2");
});
