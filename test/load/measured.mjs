/** Starts a Node program with the probe inside it. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../support/ports.mjs";
import { inRepository } from "../support/service.mjs";

const running = new Set();

/** Each service's state folder by its port, since `stdio` needs its token. */
export const homes = new Map();

/** Removed at exit, when every program that is still running is stopped too. */
export const scratch = mkdtempSync(join(tmpdir(), "xcode-mcp-bridge-load-"));
process.on("exit", () => {
  for (const child of running) child.kill();
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
});
process.on("SIGINT", () => process.exit(130));

export function startMeasured(args, { nodeOptions = [], stdio = "ignore", home, extraEnv } = {}) {
  const preload = ["--require", inRepository("test/load/probe.cjs")];
  const env = {
    ...process.env,
    ...extraEnv,
    XCODE_MCP_BRIDGE_HOME: home ?? mkdtempSync(join(scratch, "home-")),
  };
  // supergateway exits when its stdin closes.
  const child = spawn(process.execPath, [...nodeOptions, ...preload, ...args], {
    env,
    stdio: ["pipe", stdio, "ignore", "ipc"],
  });
  running.add(child);
  const exited = once(child, "exit").finally(() => running.delete(child));

  async function usage() {
    child.send("usage");
    const [report] = await once(child, "message");
    return report;
  }
  async function stop() {
    child.kill();
    const force = setTimeout(() => child.kill("SIGKILL"), 6_000);
    await exited;
    clearTimeout(force);
  }
  return { child, usage, stop };
}

const accepts = (port) =>
  new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => resolve(socket.destroy()));
    socket.on("error", () => resolve(false));
  });

/** `argsFor` gets the port. Resolves once the port accepts a connection. */
export async function startServer(argsFor, options) {
  const port = await freePort();
  const began = performance.now();
  homes.set(port, options?.home ?? mkdtempSync(join(scratch, "home-")));
  const server = startMeasured(argsFor(String(port)), { ...options, home: homes.get(port) });
  while (!(await accepts(port))) {
    if (performance.now() - began > 30_000) throw new Error(`Nothing listens: ${argsFor(port)}`);
    await sleep(2);
  }
  return { ...server, port, startMillis: performance.now() - began };
}

export const ourService =
  (command, flags = []) =>
  (port) => [inRepository("dist/main.js"), "--port", port, ...flags, "--", ...command];
