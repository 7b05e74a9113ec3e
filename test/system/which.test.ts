/** `which`, and the switches of two scripts, with real processes. */
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { bundle, startBridge } from "../support/bridge.ts";
import { project, repository, swiftPackage, writeAll } from "../support/layout.ts";
import { makeSimulator, scratchFolder } from "../support/simulator.ts";

async function startXcode() {
  const simulator = makeSimulator({ profile: "27-beta", buildMs: 10 });
  const bridge = await startBridge(["--", ...simulator.command]);
  const env = {
    ...process.env,
    XCODE_MCP_BRIDGE_HOME: bridge.home,
    XCODE_MCP_BRIDGE_PORT: `${bridge.port}`,
  };
  const script = (cwd: string, text: string) =>
    promisify(execFile)("sh", ["-c", text, process.execPath, bundle], { cwd, env }).catch(
      (error) => error,
    );
  return { simulator, script };
}

it("prints what a call would reach and why, or why it would be refused, and opens nothing", async () => {
  const { simulator, script } = await startXcode();
  const root = writeAll(scratchFolder(), {
    ...repository,
    ...project("a/A.xcodeproj"),
    ...project("b/B.xcodeproj", { packages: ["../Kit"] }),
    ...swiftPackage("Kit"),
  });
  const which = (folder: string) => script(join(root, folder), '"$0" "$1" which');

  expect(await which(".")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/several projects[^]*\n\* .*B.xcodeproj/),
  });
  expect((await which("a")).stdout).toMatch(
    /a\/A.xcodeproj\nBecause it is the nearest.*would open it/,
  );
  simulator.openWindow(join(root, "b/B.xcodeproj"));
  expect((await which(".")).stdout).toBe(
    `${root}/b/B.xcodeproj\nBecause it is the only app here that is open.\n`,
  );
  expect((await which("Kit")).stdout).toMatch(/B.xcodeproj\nBecause it is open, and holds/);
  expect(simulator.events("open")).toEqual([]);
});

it("builds each of two scripts with its own scheme, though both have switched by then", async () => {
  const { simulator, script } = await startXcode();
  const { folder } = simulator.sample("weather");
  const marks = scratchFolder();
  const switchAndBuild = (own: string, other: string) =>
    script(
      folder,
      `"$0" "$1" call XcodeSwitchScheme schemeName=${own} >/dev/null && touch ${marks}/${own} || exit
       for _ in $(seq 300); do [ -e ${marks}/${other} ] || sleep 0.1; done
       "$0" "$1" call BuildProject --json | cat`,
    );
  const outputs = await Promise.all([
    switchAndBuild("Watch", "Widget"),
    switchAndBuild("Widget", "Watch"),
  ]);
  const schemes = outputs.map(
    ({ stdout }) => JSON.parse(stdout).structuredContent.activeSchemeName,
  );
  expect(schemes).toEqual(["Watch", "Widget"]);
});
