import {
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { holdPort, isRoot, label, makeUser } from "../support/user.ts";

test("the installed service outlives the checkout and a crash, until it is uninstalled", async () => {
  const user = await makeUser();
  user.launchd.set("disabled", label);
  const awkward = `<a href="x">&amp; $& {{folder}} 日本語\r\n`;
  const secrets = { API_KEY: `s3cret"'\`\n`, HTTPS_PROXY: "http://me:s3cret@127.0.0.1:9" };
  const options = ["--port", user.port, "--require-token", "--env", "API_KEY"];

  const shell = { ...secrets, UNRELATED: "private" };
  const installed = await user.runWith(shell, "install", ...options, "--", ...user.server, awkward);
  expect(installed).toMatchObject({ status: 0, stderr: "" });
  expect(installed.stdout).toContain(`http://127.0.0.1:${user.port}/mcp`);
  expect(installed.stdout).toContain("xcode-mcp-bridge connect");

  expect(user.plist()).toMatchObject({ Label: label, KeepAlive: true });
  const plist = readFileSync(user.plistFile, "utf8");
  expect(plist).not.toContain("s3cret");
  expect(plist).not.toContain(readFileSync(join(user.state, "token"), "utf8").trim());
  expect(statSync(join(user.state, "environment.cjs")).mode & 0o777).toBe(0o600);

  await expect.poll(user.serverStart).toMatchObject({
    cwd: user.project,
    args: [awkward],
    env: secrets,
  });
  expect(user.serverStart().env).not.toHaveProperty("UNRELATED");

  rmSync(dirname(user.script), { recursive: true });
  const { pid } = user.launchd.get("job");
  process.kill(pid, "SIGKILL");
  await expect.poll(user.answering).toSatisfy((now) => now > 0 && now !== pid);

  user.script = join(user.state, "xcode-mcp-bridge.mjs");
  expect((await user.run("uninstall")).status).toBe(0);
  expect(await user.answering()).toBeUndefined();
  expect(
    [
      user.plistFile,
      user.script,
      join(user.state, "environment.cjs"),
      join(user.state, "chunks"),
    ].filter(existsSync),
  ).toEqual([]);
  expect(existsSync(join(user.state, "token"))).toBe(true);
});

test("variables that the config file refers to are carried over, outside the plist", async () => {
  const user = await makeUser();
  const entry = { command: "node", args: ["server.mjs"], env: { KEY: "${TEAM_KEY}" } };
  user.writeConfig({ team: entry });
  const options = ["--port", user.port, "--config", "servers.json"];
  expect((await user.runWith({ TEAM_KEY: "s3cret" }, "install", ...options)).status).toBe(0);

  await expect.poll(user.serverStart).toMatchObject({ env: { KEY: "s3cret" } });
  expect(readFileSync(user.plistFile, "utf8")).not.toContain("s3cret");
});

test("a server that fails and prints its secrets gives them to nobody, and its words only to its user", async () => {
  const user = await makeUser();
  const script = `const { PASSED_ON } = process.env;
    console.error("Error: no login", process.argv[1], PASSED_ON); process.exit(1);`;
  user.writeConfig({ db: { command: "node", args: ["-e", script, "db://me:${DB}@host"] } });
  const options = ["--config", "servers.json", "--require-token", "--env", "PASSED_ON"];
  const shell = { DB: "first-s3cret", PASSED_ON: "second-s3cret" };
  const installed = await user.runWith(shell, "install", "--port", user.port, ...options);

  const token = readFileSync(join(user.state, "token"), "utf8").trim();
  const health = async (headers = {}) =>
    (await fetch(`http://127.0.0.1:${user.port}/healthz`, { headers })).text();
  await expect
    .poll(() => health({ authorization: `Bearer ${token}` }))
    .toContain("It said: Error: no login db://me:<redacted>@host <redacted>");
  await expect.poll(health).toMatch(/^The server exited with status 1\. It restarts/);

  const commands = [["doctor"], ["status", "--json"], ["logs"], ["tools"]];
  const outputs = await Promise.all(commands.map((words) => user.run(...words)));
  expect(outputs[2].stdout).toContain("no login");
  expect(outputs[0].stdout).not.toContain("no login");
  expect(JSON.stringify([installed, outputs])).not.toContain("s3cret");
});

test.each([true, false])("a job that stays pending (%s) is started once", async (staysPending) => {
  const user = await makeUser({ launchd: { staysPending } });
  expect((await user.run("install", "--port", user.port)).status).toBe(0);
  expect(user.launchd.calls().join()).toContain("bootstrap 0,kickstart 0");
  expect(user.launchd.get("job")).toEqual({
    supervisor: expect.any(Number),
    pid: await user.answering(),
  });
});

test.each([
  ["Documents", true],
  ["Documents old", false],
])("a command whose folder is really in ~/%s gets a warning: %s", async (name, isProtected) => {
  const user = await makeUser();
  const parent = join(user.home, name);
  mkdirSync(parent);
  renameSync(user.project, join(parent, "project"));
  symlinkSync(join(parent, "project"), user.project);

  expect(await user.run("install", "--port", user.port, "--", ...user.server)).toMatchObject({
    status: 0,
    stderr: isProtected ? expect.stringContaining(`macOS protects ${parent}:`) : "",
  });
});

test("Ctrl-C during a first install leaves nothing behind", async () => {
  const user = await makeUser();
  user.beforeServing("await new Promise((resolve) => setTimeout(resolve, 60_000));");
  const { child, ended } = user.begin(["install", "--port", user.port]);
  await expect.poll(user.launchd.calls).toContain("bootstrap 0");
  child.kill("SIGINT");

  expect((await ended).stderr).toContain("Nothing was changed");
  expect(user.launchd.get("job")).toBeUndefined();
  expect(existsSync(user.plistFile)).toBe(false);
});

test("what cannot work is refused before launchd is asked to load anything", async () => {
  const user = await makeUser();
  const refusals = [
    [["--port", await holdPort()], /Port \d+ .*--port/],
    [["--port", 0], "above 0"],
    [["--port", user.port, "--config", "absent.json"], "absent.json does not exist"],
    [["--port", user.port, "--", "no-such-program"], "would not find"],
    [["--port", user.port, "--env", "UNSET"], "not set"],
    [["--port", user.port, "--", "node", "\u0007"], "control character"],
  ];
  for (const [options, message] of refusals) {
    const { status, stderr } = await user.run("install", ...options);
    expect(stderr).toMatch(message);
    expect(status).toBe(1);
  }
  expect(user.launchd.calls()).toEqual(["print 113"]);
  expect(existsSync(user.plistFile)).toBe(false);
});

test("without a GUI login, it says so and leaves nothing behind", async () => {
  const user = await makeUser({ launchd: { guiLogin: false } });
  const { status, stderr } = await user.run("install", "--port", user.port);
  expect(status).toBe(1);
  expect(stderr).toContain("no GUI login");
  expect([user.plistFile, join(user.state, "installation.json")].filter(existsSync)).toEqual([]);
});

test.runIf(isRoot)("root is refused", async () => {
  const root = await makeUser({ asSelf: true });
  const { status, stderr } = await root.run("install", "--port", root.port);
  expect(status).toBe(1);
  expect(stderr).toContain("sudo");
  expect(root.launchd.calls()).toEqual([]);
});
