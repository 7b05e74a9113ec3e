/** The program is an entry and a folder of chunks, which rebuilds and upgrades replace under it. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { makeUser } from "../support/user.ts";
import { startWiki } from "../wikijs/Harness.ts";

const team = { command: "node", args: ["server.mjs"] };

function removeChunksWith(user, phrase: string) {
  const paths = user.chunks().filter((path) => readFileSync(path, "utf8").includes(phrase));
  expect(paths, phrase).not.toEqual([]);
  for (const path of paths) rmSync(path);
}

async function startWithoutWiki() {
  const user = await makeUser();
  user.writeConfig({ team });
  const start = () => user.run("start", "--port", user.port, "--config", "servers.json");
  const addWiki = async () => {
    user.writeConfig({ team, wiki: { type: "wikijs", url: (await startWiki()).url } });
    return user.run("reload");
  };
  return { user, start, addWiki };
}

test("a service with no wiki runs without the wiki's code", async () => {
  const { user, start, addWiki } = await startWithoutWiki();
  removeChunksWith(user, "search_pages");

  expect((await start()).status).toBe(0);
  const pid = await user.answering();

  expect(await addWiki()).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("start it again"),
  });
  expect(await user.status()).toMatchObject({ pid, servers: [{ name: "team" }] });
});

test("a service whose checkout was rebuilt can still add a wiki", async () => {
  const { user, start, addWiki } = await startWithoutWiki();
  await start();
  user.rebuild("second");
  user.rebuild("third");

  expect((await addWiki()).stdout).toContain("Started wiki");
  expect((await fetch(`http://127.0.0.1:${user.port}/wiki/healthz`)).status).toBe(200);
});

test("upgrades leave one build, and installing again mends it without a restart", async () => {
  const user = await makeUser();
  const install = async () => (await user.run("install", "--port", user.port)).stdout;
  const chunks = join(user.state, "chunks");
  await install();

  user.rebuild("second");
  expect(await install()).toContain("Updated");
  expect(readdirSync(chunks)).toEqual(["second"]);

  const pid = await user.answering();
  rmSync(chunks, { recursive: true });
  expect(await install()).toContain("Already installed");
  expect(readdirSync(join(chunks, "second"))).toContain("main.mjs");
  expect(await user.answering()).toBe(pid);
});

test("the service and `stdio` run without the rare commands' code", async () => {
  const user = await makeUser({ asSelf: true });
  // One phrase each from `install`, `doctor`, `connect` and `call`.
  for (const phrase of ["bootout", "developer tools", "left untouched", "as name=value, not"]) {
    removeChunksWith(user, phrase);
  }

  const begin = (...args: string[]) => {
    const env = { ...process.env, XCODE_MCP_BRIDGE_HOME: user.state };
    const child = spawn(process.execPath, [user.script, ...args], { cwd: user.project, env });
    const exited = once(child, "exit");
    onTestFinished(async () => void (child.kill() && (await exited)));
    return child;
  };
  const service = begin("--quiet", `--port=${user.port}`, "--", ...user.server);
  await expect.poll(user.answering).toBe(service.pid);

  const relay = begin("stdio", "--port", String(user.port), "default");
  relay.stdin.end('{"jsonrpc":"2.0","id":1,"method":"ping"}\n');
  const [stdout, stderr] = await Promise.all([text(relay.stdout), text(relay.stderr)]);
  expect(JSON.parse(stdout)).toMatchObject({ id: 1, result: {} });
  expect(stderr).toBe("");
});
