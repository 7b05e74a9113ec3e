/** The page as a user with a stuck or failing agent uses it. */
import { expect, it } from "vitest";
import { startAgent } from "../support/agentProcess.ts";
import { startBridge } from "../support/bridge.ts";
import { connect } from "../support/clients.ts";
import { makeSimulator } from "../support/simulator.ts";
import { expectText, expectTexts } from "./chromium.ts";
import { build, confirm, matching, queueBuilds, useScenes } from "./scenes.ts";

const { open, watchXcode } = useScenes();
const read = (filePath: string) => ({
  name: "XcodeRead",
  arguments: { ...build.arguments, filePath },
});

it("opens a failed call to its reason by keyboard, and holds it still meanwhile", async () => {
  const narrow = { viewport: { width: 400, height: 800 } };
  const { bridge, page, region } = await watchXcode({}, narrow, ["--deny-tool", "XcodeRM"]);
  const client = await connect(bridge, "http", { name: "Zed" });
  await client.callTool(read("<b>Missing</b>.swift"));
  await client.callTool({ name: "XcodeRM" }).catch(() => {});
  const recent = region("Recent calls");
  const rows = recent.locator("tr.opens");
  await expectTexts(rows).toEqual(
    matching(/^XcodeRM Zed.* Not sent$/, /^XcodeRead Zed.* Tool error$/),
  );

  await page.getByRole("radio", { checked: true }).focus();
  for (const key of ["Tab", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  await expectText(recent.locator(".details")).toMatch(
    /^File not found.*<b>Missing<\/b>\.swift .*Workspace \S+Weather\.xcodeproj Waited .*s Ran .*s Ended/,
  );

  await client.callTool({ name: "XcodeListWindows" });
  await expectText(recent).toContain("The last 3");
  expect(await rows.count()).toBe(2);
  await page.keyboard.press("Enter");
  await expect.poll(() => rows.count()).toBe(3);

  await page.keyboard.press("Tab");
  await expectText(page.locator(":focus")).toBe("Connect a client…");
});

it("groups agents of one name by workspace, and tells which of them a call waits for", async () => {
  const simulator = makeSimulator({
    profile: "27.0",
    calls: "concurrent",
    cancellation: "ignored",
  });
  const [login, cart] = ["login", "cart"].map((name) =>
    simulator.addProject(name, { git: "worktree" }),
  );
  simulator.launchXcode({ windows: [login.path, cart.path] });
  const bridge = await startBridge(["--", ...simulator.command]);
  const { page, region } = await open(bridge.url);
  const [a, b, c] = await Promise.all(
    [login, cart, login].map((project) => startAgent(bridge, project, "session")),
  );
  await a.call("XcodeSwitchScheme", { schemeName: "Mac" });
  await c.call("XcodeSwitchScheme", { schemeName: "Watch" });
  simulator.holdBuilds();
  for (const agent of [a, b]) void agent.call("BuildProject");
  await expect.poll(() => simulator.running("BuildProject")).toHaveLength(2);
  void c.call("BuildProject");

  const rowsIn = ({ path }) => page.getByRole("group", { name: path }).getByRole("listitem");
  await expectTexts(rowsIn(cart)).toEqual(
    matching(/Shop on iPhone.* claude-code \(cart\) \S+cart Running/),
  );
  await expectTexts(rowsIn(login)).toEqual(
    matching(
      /Mac on .* claude-code \(login\) \S+login Running/,
      /Watch on Apple Watch.* claude-code \(login\) #2 .* Behind claude-code \(login\)'s BuildProject\./,
    ),
  );
  await expectText(region("Clients")).toMatch(/\(login\) #2 \S+login Watch on Apple Watch/);

  await rowsIn(login).getByRole("link").press("Enter");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expectText(page.getByRole("dialog")).toContain(
    "Cancel claude-code (login)'s BuildProject?",
  );
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expectTexts(rowsIn(login)).toEqual(
    matching(/#2 .* Behind claude-code \(login\)'s BuildProject, which was cancelled/),
  );
});

it("times a call's wait apart from its running", async () => {
  const scene = await watchXcode({ cancellation: "honoured" });
  const rows = scene.region("Now").getByRole("listitem");
  await queueBuilds(scene);
  await expectText(rows.last()).toMatch(/Waiting .* ([2-9]|\d\d) s/);
  await confirm(scene.page, /^Cancel Cursor/, "Cancel the call");
  await expectTexts(rows).toEqual(matching(/Codex.* Running.* \d+ s waited ([2-9]|\d\d) s/));

  const { sentAt } = (await scene.bridge.status()).active[0];
  const [, running] = /(\d+) s\s+waited/.exec(await rows.innerText());
  expect(Number(running) * 1_000).toBeLessThanOrEqual(Date.now() - sentAt);
});

it("closes a Cancel dialog that a restart has outdated", async () => {
  const { simulator, bridge, page, region } = await watchXcode();
  const startBuild = async (service, name: string) =>
    void (await connect(service, "http", { name })).callTool(build).catch(() => {});
  simulator.holdBuilds();
  await startBuild(bridge, "Cursor");
  await page.getByRole("button", { name: /^Cancel Cursor/ }).click();

  // The page must miss the moment at which the new service has no call.
  await page.route("**/status/events", (route) => route.abort());
  await startBuild(await bridge.restart("SIGKILL"), "Codex");
  await page.unrouteAll();
  await expectText(region("Now")).toContain("Codex");
  expect(await page.locator("dialog").count()).toBe(0);
});
