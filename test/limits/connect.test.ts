import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { launch } from "../support/bridge.ts";
import { freePort } from "../support/ports.mjs";
import { scratchFolder } from "../support/simulator.ts";
import { makeMac } from "../support/xcodeApp.ts";

const reportPeak = `process.on("exit", () =>
  console.log(/VmHWM.*/.exec(require("fs").readFileSync("/proc/self/status", "utf8"))[0]));`;

/** The peak of resident memory, and the file's size, in bytes. */
async function connectWith(projectCount: number) {
  const HOME = scratchFolder();
  const file = join(HOME, ".claude.json");
  const history = Array.from({ length: 200 }, (_, at) => ({ display: `直す\n${at}`, pasted: {} }));
  const projects = Object.fromEntries(
    Array.from({ length: projectCount }, (_, at) => [`/gone/${at}`, { mcpServers: {}, history }]),
  );
  writeFileSync(file, JSON.stringify({ projects }, null, 2));
  writeFileSync(join(HOME, "peak.cjs"), reportPeak);

  const NODE_OPTIONS = `--max-old-space-size=512 --require ${join(HOME, "peak.cjs")}`;
  const env = { ...makeMac().env, HOME, NODE_OPTIONS, CLAUDE_CONFIG_DIR: undefined };
  const args = ["connect", "claude-code", `--port=${await freePort()}`];
  const { code, stdout, stderr } = await launch(args, { env }).exited;
  expect(code, stderr).toBe(0);
  const { mcpServers, ...rest } = JSON.parse(readFileSync(file, "utf8"));
  expect(mcpServers).toHaveProperty("xcode");
  expect(JSON.stringify(rest) === JSON.stringify({ projects })).toBe(true);
  return { peak: Number(/VmHWM:\s*(\d+)/.exec(stdout)[1]) * 1_024, size: statSync(file).size };
}

it.runIf(process.platform === "linux").each([400, 3_900])(
  "connect needs at most ten times the size of a .claude.json with %d projects",
  async (projectCount) => {
    const empty = await connectWith(0);
    const { peak, size } = await connectWith(projectCount);
    expect((peak - empty.peak) / size).toBeLessThan(10);
  },
);
