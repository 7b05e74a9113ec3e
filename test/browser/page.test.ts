import { exec } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import { startBridge } from "../support/bridge.ts";
import { connect } from "../support/clients.ts";
import { makeSimulator, scratchFolder } from "../support/simulator.ts";
import { expectText, expectTexts } from "./chromium.ts";
import {
  build,
  confirm,
  containing,
  expectToFit,
  matching,
  queueBuilds,
  useScenes,
} from "./scenes.ts";

const { open, watchXcode } = useScenes();

it("says that a call waits for approval, and what to do, until the user allows it", async () => {
  const { simulator, bridge, region } = await watchXcode({ dialog: "manual" });
  const result = (await connect(bridge, "http", { name: "Cursor" })).callTool(build);

  await expectText(region("Server")).toMatch(/Xcode Needs approval.*Click Allow/);
  await expectText(region("Now")).toContain("Waiting For your approval");

  simulator.allow();
  await result;
  await expectText(region("Server")).toContain("Xcode Ready");
  await expectText(region("Server")).toContain(`PID ${simulator.children()[0].pid}`);
  await expectText(region("Now")).toContain("No call is running or waiting.");
});

it("shows how to connect until a client has, with a command that needs no PATH", async () => {
  const permissions = ["clipboard-read", "clipboard-write"];
  const { bridge, page, region } = await watchXcode({}, { permissions });

  await expectText(region("Agents")).toContain("main.js connect");
  await page.getByRole("button", { name: "Copy the command" }).click();
  await page.getByText("Copied").waitFor();
  const copied = await page.evaluate(() => navigator.clipboard.readText());
  const env = { PATH: "/usr/bin:/bin", HOME: scratchFolder() };
  const { stdout } = await promisify(exec)(`${copied} cursor --transport=http --print`, { env });
  expect(JSON.parse(stdout)).toEqual({ mcpServers: { xcode: { url: `${bridge.url}/mcp` } } });

  await connect(bridge, "stdio", { name: "Claude Desktop" });
  await expectText(region("Agents")).toMatch(/^Agents 1 Claude Desktop.* stdio$/);
});

it("shows whom a build is behind, and then both builds in its history", async () => {
  const scene = await watchXcode({ progress: "periodic" });
  const { simulator, region } = scene;
  await queueBuilds(scene);

  await expectTexts(region("Now").getByRole("listitem")).toEqual(
    matching(
      /BuildProject Cursor.* Running Step/,
      /BuildProject Codex.* Waiting, 1st Behind Cursor.*'s BuildProject\./,
    ),
  );
  simulator.releaseBuilds();
  await expectTexts(region("Recent calls").getByRole("listitem")).toEqual(
    matching(/BuildProject Codex.* Done/, /BuildProject Cursor.* Done/),
  );
});

it("cancels a waiting call, which Xcode then never sees", async () => {
  const scene = await watchXcode();
  const { running, waiting } = await queueBuilds(scene);

  await confirm(scene.page, /^Cancel Codex/, "Cancel the call");
  expect((await waiting).message).toContain("The user cancelled the call. It was never sent");
  await expectText(scene.region("Recent calls")).toMatch(/BuildProject Codex.* Cancelled/);

  scene.simulator.releaseBuilds();
  expect(await running).toHaveProperty("content");
  expect(scene.simulator.calls("BuildProject")).toHaveLength(1);
});

it("warns before it reconnects, and takes either answer from the keyboard", async () => {
  const { simulator, page, region } = await watchXcode();
  await expectText(region("Server")).toContain("Ready");

  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expectText(page.getByRole("dialog")).toContain("Xcode will ask for your approval again.");
  await page.keyboard.press("Enter");
  await expect.poll(() => page.locator("dialog").count()).toBe(0);

  await page.keyboard.press("Enter");
  await page.getByRole("dialog").waitFor();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await expectText(page.getByRole("status")).toBe("Reconnecting Xcode.");
  await expectText(region("Server")).toMatch(
    /Ready.*1 restart, the last .*: The user asked for a reconnect/,
  );
  expect(simulator.dialogs()).toHaveLength(2);
});

