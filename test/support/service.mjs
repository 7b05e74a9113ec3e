/** Runs the built service with a scratch home, for scripts that node runs directly. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const patienceMs = 30_000;

export const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

async function waitUntilHealthy(url, signal) {
  while (!(await fetch(`${url}/healthz`, { signal })).ok) await sleep(50, undefined, { signal });
}

/**
 * Resolves once /healthz answers 200, and otherwise throws with what the service printed.
 * SIGINT and SIGTERM stop it. `exited` gives its exit code, once the home has been removed.
 */
export async function startService(args) {
  const home = mkdtempSync(join(tmpdir(), "xcode-mcp-bridge-"));
  const child = spawn(process.execPath, [inRepository("dist/main.js"), ...args], {
    env: { ...process.env, XCODE_MCP_BRIDGE_HOME: home },
    stdio: ["ignore", "inherit", "pipe"],
  });

  function stop() {
    child.kill();
    return exited;
  }
  process.on("SIGINT", stop).on("SIGTERM", stop);
  const exited = once(child, "close").then(([code]) => {
    process.off("SIGINT", stop).off("SIGTERM", stop);
    rmSync(home, { recursive: true, force: true });
    return code ?? 1;
  });

  const lastLines = [];
  const listening = new Promise((resolve) => {
    createInterface({ input: child.stderr }).on("line", (line) => {
      if (lastLines.push(line) > 100) lastLines.shift();
      const [, url] = /Listening on (http:\/\/\S+:\d+)/.exec(line) ?? [];
      if (url) resolve(url);
    });
  });
  const log = () => lastLines.join("\n");

  const deadline = AbortSignal.timeout(patienceMs);
  const failWith = (reason) => () => Promise.reject(new Error(reason));
  try {
    await Promise.race([
      listening.then((url) => waitUntilHealthy(url, deadline)),
      exited.then(failWith("it exited")),
      once(deadline, "abort").then(failWith(`it was not healthy after ${patienceMs / 1000} s`)),
    ]);
  } catch (error) {
    await stop();
    throw new Error(`The service did not start: ${error.message}\n${log()}`, { cause: error });
  }
  const isRunning = () => child.exitCode === null && child.signalCode === null;
  return { url: await listening, home, log, isRunning, stop, exited };
}

/** For the top level of a script: the message, without a stack. */
export function exitWith(error) {
  console.error(error.message);
  process.exit(1);
}
