/** The page as a user with a stuck or failing agent uses it: at 400 px, and by keyboard. */
import { spawn } from "node:child_process";
import { expect, it, onTestFinished } from "vitest";
import { startAgent } from "../support/agentProcess.ts";
import { startBridge } from "../support/bridge.ts";
import { connect } from "../support/clients.ts";
import { request } from "../support/messages.ts";
import { post } from "../support/raw.ts";
import { makeSimulator } from "../support/simulator.ts";
import { expectText, expectTexts } from "./chromium.ts";
import {
  build,
  confirm,
  expectToFit,
  matching,
  narrow,
  queueBuilds,
  tabTo,
  useScenes,
} from "./scenes.ts";

const { open, watchXcode } = useScenes();
const read = (filePath: string) => ({
  name: "XcodeRead",
  arguments: { ...build.arguments, filePath },
});

async function watchWorktrees(options = {}) {
  const simulator = makeSimulator({
    profile: "27.0",
    calls: "concurrent",
    cancellation: "ignored",
    ...options,
  });
  const [login, cart] = ["login", "cart"].map((name) =>
    simulator.addProject(name, { git: "worktree" }),
  );
  simulator.launchXcode({ windows: [login.path, cart.path] });
  const bridge = await startBridge(["--", ...simulator.command]);
  const scene = await open(bridge.url, narrow);
  const rowsIn = ({ path }) => scene.page.getByRole("group", { name: path }).locator("> ul > li");
  return { simulator, login, cart, bridge, rowsIn, ...scene };
}

it("gives the reason for each failure, as text, once for its repeats, and folds the earlier ones", async () => {
  const { bridge, page, region } = await watchXcode({}, narrow, ["--deny-tool", "XcodeRM"]);
  const client = await connect(bridge, "http", { name: "Zed" });
  for (const name of ["<b>Missing</b>", "A", "B", "C", "D"]) {
    await client.callTool(read(`${name}.swift`));
  }
  for (let time = 0; time < 5; time++) await client.callTool({ name: "XcodeRM" }).catch(() => {});
  await client.callTool({ name: "XcodeListWindows" });

  const rows = region("Failures").locator(".row:visible");
  await expectTexts(rows).toEqual(
    matching(/^XcodeRM Zed.* Not sent \w/, /D\.swift/, /C\.swift/, /B\.swift/, /A\.swift/),
  );
  await tabTo(page, "1 earlier");
  await page.keyboard.press("Enter");
  await expectText(rows.last()).toMatch(/Tool error File not found.*<b>Missing<\/b>\.swift/);
  await expectToFit(page);
});

it("shows a failed build's first error and the first failing test, which stay out of the log", async () => {
  const { bridge, page, region, login, cart } = await watchWorktrees();
  login.breakCode({ message: "Cannot find 'privateName' in scope" });
  cart.write("ShopTests/More.swift", 'func test_more() { XCTFail("privateValue is not 3") }\n');
  const [a, b] = await Promise.all(
    [login, cart].map((each) => startAgent(bridge, each, "session")),
  );
  await a.call("BuildProject");
  await a.call("RunAllTests");
  await b.call("RunAllTests");

  const error = /The build failed\. \S+\.swift:\d+: Cannot find 'privateName' in scope/;
  await expectTexts(region("Failures").getByRole("listitem")).toEqual(
    matching(/Tests failed\. \S+: .*privateValue is not 3/, error, error),
  );
  await expectText(region("Agents")).toMatch(/\(cart\).*RunAllTests: Failed/);
  expect(bridge.log()).toContain("the build failed");
  expect(bridge.log()).not.toMatch(/private(Name|Value)/);
  await expectToFit(page);
});

