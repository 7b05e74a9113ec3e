/** Four worktrees each run a 5 s test: with a simulator each, and taking turns on one. */
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { launchXcode } from "../fixtures/simulator/mac/apps.mjs";
import { createProject } from "../fixtures/simulator/mac/template.mjs";
import { connect } from "../load/clients.mjs";
import { ourService, startServer } from "../load/measured.mjs";
import { inRepository } from "../support/service.mjs";
import { printTable, withSpread } from "./report.mjs";
import { approvedXcode, call } from "./simulator.mjs";

const worktrees = ["login", "cart", "search", "profile"];

/** The seconds until all have finished: the first time, which makes and boots the simulators, and the second. */
async function measureOnce(flags) {
  const { state, args } = approvedXcode("27.0");
  const folder = state.disk();
  const paths = worktrees.map((name) =>
    createProject(join(folder, name), { name: "Shop", git: "worktree" }),
  );
  state.update((mac) => {
    launchXcode(mac, folder, { pid: 0, app: "Xcode", profile: "27.0", windows: paths });
    mac.buildMs.all = 5_000;
  });
  const xcrun = [process.execPath, inRepository("test/fixtures/simulator/xcrun.mjs"), folder];
  const script = `#!/bin/sh\nexec ${xcrun.map((word) => `"${word}"`).join(" ")} "$@"\n`;
  writeFileSync(join(folder, "xcrun"), script, { mode: 0o755 });

  const command = [process.execPath, ...args, "--calls", "concurrent"];
  const extraEnv = { PATH: folder + delimiter + process.env.PATH };
  const server = await startServer(ourService(command, flags), { extraEnv });
  const agents = await Promise.all(paths.map(() => connect("mcp", server.port)));
  await call(agents[0], "XcodeListWorkspaces");

  async function testAll() {
    const start = performance.now();
    const results = await Promise.all(
      agents.map((agent, n) => call(agent, "RunAllTests", { workspaceIdentifier: paths[n] })),
    );
    for (const { structuredContent } of results) assert.equal(structuredContent.counts.failed, 0);
    return (performance.now() - start) / 1000;
  }
  const seconds = [await testAll(), await testAll()];
  for (const agent of agents) agent.destroy();
  await server.stop();
  return seconds;
}

export async function measureDevices(rounds) {
  const samples = [];
  while (samples.length < rounds) {
    samples.push({
      own: await measureOnce([]),
      shared: await measureOnce(["--shared-simulators"]),
    });
  }
  const rows = ["First run", "Next run"].map((name, n) => [
    name,
    withSpread(samples.map(({ own }) => own[n])),
    withSpread(samples.map(({ shared }) => shared[n])),
    withSpread(samples.map(({ own, shared }) => own[n] / shared[n])),
  ]);
  printTable(["", "A simulator each (s)", "Turns on one (s)", "Ratio"], rows);
}
