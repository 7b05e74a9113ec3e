/** `connect` installs a wiki's key, and `doctor` notices an entry that has none. */
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { expect, it, onTestFinished } from "vitest";
import { bundle, launch, startBridge } from "../support/bridge.ts";
import { scratchFolder } from "../support/simulator.ts";
import { makeMac } from "../support/xcodeApp.ts";
import { startWiki } from "../wikijs/Harness.ts";

const files = {
  cursor: ".cursor/mcp.json",
  codex: ".codex/config.toml",
  "claude-desktop": "Library/Application Support/Claude/claude_desktop_config.json",
};

async function setUp(...flags: string[]) {
  const wiki = await startWiki();
  const bridge = await startBridge(["--wikijs", wiki.url, ...flags]);
  const HOME = scratchFolder();
  const env = {
    ...makeMac().env,
    HOME,
    XCODE_MCP_BRIDGE_HOME: bridge.home,
    CODEX_HOME: undefined,
    WIKIJS_TOKEN: undefined,
  };
  const port = `--port=${bridge.port}`;
  const run = (args: string[], WIKIJS_TOKEN?: string) =>
    launch([...args, port], { env: { ...env, WIKIJS_TOKEN } }).exited;
  const path = (id: string) => join(HOME, files[id]);
  const entry = (id: string) => {
    const text = readFileSync(path(id), "utf8");
    return id === "codex" ? parseToml(text).mcp_servers.wikijs : JSON.parse(text).mcpServers.wikijs;
  };
  return { env, port, run, path, entry };
}

async function expectToWork(transport) {
  const client = new Client({ name: "test", version: "1" });
  onTestFinished(() => client.close());
  await client.connect(transport);
  expect((await client.callTool({ name: "list_pages" })).structuredContent).toMatchObject({
    total: 0,
  });
}

it("fails each entry that has no key, until connect installs one", async () => {
  const { env, run, path, entry } = await setUp("--require-token");
  const connect = ["connect", ...Object.keys(files), "--server", "wikijs"];
  const keyChecks = async () => {
    const { stdout } = await run(["doctor", "--json"]);
    expect(stdout).not.toContain("READ_PAGES");
    return JSON.parse(stdout).checks.filter(({ name }) => name === "keys for wikijs");
  };
  mkdirSync(join(env.HOME, "Library/Application Support/Claude"), { recursive: true });
  writeFileSync(path("claude-desktop"), "{}", { mode: 0o644 });

  expect((await run(connect)).stdout).toContain("WIKIJS_TOKEN");
  const failure = { status: "fail", fix: expect.stringContaining("--server wikijs") };
  expect(await keyChecks()).toMatchObject([failure, failure, failure]);

  const { stdout, stderr } = await run(connect, "Bearer READ_PAGES\n");
  expect(stdout + stderr).not.toContain("READ_PAGES");
  expect(await keyChecks()).toMatchObject([{ status: "ok" }]);
  expect(statSync(path("claude-desktop")).mode & 0o777).toBe(0o600);
  expect(entry("codex").http_headers["X-Wikijs-Token"]).toBe("READ_PAGES");

  const { url, headers } = entry("cursor");
  await expectToWork(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  await expectToWork(new StdioClientTransport(entry("claude-desktop")));
});

it("refuses a key that cannot be one, and prints none", async () => {
  const { run, path } = await setUp();
  const refused = await run(["connect", "cursor"], "two words");
  expect(refused).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("not a Wiki.js API key"),
  });
  expect(existsSync(path("cursor"))).toBe(false);
  const { stdout, stderr } = await run(["connect", "cursor", "--print"], "READ_PAGES");
  expect(stdout).toContain("/mcp");
  expect(stdout + stderr).not.toContain("READ_PAGES");
});

// util-linux's `script` supplies the terminal. That of macOS takes other arguments.
it.runIf(process.platform === "linux")(
  "asks for the key at a terminal, and does not show it",
  async () => {
    const { env, port, entry } = await setUp();
    const command = `"$NODE" "$BUNDLE" connect cursor ${port}`;
    const terminal = spawn("script", ["-qec", command, "/dev/null"], {
      env: { ...process.env, ...env, NODE: process.execPath, BUNDLE: bundle },
    });
    onTestFinished(() => void terminal.kill());
    let screen = "";
    terminal.stdout.on("data", (text) => (screen += text));

    await expect.poll(() => screen).toContain("API key");
    terminal.stdin.write("READ_PAGES\r");
    expect(await once(terminal, "close")).toEqual([0, null]);
    expect(screen).not.toContain("READ_");
    expect(entry("cursor").headers).toEqual({ "X-Wikijs-Token": "READ_PAGES" });
  },
);
