import { spawn, spawnSync } from "node:child_process";
import {
  appendFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { freePort } from "../support/ports.mjs";
import { makeUser } from "../support/user.ts";

describe("under launchd", () => {
  test("install takes over from the background, and the other commands find its port", async () => {
    const user = await makeUser();
    await user.run("start", "--port", user.port);
    expect((await user.run("install", "--port", user.port)).status).toBe(0);
    const first = await user.answering();
    expect(user.launchd.get("job").pid).toBe(first);

    expect((await user.run("stop")).stdout).toContain("until your next login");
    expect(await user.answering()).toBeUndefined();
    expect((await user.run("start", "--serial")).stderr).toContain("with other options");
    expect((await user.run("start")).stdout).toContain(`:${user.port}/mcp`);
    const second = await user.answering();

    expect((await user.run("restart")).status).toBe(0);
    expect(user.launchd.calls()).toContain("bootstrap 5");
    expect(new Set([first, second, await user.answering(), undefined]).size).toBe(4);
  });
});

describe("in the background", () => {
  test("start, restart and stop keep to one service and its options", async () => {
    const user = await makeUser();
    const started = await user.run("start", "--port", user.port, "--", ...user.server);
    expect(started).toMatchObject({ status: 0, stderr: "" });
    const pid = await user.answering();
    expect(pid).toBeGreaterThan(0);

    expect((await user.run("start")).stdout).toContain("Already running");
    expect((await user.run("start", "--port", await freePort())).stderr).toContain("other options");

    await user.run("restart");
    const restarted = await user.status();
    expect(restarted.pid).not.toBe(pid);
    expect(restarted.servers).toMatchObject([{ kind: "stdio" }]);

    expect(await user.run("stop")).toMatchObject({ status: 0, stdout: "Stopped.\n" });
    const down = await user.run("status", "--json", "--port", user.port);
    expect(down.status).toBe(3);
    expect(JSON.parse(down.stdout).error.message).toContain("not running");
  });

  test("a request that comes during a restart waits for the new service", async () => {
    const user = await makeUser();
    user.beforeServing("await new Promise((resolve) => setTimeout(resolve, 1_500));");
    await user.run("start", "--port", user.port, "--", ...user.server);
    const restarted = user.run("restart");
    await expect.poll(user.answering).toBe(0);

    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });
    const headers = {
      "content-type": "application/json",
      authorization: `Bearer ${readFileSync(join(user.state, "token"), "utf8").trim()}`,
    };
    const response = await fetch(`http://127.0.0.1:${user.port}/mcp`, {
      method: "POST",
      headers,
      body,
    });
    expect(await response.json()).toMatchObject({ id: 1, result: {} });
    expect((await restarted).status).toBe(0);
  });

  test("of starts at once on different ports, one wins, also after a command was killed", async () => {
    const user = await makeUser();
    const ports = [await freePort(), await freePort(), await freePort()];
    const start = (port) => user.run("start", "--port", port, "--", ...user.server);
    const outcomes = await Promise.all(ports.map(start));
    expect(outcomes.map(({ status }) => status).sort()).toEqual([0, 1, 1]);

    const killed = spawnSync(process.execPath, ["--version"]).pid;
    writeFileSync(join(user.state, `${killed}.lock`), "");
    await user.run("stop");
    for (const port of ports) expect((await user.run("status", "--port", port)).status).toBe(3);
    expect(readdirSync(user.state).join()).not.toContain(".lock");
  });

  test("the service gets the log level that start was given", async () => {
    const user = await makeUser();
    await user.run("start", "--port", user.port, "--log-level", "error");
    expect(await user.answering()).toBeGreaterThan(0);
    // At the default level the service would have logged that it listens.
    expect(await user.run("logs")).toEqual({
      status: 0,
      stdout: "",
      stderr: expect.stringContaining("Nothing has been logged"),
    });
  });

  test("stop leaves alone a process that has since been given the recorded pid", async () => {
    const user = await makeUser({ asSelf: true });
    await user.run("start", "--port", user.port);
    process.kill(await user.answering(), "SIGKILL");
    await expect.poll(user.answering).toBeUndefined();

    const bystander = spawn("sleep", ["60"]);
    onTestFinished(() => void bystander.kill());
    const file = join(user.state, "installation.json");
    const record = JSON.parse(readFileSync(file, "utf8"));
    writeFileSync(file, JSON.stringify({ ...record, pid: bystander.pid }));

    expect(await user.run("stop", "--port", user.port)).toMatchObject({
      status: 0,
      stdout: "The service is not running.\n",
    });
    expect(bystander.signalCode).toBeNull();
  });

  test("reload, reconnect and status go by a server's name", async () => {
    const user = await makeUser();
    const entry = { command: "node", args: [join(user.project, "server.mjs")] };
    await user.run("start", "--port", user.port, "--config", user.writeConfig({ one: entry }));
    const children = async () => (await user.status()).servers.map(({ child }) => child?.pid);
    await expect.poll(children).toEqual([expect.any(Number)]);
    const [one] = await children();

    user.writeConfig({ one: entry, two: entry });
    expect((await user.run("reload")).status).toBe(0);
    await expect.poll(children).toEqual([one, expect.any(Number)]);
    const [, two] = await children();

    expect((await user.run("reconnect", "two")).status).toBe(0);
    await expect.poll(children).toEqual([one, expect.toSatisfy((pid) => pid > 0 && pid !== two)]);

    const { stdout } = await user.run("status", "two");
    expect(stdout).toContain("/two/mcp");
    expect(stdout).not.toContain("one:");
    expect((await user.run("status")).stdout).toContain("one:");
    for (const command of ["status", "reconnect"]) {
      const unknown = await user.run(command, "three");
      expect(unknown).toMatchObject({ status: 1, stderr: expect.stringContaining("one, two") });
    }

    user.writeConfig({ one: { comand: "node" } });
    for (const command of ["reload", "restart"]) {
      const refused = await user.run(command);
      expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("comand") });
    }
    expect((await children())[0]).toBe(one);
  });
});

test("logs prints the last lines, and follows the log through a rotation", async () => {
  const user = await makeUser();
  const log = join(user.state, "logs/service.log");
  mkdirSync(dirname(log), { recursive: true });
  writeFileSync(`${log}.1`, "one\ntwo\n");
  writeFileSync(log, "three\n");

  const { child, output, ended } = user.begin(["logs", "-f", "-n", 2]);
  onTestFinished(() => void child.kill());
  await expect.poll(() => output.stdout).toBe("two\nthree\n");
  appendFileSync(log, "four\n");
  renameSync(log, `${log}.1`);
  writeFileSync(log, "five\n");
  await expect.poll(() => output.stdout).toBe("two\nthree\nfour\nfive\n");

  child.kill("SIGINT");
  expect(await ended).toMatchObject({ status: 0, stderr: "" });
});
