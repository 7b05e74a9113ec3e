import { spawn } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { version } from "../../package.json";
import { holdPort, makeUser } from "../support/user.ts";
import { writeScript } from "../support/xcodeApp.ts";

async function examine(user, env = {}, ...options) {
  const { status, stdout } = await user.runWith(env, "doctor", "--json", ...options);
  const { checks } = JSON.parse(stdout);
  const troubles = checks.filter((check) => ["warn", "fail"].includes(check.status));
  expect(troubles.filter((check) => !check.fix)).toEqual([]);
  return {
    status,
    text: stdout,
    ...Object.fromEntries(checks.map((check) => [check.name, check])),
  };
}

const finding = (status: string, detail = "") => ({
  status,
  detail: expect.stringContaining(detail),
});

test("it reports a pending approval, then lists the tools over each transport", async () => {
  const user = await makeUser({ asSelf: true });
  const { mac } = user;
  const xcode = mac.installXcode("Xcode", { dialog: "manual" });
  mac.select(xcode.developerDir);
  const { pid } = await xcode.launch();
  await user.runWith(
    { MCP_XCODE_PID: String(pid) },
    "start",
    "--port",
    user.port,
    "--require-token",
  );
  const state = async () => (await user.status()).servers[0].state.name;

  await expect.poll(state).toBe("waiting-for-approval");
  const pending = await examine(user);
  expect(pending["server xcode"]).toMatchObject({
    status: "warn",
    fix: expect.stringContaining("Allow"),
  });

  mac.simulator.allow();
  await expect.poll(state).toBe("ready");
  const listed = finding("ok", `${(await user.status()).servers[0].tools.length} tools`);
  const approved = await examine(user);
  expect(approved).toMatchObject({
    status: 0,
    Xcode: finding("ok", xcode.path),
    "developer tools": finding("ok"),
    "xcode over HTTP": listed,
    "xcode over SSE": listed,
    "xcode over stdio": listed,
  });
  expect(approved.text).not.toContain(readFileSync(join(user.state, "token"), "utf8").trim());
  expect(mac.simulator.dialogs()).toHaveLength(1);
});

test("it finds each fault of a badly set up Mac, and gives away no secret", async () => {
  const user = await makeUser({ asSelf: true });
  const { mac } = user;
  const [old, current] = [mac.installXcode("Old"), mac.installXcode("Current")];
  rmSync(old.mcpbridge);
  await old.launch();
  rmSync(current.mcpbridge);
  symlinkSync("/bin/sh", current.mcpbridge);
  const stray = spawn(current.mcpbridge, ["-s", "--", "--key=s3cret"]);
  onTestFinished(() => void stray.kill());
  writeScript(join(mac.bin, "defaults"), "echo 0");

  const cursor = join(user.home, ".cursor/mcp.json");
  const direct = { command: "xcrun", args: ["mcpbridge"], env: { KEY: "s3cret" } };
  mkdirSync(dirname(cursor));
  writeFileSync(cursor, JSON.stringify({ mcpServers: { apple: direct } }));

  const proxy = { HTTP_PROXY: "http://me:s3cret@127.0.0.1:9" };
  const report = await examine(user, proxy, "--port", await holdPort());
  expect(report).toMatchObject({
    status: 1,
    installation: finding("warn", "not installed"),
    port: finding("fail", "does not answer as this service"),
    Xcode: finding("fail", "no mcpbridge"),
    "developer tools": finding("warn", "Command Line Tools"),
    "external agents": finding("fail"),
    "other mcpbridges": finding("warn", `pid ${stray.pid} under`),
    clients: finding("warn", '"apple" in ~/.cursor/mcp.json'),
    proxy: finding("warn", "HTTP_PROXY"),
  });
  expect(report.text).not.toContain("s3cret");
  expect(report.text).not.toContain(user.home);
});

test("it and connect name a direct entry in the current project, and leave the file alone", async () => {
  const user = await makeUser({ asSelf: true });
  const file = join(user.project, ".mcp.json");
  const text = JSON.stringify({ mcpServers: { apple: { command: "xcrun", args: ["mcpbridge"] } } });
  writeFileSync(file, text);
  const entry = 'Claude Code runs mcpbridge itself ("apple" in ./.mcp.json)';

  const connected = await user.run("connect", "claude-code", "--port", user.port);
  expect(connected).toMatchObject({ status: 0, stderr: expect.stringContaining(entry) });
  expect((await examine(user, {}, "--port", user.port)).clients).toMatchObject({
    ...finding("warn", entry),
    fix: expect.stringContaining("by hand"),
  });
  expect(readFileSync(file, "utf8")).toBe(text);

  // The user's own file counts once, even when it is the project's as well.
  rmSync(join(user.home, ".claude.json"));
  symlinkSync(file, join(user.home, ".claude.json"));
  const { text: report } = await examine(user, {}, "--port", user.port);
  expect(report.match(/in \S+\.json\)/g)).toEqual(["in ~/.claude.json)"]);
});

