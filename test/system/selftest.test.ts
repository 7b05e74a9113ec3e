/** `selftest` against the simulator: the contract holds there, and each wrong behaviour is reported. */
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { launch, startBridge } from "../support/bridge.ts";
import { scratchFolder } from "../support/simulator.ts";
import { makeMac, writeScript } from "../support/xcodeApp.ts";

/** The user has a project open, whose path is private. */
async function serve(options, { hasServer = false, isOpen = true } = {}) {
  const mac = makeMac();
  const own = mac.simulator.addProject("Private Folder");
  const xcode = mac.installXcode("Xcode", { buildMs: 10, calls: "concurrent", ...options });
  if (isOpen) await xcode.launchWith([own.path]);
  if (hasServer) {
    mac.setHeadless(true);
    mac.simulator.approveAgent();
  }
  writeScript(join(mac.bin, "osascript"), "exit 1");
  const service = await startBridge([], { env: mac.env, healthy: isOpen });
  const [temporary, home] = [scratchFolder(), scratchFolder()];
  const begin = (...args: string[]) =>
    launch([...args, "--port", String(service.port)], {
      env: { ...mac.env, TMPDIR: temporary, HOME: home },
      home: service.home,
      cwd: own.folder,
    });
  return { ...mac, own, temporary, home, begin, run: (...args: string[]) => begin(...args).exited };
}

const claimsThat = (outcome: string, { stdout }) =>
  JSON.parse(stdout)
    .findings.filter((finding) => finding.outcome === outcome)
    .map(({ claim }) => claim);

test.each([
  ["26.6", "window", 3],
  ["27.3", "window", 1],
  ["27.3", "server", 0],
])("every assumption holds on %s, with the %s's tools", async (profile, list, unreached) => {
  const { simulator, own, temporary, run } = await serve(
    { profile, buildMs: 600 },
    { hasServer: list === "server" },
  );
  const outcome = await run("selftest", "--json");
  expect(claimsThat("differs", outcome), outcome.stdout).toEqual([]);
  expect(claimsThat("not reached", outcome), outcome.stdout).toHaveLength(unreached);
  expect(outcome.code).toBe(0);

  expect(simulator.calls().filter(({ workspace }) => workspace === own.path)).toEqual([]);
  expect(simulator.received("notifications/cancelled")).toHaveLength(1);
  expect(simulator.calls("XcodeOpenWorkspace")).toHaveLength(list === "server" ? 2 : 0);
  expect(simulator.workspaces().filter(({ isHeadless }) => isHeadless)).toEqual([]);
  expect(readdirSync(temporary)).toEqual([]);
});

test.each([
  ["write-is-lost", /A write reaches/, '"success":true'],
  ["build-says-done", /Two worktrees build/, '"buildResult":"Done."'],
  ["failed-build-is-error", /A failed build/, "BuildProject sent: The build failed."],
  ["counts-are-renamed", /A test run counts/, '"totals"'],
  ["switch-is-ignored", /a switch names/, "iPhone 17 Pro"],
])("the wrong behaviour %s is reported, with what Xcode sent", async (quirk, claim, sent) => {
  const { code, stdout } = await (
    await serve({ profile: "27.0", quirk })
  ).run("selftest", "--json");
  const first = JSON.parse(stdout).findings.find(({ outcome }) => outcome === "differs");
  expect(first).toMatchObject({
    claim: expect.stringMatching(claim),
    detail: expect.stringContaining(sent),
  });
  expect(code).toBe(1);
});

test("its lines go into doctor's report, with no private path", async () => {
  const { home, temporary, run } = await serve({ profile: "26.6", quirk: "log-lists-projects" });
  const [own, later] = [join(home, "own.json"), join(home, "later.json")];
  const { stdout } = await run("selftest", "--report", own);
  expect(stdout).toMatch(/^holds +A package opens/m);
  expect(stdout).toMatch(
    /^differs +Each workspace has a log.*\n +GetBuildLog sent: Which log.*PATH/m,
  );
  expect(stdout).toMatch(/^not reached +Schemes.*\n +XcodeListSchemes is not offered/m);

  // AppleScript fails, so the sample's windows stay, and doctor comes to list them.
  const doctor = async () => (await run("doctor", "--report", later)).stdout;
  await expect.poll(doctor).toMatch(/opened selftest-\w+-main, whose folder has gone/);
  for (const text of [own, later].map((file) => readFileSync(file, "utf8"))) {
    expect(JSON.parse(text).selftest.findings).toContainEqual(
      expect.objectContaining({ outcome: "differs", detail: expect.stringContaining("Which log") }),
    );
    expect(text).not.toMatch(new RegExp(`Private|Folder/|${temporary}`));
  }
});

test("with Xcode closed nothing is reached, and it says why", async () => {
  const outcome = await (await serve({}, { isOpen: false })).run("selftest", "--json");
  const { findings } = JSON.parse(outcome.stdout);
  expect(claimsThat("not reached", outcome)).toHaveLength(findings.length);
  expect([outcome.code, findings[0].detail]).toEqual([1, expect.stringMatching(/not running/)]);
});

test("it waits for the user to approve its folder, and cleans up after Ctrl-C", async () => {
  const options = { profile: "27.0", serverAsks: "menu", buildMs: 20_000 };
  const { simulator, temporary, home, begin } = await serve(options, { hasServer: true });
  const selftest = begin("selftest");
  await expect.poll(() => selftest.output.stderr).toMatch(/menu bar/);
  simulator.allowFolder(temporary);
  await expect.poll(() => simulator.running("BuildProject")).toHaveLength(2);

  const built = basename(simulator.running("BuildProject")[0].workspace);
  const derivedData = join(home, "Library/Developer/Xcode/DerivedData");
  for (const name of [built, "Shop"]) {
    mkdirSync(join(derivedData, `${name}-abc`), { recursive: true });
  }
  expect((await selftest.stop("SIGINT")).code).toBe(130);
  expect([readdirSync(temporary), readdirSync(derivedData)]).toEqual([[], ["Shop-abc"]]);
  expect(simulator.received("notifications/cancelled")).toHaveLength(2);
});
