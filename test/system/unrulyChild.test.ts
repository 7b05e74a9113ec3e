import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { startBridge } from "../support/bridge.ts";
import { connect, textOf } from "../support/clients.ts";
import { isRunning } from "../support/faults.mjs";
import { inRepository } from "../support/service.mjs";
import { scratchFolder } from "../support/simulator.ts";

async function serveUnruly(wrapper: string[] = []) {
  const bridge = await startBridge([
    "--",
    ...wrapper,
    process.execPath,
    inRepository("test/fixtures/unruly.mjs"),
  ]);
  const client = await connect(bridge);
  const call = async (name: string, args = {}) =>
    textOf(await client.callTool({ name, arguments: args }));

  /** Fails on an error's text, which would pass for a new pid, and for a process that has gone. */
  async function askPid() {
    const text = await call("pid");
    expect(text).toMatch(/^\d+$/);
    return Number(text);
  }

  /** Runs `mischief`, and checks that the child is gone by the time that the next one answers. */
  async function expectReplacedAfter(mischief: () => Promise<unknown>) {
    const pid = await askPid();
    await mischief();
    expect(await askPid()).not.toBe(pid);
    expect(() => process.kill(pid, 0)).toThrow(/ESRCH/);
  }
  return { bridge, call, askPid, expectReplacedAfter };
}

it("replaces a child that closes a pipe or leaves a grandchild, but not one that abuses stderr", async () => {
  const { bridge, call, expectReplacedAfter } = await serveUnruly();
  expect([await call("floodStderr"), await call("closeStderr")]).toEqual(["flooded", "closed"]);
  expect(bridge.log().length).toBeLessThan(50_000);
  expect(await bridge.status()).toMatchObject({ restartCount: 0 });

  await expectReplacedAfter(() => expect(call("closeStdout")).rejects.toThrow(/closed its end/));
  await expectReplacedAfter(() => expect(call("leaveGrandchild")).rejects.toThrow(/status 7/));
  await expectReplacedAfter(async () => {
    await call("closeStdin");
    await expect(call("pid")).rejects.toThrow(/closed its end/);
  });
});

it("is unhealthy while a child reads nothing, and kills it on reconnect", async () => {
  const { bridge, call, expectReplacedAfter } = await serveUnruly();
  await expectReplacedAfter(async () => {
    await call("stopReading");
    const stuck = call("pid", { padding: "x".repeat(2_000_000) }).catch((error) => error.message);
    await expect
      .poll(() => bridge.health())
      .toEqual({ status: 503, text: expect.stringMatching(/not answering.*reconnect`\.\n$/) });

    await fetch(`${bridge.url}/control/reconnect?now=true`, { method: "POST" });
    expect(await stuck).toMatch(/reconnected by the user/);
  });
});

it("stays up and says why each command cannot start, without its secrets", async () => {
  const folder = scratchFolder();
  const [config, plainFile] = [join(folder, "config.json"), join(folder, "not-executable")];
  const env = { TOKEN: "hunter2" };
  const mcpServers = {
    missing: { command: "no-such-program", env },
    forbidden: { command: plainFile, env },
    homeless: { command: process.execPath, cwd: "gone", env },
    telltale: { command: "/bin/sh", args: ["-c", 'echo "bad token $TOKEN" >&2; exit 2'], env },
  };
  writeFileSync(plainFile, "");
  writeFileSync(config, JSON.stringify({ mcpServers }));
  const bridge = await startBridge(["--config", config], { healthy: false });

  const reasons = {
    missing: /Cannot start 'no-such-program': it was not found/,
    forbidden: /permission for it was denied/,
    homeless: /its folder '.*gone' was not found/,
    telltale: /exited with status 2\. It said: bad token <redacted>/,
  };
  for (const [name, reason] of Object.entries(reasons)) {
    await expect
      .poll(() => bridge.health(`/${name}`))
      .toEqual({ status: 503, text: expect.stringMatching(reason) });
  }
  const status = await (await fetch(`${bridge.url}/status`)).text();
  expect(status + bridge.log()).not.toContain("hunter2");
});

it("tells a client which module a child could not find", async () => {
  const script = join(scratchFolder(), "server.cjs");
  writeFileSync(script, 'require("no-such-module")');
  const bridge = await startBridge(["--", process.execPath, script], { healthy: false });
  await expect(connect(bridge)).rejects.toThrow(
    /It said: Error: Cannot find module 'no-such-module' It restarts/,
  );
});

it("ends a server that runs behind wrappers, when they are stopped and when they die", async () => {
  const wrapper = ["/bin/sh", "-c", '"$@"; exit', "sh"];
  const { bridge, call, askPid } = await serveUnruly([...wrapper, ...wrapper]);

  const endings = [
    () => fetch(`${bridge.url}/control/reconnect`, { method: "POST" }),
    async () => {
      process.kill((await bridge.status()).child.pid, "SIGKILL");
      await expect.poll(bridge.log).toContain("killed by SIGKILL");
    },
  ];
  for (const end of endings) {
    const pid = await askPid();
    await call("stopReading");
    // Gives the service time to see who runs behind the wrapper.
    await expect.poll(async () => (await bridge.health()).status).toBe(503);
    await end();
    expect(await askPid()).not.toBe(pid);
    expect(isRunning(pid)).toBe(false);
  }

  const pid = await askPid();
  await call("stopReading");
  await bridge.stop();
  expect(isRunning(pid)).toBe(false);
});