it("tells who works where, on which scheme, and for whom each waits", async () => {
  const { simulator, bridge, page, region, login, cart, rowsIn } = await watchWorktrees();
  const [a, b, c] = await Promise.all(
    [login, cart, login].map((project) => startAgent(bridge, project, "session")),
  );
  await a.call("XcodeSwitchScheme", { schemeName: "Mac" });
  await c.call("XcodeSwitchScheme", { schemeName: "Watch" });
  simulator.holdBuilds();
  for (const agent of [a, b]) void agent.call("BuildProject");
  await expect.poll(() => simulator.running("BuildProject")).toHaveLength(2);
  void c.call("BuildProject");

  await expectTexts(region("Agents").getByRole("listitem")).toEqual(
    matching(
      /^claude-code \(cart\) \S+cart Shop on iPhone.* Running BuildProject/,
      /^claude-code \(login\) \S+login Mac on .* Running BuildProject/,
      /#2 \S+login Watch on Apple Watch.* BuildProject waits for claude-code \(login\)'s BuildProject/,
    ),
  );
  await expectTexts(rowsIn(cart)).toEqual(
    matching(/claude-code \(cart\) Shop on iPhone.* Running/),
  );
  await expectTexts(rowsIn(login)).toEqual(
    matching(
      /\(login\) Mac on .* Running/,
      /#2 .* Waiting, 1st Behind claude-code \(login\)'s BuildProject\./,
    ),
  );
  await expectToFit(page);
});

it("puts agents first, folds 30 one-shot callers, and keeps the queue in order", async () => {
  const scene = await watchXcode({}, narrow);
  const { bridge, page, region } = scene;
  await queueBuilds(scene);
  for (let agent = 0; agent < 11; agent++) await connect(bridge, "http", { name: "Zed" });
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: build });
  const waitingCount = async () => (await bridge.status()).waitingCount;
  await expect.poll(waitingCount).toBe(1);
  for (let caller = 0; caller < 30; caller++) {
    const curl = spawn("curl", ["-s", "--noproxy", "*", `${bridge.url}/mcp`, "-d", body], {
      stdio: "ignore",
    });
    onTestFinished(() => void curl.kill());
  }
  await expect.poll(waitingCount).toBe(31);
  // A caller with no session is listed once it has had an answer.
  await post(`${bridge.url}/mcp`, request("ping"));
  void (await connect(bridge, "http", { name: "Zed" })).callTool(build).catch(() => {});

  const shown = (name: string) => region(name).locator(".row:visible, summary");
  await expectTexts(shown("Agents")).toEqual(
    matching(/^Codex/, /^Cursor/, ...Array(12).fill(/^Zed/), /^One-shot callers$/),
  );
  await expectTexts(shown("Now")).toEqual(
    matching(
      /Cursor.* Running/,
      /Codex.* Waiting, 1st/,
      /^Waiting, 2nd to 31st: 30 calls/,
      /Zed.* Waiting, 32nd/,
    ),
  );

  for (const summary of ["One-shot callers", "Waiting, 2nd"]) {
    await tabTo(page, summary);
    await page.keyboard.press("Enter");
  }
  const numbersIn = async (name: string, pattern: RegExp) =>
    Array.from((await region(name).innerText()).matchAll(pattern), ([, number]) => Number(number));
  const from2 = (length: number) => Array.from({ length }, (_, at) => at + 2);
  expect(await numbersIn("Agents", /^Zed.* #(\d+)$/gm)).toEqual(from2(10));
  expect(await numbersIn("Now", /Waiting, (\d+)\w\w Behind/g)).toEqual([1, ...from2(31)]);
  await expectToFit(page);
});

it("shows a cancelled build until Xcode has finished it, and keeps the focus", async () => {
  const { simulator, bridge, page, login, rowsIn } = await watchWorktrees();
  const [a, b] = await Promise.all(
    [login, login].map((each) => startAgent(bridge, each, "session")),
  );
  simulator.holdBuilds();
  void a.call("BuildProject");
  await expectTexts(rowsIn(login)).toEqual(matching(/Running/));

  await tabTo(page, "Cancel…");
  await page.keyboard.press("Enter");
  await expectText(page.getByRole("dialog")).toContain(
    "Cancel claude-code (login)'s BuildProject?",
  );
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  const cancelled = /Cancelled Xcode may still be working on it/;
  await expectTexts(rowsIn(login)).toEqual(matching(cancelled));
  expect(await page.locator(":focus").getAttribute("aria-label")).toBe("Now");

  const next = b.call("BuildProject");
  await expectTexts(rowsIn(login)).toEqual(matching(cancelled, /Behind .*, which was cancelled/));
  simulator.releaseBuilds();
  await next;
  await expectTexts(rowsIn(login)).toEqual([]);
});

