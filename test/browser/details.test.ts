/** Addresses, commands, and what must stay legible. */
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { launch, startBridge } from "../support/bridge.ts";
import { makeSimulator, scratchFolder } from "../support/simulator.ts";
import { exec } from "../support/xcodeApp.ts";
import { expectText } from "./chromium.ts";
import { confirm, expectToFit, narrow, queueBuilds, tabTo, useScenes } from "./scenes.ts";

const { open, watchXcode } = useScenes();

async function serveTwo() {
  const [command, ...args] = makeSimulator().command;
  const config = join(scratchFolder(), "config.json");
  const mcpServers = { xcode: { command, args }, "My Server": { command: "/no/such/program" } };
  writeFileSync(config, JSON.stringify({ mcpServers }));
  return startBridge(["--config", config]);
}

it("finds a server as the config file names it, names it in commands, and tells of one that is missing", async () => {
  const bridge = await serveTwo();
  const { page, region } = await open(`${bridge.url}/#my%20server`, narrow);
  await expectText(region("Server")).toContain("My-Server Cannot start");
  await expectText(region("Clients")).toContain(`connect --server My-Server --port ${bridge.port}`);
  expect(await page.getByRole("alert").count()).toBe(0);
  await expectToFit(page);

  await page.goto(`${bridge.url}/#no%20pe%`);
  await expectText(page.getByRole("alert")).toBe(
    "No server is named “no pe%”. This is the default one, Xcode.",
  );
  await expectText(region("Agents")).toContain(`connect --port ${bridge.port}`);
});

it("gives a command that starts the stopped service as it was, from any shell", async () => {
  const cwd = join(scratchFolder(), "it's a $folder");
  mkdirSync(cwd);
  writeFileSync(join(cwd, "server.sh"), exec(makeSimulator().command));
  const flags = ["--require-token", "--deny-tool", "Xcode*", "--", "sh", "server.sh"];
  const bridge = await startBridge(flags, { cwd });
  const token = readFileSync(join(bridge.home, "token"), "utf8").trim();
  const permissions = ["clipboard-read", "clipboard-write"];
  const { page, region } = await open(bridge.url, { ...narrow, permissions });
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await expectText(region("Agents")).toContain("main.js connect");
  const tools = /\d+ tools/.exec(await region("Server").innerText())[0];

  await bridge.stop();
  await page.getByRole("alert").waitFor();
  await expectToFit(page);
  await tabTo(page, "Copy");
  await page.keyboard.press("Enter");
  await page.getByText("Copied").waitFor();
  const command = await page.evaluate(() => navigator.clipboard.readText());
  expect(command).not.toContain(token);
  onTestFinished(
    async () => void (await launch(["stop"], { home: bridge.home, onEnd() {} }).exited),
  );
  execFileSync("sh", ["-c", command], { cwd: "/", env: { PATH: "/usr/bin:/bin" } });

  await expectText(region("Server")).toMatch(new RegExp(`Xcode Ready.* ${tools}`));
  expect((await fetch(`${bridge.url}/status`)).status).toBe(401);
});

it("shows a toast above everything else, wherever the page is scrolled to", async () => {
  const scene = await watchXcode({}, { viewport: { width: 400, height: 300 } });
  const { page } = scene;
  await queueBuilds(scene);
  await confirm(page, /^Cancel Codex/, "Cancel the call");
  await expectText(page.getByRole("status")).toBe("Cancelled the call.");

  const coveredAt = await page.getByRole("status").evaluate((toast) => {
    toast.style.pointerEvents = "auto";
    const tops = Array.from({ length: document.body.scrollHeight / 5 }, (_, at) => at * 5);
    return tops.filter((top) => {
      scrollTo({ top });
      const { x, y, width, height } = toast.getBoundingClientRect();
      return document.elementFromPoint(x + width / 2, y + height / 2) !== toast;
    });
  });
  expect(coveredAt).toEqual([]);
});

it("gives a command that finds the token wherever the service keeps it", async () => {
  const bridge = await startBridge(["--require-token", "--", ...makeSimulator().command]);
  const { page } = await open(bridge.url);
  const command = (await page.locator("pre").innerText()).replace("pbcopy", "cat");
  const env = { ...process.env, XCODE_MCP_BRIDGE_HOME: bridge.home };
  expect(execFileSync("sh", ["-c", command], { env })).toEqual(
    readFileSync(join(bridge.home, "token")),
  );
});