it("shows markup in a client's name as text, and loads nothing for it or from outside", async () => {
  const name = "<img src=x onerror=alert(1)>";
  const scene = await watchXcode();
  const { page, region, requested, bridge } = scene;
  await queueBuilds(scene, name);

  await expectText(region("Now")).toContain(`Behind ${name}`);
  scene.simulator.releaseBuilds();
  for (const section of ["Recent calls", "Agents"]) {
    await expectText(region(section)).toContain(name);
  }
  expect(await page.locator("main img").count()).toBe(0);
  const paths = requested.map((url) => url.replace(bridge.url, ""));
  expect(paths.filter((path) => !path.startsWith("/assets/"))).toEqual([
    "/",
    "/status/events",
    "/commands",
  ]);
});

it("fits a narrow window, whatever the length of a name", async () => {
  const scene = await watchXcode({}, { viewport: { width: 340, height: 700 } });
  await queueBuilds(scene, "W".repeat(100));
  await expectText(scene.region("Now")).toContain("Behind");
  await expectToFit(scene.page);
});

it("follows the system's light or dark appearance", async () => {
  const { page } = await watchXcode();
  const redIn = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    const colour = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    return Number(/\d+/.exec(colour));
  };
  expect(await redIn("light")).toBeGreaterThan(200);
  expect(await redIn("dark")).toBeLessThan(50);
});

it("says when the service is gone, and recovers by itself", async () => {
  const { bridge, page, region } = await watchXcode();
  await expectText(region("Server")).toContain("Ready");

  await bridge.stop("SIGKILL");
  await expectText(page.getByRole("alert")).toContain("The service is not answering");
  expect(await region("Server").count()).toBe(0);

  const next = await bridge.restart();
  await expectText(page.getByRole("contentinfo")).toContain(`PID ${next.child.pid}`);
  expect(await page.getByRole("alert").count()).toBe(0);
});

it("says so too when the service hangs with its stream open", async () => {
  const { bridge, page, region } = await watchXcode();
  await page.clock.install();
  await page.reload();
  await expectText(region("Server")).toContain("Ready");

  bridge.child.kill("SIGSTOP");
  onTestFinished(() => void bridge.child.kill("SIGCONT"));
  await expect
    .poll(async () => {
      await page.clock.fastForward(15_000);
      return page.getByRole("alert").allInnerTexts();
    })
    .toEqual(containing("The service is not answering"));

  bridge.child.kill("SIGCONT");
  await expectText(region("Server")).toContain("Ready");
});

it("lets its stream go while the tab is hidden, and catches up when it is shown", async () => {
  const { bridge, page, region } = await watchXcode();
  const setHidden = (value: boolean) =>
    page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);
  await expectText(region("Server")).toContain("Ready");

  const [ended] = await Promise.all([page.waitForEvent("requestfailed"), setHidden(true)]);
  expect(ended.url()).toBe(`${bridge.url}/status/events`);
  await connect(bridge, "http", { name: "Zed" });
  await setHidden(false);
  await expectText(region("Agents")).toContain("Zed");
});

it("has a tab for each server, which shows its state from any other", async () => {
  const [command, ...args] = makeSimulator().command;
  const config = join(scratchFolder(), "config.json");
  const mcpServers = { xcode: { command, args }, notes: { command: "/no/such/program" } };
  writeFileSync(config, JSON.stringify({ mcpServers }));
  const bridge = await startBridge(["--config", config]);
  const { page, region } = await open(bridge.url);

  await expectText(region("Server")).toContain("Xcode Ready");
  await page.getByRole("link", { name: "notes Cannot start" }).click();
  await expectText(region("Server")).toMatch(/notes Cannot start.*\/no\/such\/program/);
  await expectText(region("Clients")).toContain(`${bridge.url}/notes/mcp`);
});

it("asks for a required token, and keeps it out of URLs, cookies, the page and the log", async () => {
  const bridge = await startBridge(["--require-token", "--", ...makeSimulator().command]);
  const token = readFileSync(join(bridge.home, "token"), "utf8").trim();
  const { page, context, region, requested } = await open(bridge.url);
  const enter = async (text: string) => {
    await page.getByLabel("Token").fill(text);
    await page.keyboard.press("Enter");
  };

  await enter("wrong");
  await expectText(page.getByRole("alert")).toContain("That is not the service's token.");
  await enter(` ${token} `);
  await expectText(region("Server")).toContain("Ready");

  await page.reload();
  await confirm(page, "Reconnect…", "Reconnect");
  await expectText(region("Server")).toContain("1 restart");

  const { cookies, origins } = await context.storageState();
  expect([...cookies, ...origins]).toEqual([]);
  expect([...requested, page.url(), await page.content(), bridge.log()].join()).not.toContain(
    token,
  );
});