it("times a call's wait apart from its running", async () => {
  const scene = await watchXcode({ cancellation: "honoured" }, narrow);
  const rows = scene.region("Now").getByRole("listitem").filter({ hasText: "Codex" });
  await queueBuilds(scene);
  await expectText(rows).toMatch(/Waiting, 1st .* ([2-9]|\d\d) s/);
  await confirm(scene.page, /^Cancel Cursor/, "Cancel the call");
  await expectTexts(rows).toEqual(matching(/Codex.* Running.* \d+ s waited ([2-9]|\d\d) s/));

  const { sentAt } = (await scene.bridge.status()).active[0];
  const [, running] = /(\d+) s\s+waited/.exec(await rows.innerText());
  expect(Number(running) * 1_000).toBeLessThanOrEqual(Date.now() - sentAt);
});

it("counts the time for which Xcode holds a read up behind a build as waiting", async () => {
  const { simulator, bridge, region, login } = await watchWorktrees({ calls: "serial" });
  const [a, b] = await Promise.all(
    [login, login].map((each) => startAgent(bridge, each, "session")),
  );
  const readView = () => b.call("XcodeRead", { filePath: "Shop/ContentView.swift" });
  await readView();
  simulator.holdBuilds();
  void a.call("BuildProject");
  await expect.poll(() => simulator.running("BuildProject")).toHaveLength(1);
  const reading = readView();

  const readIn = (name: string) =>
    region(name).getByRole("listitem").filter({ hasText: "XcodeRead" }).first();
  await expectText(readIn("Now")).toMatch(/Waiting.* ([2-9]|\d\d) s/);
  simulator.releaseBuilds();
  await reading;
  await expectText(readIn("Recent calls")).toMatch(/ran <?\d+ ms waited ([2-9]|\d\d) s/);
});

it("says which calls a reconnect ends, and those are the ones that end", async () => {
  const scene = await watchXcode({}, narrow);
  const { page, region } = scene;
  const { running, waiting } = await queueBuilds(scene);
  await expectText(region("Now")).toContain("1 running, 1 waiting");

  await tabTo(page, "Reconnect…");
  await page.keyboard.press("Enter");
  await expectText(page.getByRole("dialog")).toMatch(
    /2 calls will end with an error\. Cursor.*'s BuildProject running Codex.*'s BuildProject waiting/,
  );
  await expectToFit(page);
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  for (const call of [running, waiting]) expect(await call).toBeInstanceOf(Error);
});

it("says in a Cancel dialog that its call has ended, and keeps the focus", async () => {
  const scene = await watchXcode({}, narrow);
  const { page, region } = scene;
  await queueBuilds(scene);
  await expectText(region("Now")).toContain("1 running, 1 waiting");
  await tabTo(page, "Cancel…");
  for (const key of ["Enter", "Tab"]) await page.keyboard.press(key);
  await expectText(page.locator(":focus")).toBe("Cancel the call");

  scene.simulator.releaseBuilds();
  await expectText(page.getByRole("dialog")).toMatch(
    /Cancel Cursor.* The call has ended: Done\. Close$/,
  );
  await expectText(page.locator(":focus")).toBe("Close");
  await page.keyboard.press("Enter");
  await expect.poll(() => page.locator(":focus").getAttribute("aria-label")).toBe("Now");
});

it("cannot cancel another call from a dialog that a restart has outdated", async () => {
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
  await expectText(page.getByRole("dialog")).toMatch(/The call has ended\. Close$/);
});