test("it looks into the projects that a client lists, and says how far it looked", async () => {
  const user = await makeUser({ asSelf: true });
  const worktree = join(user.home, "worktree");
  mkdirSync(worktree);
  writeFileSync(join(user.home, ".claude.json"), JSON.stringify({ projects: { [worktree]: {} } }));
  const clients = async () => (await examine(user, {}, "--port", user.port)).clients;
  expect(await clients()).toMatchObject(finding("ok", "in the 1 file read"));

  const apple = { command: "xcrun", args: ["mcpbridge"] };
  writeFileSync(join(worktree, ".mcp.json"), JSON.stringify({ mcpServers: { apple } }));
  expect(await clients()).toMatchObject(finding("warn", '"apple" in ~/worktree/.mcp.json'));
});

test("it finds an outdated service, a failing server, a missing file and a failing job", async () => {
  const user = await makeUser();
  const current = user.chunks().map((file) => [file, readFileSync(file, "utf8")]);
  for (const [file, text] of current) {
    writeFileSync(file, text.replaceAll(`"${version}"`, '"0.0.1"'));
  }
  const failing = ["node", "-e", "console.error('s3cret'); process.exit(1)"];
  await user.run("install", "--port", user.port, "--", ...failing);
  for (const [file, text] of current) writeFileSync(file, text);

  const outdated = await examine(user);
  expect(outdated).toMatchObject({
    installation: finding("ok"),
    "launchd job": finding("ok"),
    version: finding("warn", "(0.0.1) is older"),
    "server default": finding("fail"),
  });
  expect(outdated.text).not.toContain("s3cret");

  rmSync(join(user.state, "xcode-mcp-bridge.mjs"));
  process.kill(await user.answering(), "SIGKILL");
  await expect.poll(() => user.launchd.get("job").lastExitCode).toBe(1);
  const { status, stdout } = await user.run("doctor");
  expect(status).toBe(1);
  expect(stdout).toMatch(/FAIL +installation .*~\/state\/xcode-mcp-bridge.mjs.*\n +Fix: .*install/);
  expect(stdout).toMatch(/FAIL +launchd job .*code 1/);
});

test("it and status name each Xcode, and claim no approval that the headless server has not given", async () => {
  const user = await makeUser({ asSelf: true });
  const { mac } = user;
  const beta = mac.installXcode("Beta", { profile: "27.0" });
  await beta.launchServer();
  mac.setHeadless(true);
  writeScript(join(mac.bin, "codesign"), "echo Signature=adhoc >&2");
  await user.run("start", "--port", user.port);
  await expect
    .poll(async () => (await user.status()).servers[0].state.cause)
    .toMatch(/not approved/);

  const unapproved = await examine(user);
  expect(unapproved).toMatchObject({
    Xcode: finding("ok", "Beta.app (headless)"),
    connection: finding("warn", "Xcode 27.0 at"),
    "external agents": finding("skip"),
    "node's signature": {
      ...finding("warn", "every day"),
      fix: expect.stringContaining("nodejs.org"),
    },
    "server xcode": { status: "warn", fix: expect.stringContaining("XcodeOpenWorkspace") },
  });

  mac.simulator.approveAgent();
  writeScript(join(mac.bin, "codesign"), "echo 'Authority=Developer ID Application' >&2");
  await mac.installXcode("Release", { profile: "26.6", dialog: "manual" }).launch();
  const printed = async () => {
    // At rest the service looks for another Xcode only twice a minute, but a health check has it look.
    await fetch(`http://127.0.0.1:${user.port}/healthz`);
    return (await user.run("status")).stdout;
  };
  await expect.poll(printed).toMatch(/Xcode 26\.6 at .*Release\.app: waiting for approval/);
  const approved = await examine(user);
  expect(approved).toMatchObject({
    "external agents": finding("ok", "let the service in"),
    "node's signature": finding("ok"),
    "server xcode": finding("ok"),
  });
  expect(approved.text).toMatch(/Xcode 26\.6 at .*Release\.app: Waiting for approval/);
  expect(await printed()).toMatch(/Xcode 27\.0 at .*Beta\.app \(headless\): ready/);
});
