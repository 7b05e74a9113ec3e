/** The built service on its macOS code path: the programs that a call costs, and a read that really blocks. */
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { launch, startBridge } from "../support/bridge.ts";
import { connect } from "../support/clients.ts";
import { inRepository } from "../support/service.mjs";
import { makeSimulator, scratchFolder } from "../support/simulator.ts";
import { makeMac } from "../support/xcodeApp.ts";

const preload = (name: string) => ({
  NODE_OPTIONS: `--require ${inRepository(`test/support/${name}.cjs`)}`,
});

/** As Claude Code calls after a pause: with no session, and on a new connection. */
const callFromHere = (port: number, name: string, args = {}) =>
  new Promise((resolve, reject) => {
    const revision = "2026-07-28";
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": revision,
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const headers = {
      "mcp-protocol-version": revision,
      "mcp-method": "tools/call",
      "mcp-name": name,
    };
    const params = { name, arguments: args, _meta };
    request(
      { host: "127.0.0.1", port, path: "/mcp", method: "POST", headers, agent: false },
      async (response) => resolve(JSON.parse((await response.toArray()).join("")).result),
    )
      .on("error", reject)
      .end(JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params }));
  });

async function serveTwoWorktrees() {
  const simulator = makeSimulator({ profile: "26.6" });
  const main = simulator.addProject("Shop");
  const second = simulator.addProject("second", { git: "worktree" });
  simulator.launchXcode({ windows: [main.path, second.path] });
  const service = await startBridge(["--", ...simulator.command], { env: preload("asMacOS") });
  const before = process.cwd();
  onTestFinished(() => process.chdir(before));
  process.chdir(main.folder);

  const headers = {
    authorization: `Bearer ${readFileSync(join(service.home, "token"), "utf8").trim()}`,
  };
  async function runs() {
    const { programs } = await (await fetch(`${service.url}/observations`, { headers })).json();
    return programs.reduce((sum, each) => sum + each.runs, 0);
  }
  /** The call's workspace, and how many programs it cost. */
  async function afterPause(call) {
    await sleep(1_100);
    const earlier = await runs();
    const { structuredContent } = await call();
    return [structuredContent.workspacePath, (await runs()) - earlier];
  }
  return { service, main, second, afterPause };
}

const write = { filePath: "Shop/Note.swift", content: "" };

test("a known session's read runs no program, and its write one, which sees that it has moved", async () => {
  const { service, main, second, afterPause } = await serveTwoWorktrees();
  const client = await connect(service);
  const read = () => client.callTool({ name: "XcodeGlob", arguments: {} });
  await read();
  expect(await afterPause(read)).toEqual([main.path, 0]);

  process.chdir(second.folder);
  const writing = () => client.callTool({ name: "XcodeWrite", arguments: write });
  expect(await afterPause(writing)).toEqual([second.path, 1]);
  expect(await afterPause(read)).toEqual([second.path, 0]);
});

test("a read sees a move too, when a worktree has been added", async () => {
  const { service, main, second, afterPause } = await serveTwoWorktrees();
  const client = await connect(service);
  const read = () => client.callTool({ name: "XcodeGlob", arguments: {} });
  await read();
  mkdirSync(join(main.folder, ".git/worktrees/linked"), { recursive: true });
  process.chdir(second.folder);
  expect(await afterPause(read)).toEqual([second.path, 1]);
});

test("a known process's new connection costs one program, which also gives its folder", async () => {
  const { service, second, afterPause } = await serveTwoWorktrees();
  await callFromHere(service.port, "XcodeGlob");
  process.chdir(second.folder);
  expect(await afterPause(() => callFromHere(service.port, "XcodeWrite", write))).toEqual([
    second.path,
    1,
  ]);
});

test("with a thread blocked in Documents, calls are answered, doctor says why, and the service can stop", async () => {
  const mac = makeMac();
  const home = scratchFolder();
  const [blocked, free] = ["Documents/shop", "code/shop"].map((name) =>
    mac.simulator.addProject(join(home, name)),
  );
  await mac.installXcode("Xcode", { profile: "26.6" }).launchWith([blocked.path, free.path]);
  const pipe = join(home, "pipe");
  execFileSync("mkfifo", [pipe]);
  const env = {
    ...mac.env,
    HOME: home,
    BLOCKED_FOLDER: join(home, "Documents"),
    BLOCKING_PIPE: pipe,
  };
  const service = await startBridge([], {
    env: { ...env, ...preload("blockedFolder") },
  });
  const build = ({ folder }) =>
    callFromHere(service.port, "BuildProject", { tabIdentifier: folder });

  for (const refusal of await Promise.all([1, 2, 3, 4, 5, 6].map(() => build(blocked)))) {
    expect(refusal.content[0].text).toMatch(/macOS is asking.*Documents/);
  }
  expect((await build(free)).structuredContent.workspacePath).toBe(free.path);
  expect(await service.health()).toEqual({ status: 503, text: expect.stringMatching(/Documents/) });
  const doctor = launch(["doctor", "--port", String(service.port)], { home: service.home, env });
  expect((await doctor.exited).stdout).toMatch(/WARN.*macOS is asking.*~\/Documents/);
  await service.stop();
});
