import { chmodSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { freePort } from "../support/ports.mjs";
import { makeUser } from "../support/user.ts";
import { writeScript } from "../support/xcodeApp.ts";

test("installing again restarts nothing unless something changed", async () => {
  const user = await makeUser();
  const first = await user.run("install", "--port", user.port);
  expect(first.status).toBe(0);
  expect(first.stdout).toContain("Xcode is not running");
  const pid = await user.answering();

  const otherTerminal = { PATH: `${user.mac.bin}:/opt/other:/usr/bin:/bin`, TERM_SESSION_ID: "2" };
  const again = await user.runWith(otherTerminal, "install", "--port", user.port);
  expect(again.stdout).toContain("Already installed");
  expect(await user.answering()).toBe(pid);

  const port = await freePort();
  expect((await user.run("install", "--port", port)).stdout).toContain("Updated");
  expect(await user.answering()).toBeUndefined();
  expect((await user.status()).url).toBe(`http://127.0.0.1:${port}`);
});

test("an upgrade keeps the options, the command and its variables, until --reset", async () => {
  const user = await makeUser();
  const options = ["--deny-tool", "Xcode*RM", "--require-token", "--env", "A", "--log-level=debug"];
  const shell = { A: "s3cret", DEVELOPER_DIR: "/X & Y.app" };
  await user.runWith(shell, "install", "--port", user.port, ...options, "--", ...user.server);
  const before = user.plist();

  user.rebuild("next");
  const { stdout } = await user.run("install");
  expect(stdout).toContain("Updated");
  expect(stdout).toContain(
    `Options: --env=A --port=${user.port} --host=127.0.0.1 --log-level=debug --require-token '--deny-tool=Xcode*RM' -- node server.mjs`,
  );
  expect(user.plist()).toEqual(before);
  expect(user.serverStart().env).toMatchObject(shell);

  const changed = await user.run("install", "--no-require-token", "--serial");
  expect(changed.stdout).toContain("debug '--deny-tool=Xcode*RM' --serial -- node server.mjs");

  const afresh = await user.run("install", "--reset", "--port", user.port);
  expect(afresh.stdout).toContain(`Options: --port=${user.port} --host=127.0.0.1\n`);
  expect(user.plist().EnvironmentVariables).not.toHaveProperty("DEVELOPER_DIR");
});

test("an upgrade from a shell with another PATH still finds the server's command", async () => {
  const user = await makeUser();
  const folder = join(user.home, "tools");
  writeScript(join(folder, "own-server"), "exec node server.mjs");
  const PATH = `${folder}:${user.mac.bin}:/usr/bin:/bin`;
  await user.runWith({ PATH }, "install", "--port", user.port, "--", "own-server");
  expect(await user.run("install", "--serial")).toMatchObject({ status: 0, stderr: "" });
  await expect.poll(async () => (await user.status()).servers[0].state.name).toBe("ready");
});

test("options that cannot be read are not dropped without a word", async () => {
  const user = await makeUser();
  await user.run("install", "--port", user.port, "--require-token");
  writeFileSync(join(user.state, "installation.json"), "{");
  expect(await user.run("install", "--port", user.port)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("install --reset"),
  });
  expect((await user.run("install", "--reset", "--port", user.port)).status).toBe(0);
});

test("an upgrade that does not come up is rolled back", async () => {
  const user = await makeUser();
  await user.run("install", "--port", user.port);
  const files = () =>
    [user.plistFile, join(user.state, "xcode-mcp-bridge.mjs")].map((file) =>
      readFileSync(file, "utf8"),
    );
  const before = files();
  const builds = readdirSync(join(user.state, "chunks"));

  user.rebuild("bad");
  user.beforeServing('console.error("A bad release"); process.exit(1);');
  const upgrade = await user.run("install", "--port", await freePort());

  expect(upgrade.status).toBe(1);
  expect(upgrade.stderr).toMatch(/A bad release\n.*previous service.*running again/);
  expect(files().map((text, index) => text === before[index])).toEqual([true, true]);
  expect(readdirSync(join(user.state, "chunks"))).toEqual(builds);
  expect((await user.status()).url).toBe(`http://127.0.0.1:${user.port}`);
});

test("a file that cannot be written leaves the running service alone", async () => {
  const user = await makeUser();
  await user.run("install", "--port", user.port);
  const pid = await user.answering();

  chmodSync(dirname(user.plistFile), 0o500);
  const refused = await user.run("install", "--port", await freePort());
  chmodSync(dirname(user.plistFile), 0o700);

  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("LaunchAgents") });
  expect((await user.status()).pid).toBe(pid);
});
