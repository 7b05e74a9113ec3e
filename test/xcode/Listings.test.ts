import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { scratchFolder } from "../support/simulator.ts";
import { serveScriptedXcode, windows } from "./scripted.ts";

it("keeps a window with the project that its link pointed to when it was first found", async () => {
  const [first, second] = [scratchFolder(), scratchFolder()];
  const link = join(scratchFolder(), "current");
  let open = {};
  const { agent } = await serveScriptedXcode({
    XcodeListWindows: () => windows(open),
    XcodeWrite: (args) => args,
  });
  const tabOf = async (path) =>
    (await agent.call("XcodeWrite", { tabIdentifier: path })).structuredContent.tabIdentifier;

  open = { windowtab1: link };
  expect(await tabOf(link)).toBe("windowtab1");
  symlinkSync(first, link);
  expect(await tabOf(first)).toBe("windowtab1");
  rmSync(link);
  symlinkSync(second, link);
  open = { windowtab1: link, windowtab2: link };
  expect([await tabOf(first), await tabOf(second)]).toEqual(["windowtab1", "windowtab2"]);
});
