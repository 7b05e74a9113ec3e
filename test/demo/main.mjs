/** Serves a simulated Xcode, to try the bridge on any machine. Flags go on to the service. */
import { fork } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { impliedPid, launchXcode } from "../fixtures/simulator/mac/apps.mjs";
import { createProject } from "../fixtures/simulator/mac/template.mjs";
import { toFlags } from "../fixtures/simulator/options.mjs";
import { folderState } from "../fixtures/simulator/state.mjs";
import { exitWith, inRepository, startService } from "../support/service.mjs";

const profile = "27.0";
const mac = realpathSync(mkdtempSync(join(tmpdir(), "xcode-demo-")));
process.on("exit", () => rmSync(mac, { recursive: true, force: true, maxRetries: 3 }));

const worktrees = { feature: "shop-login", test: "shop-cart", review: "shop-search" };
const projects = Object.values(worktrees).map((name) =>
  createProject(join(mac, name), { name: "Shop", git: "worktree" }),
);

writeFileSync(
  join(dirname(projects[2]), "Shop/Search.swift"),
  `#error("Cannot find 'query' in scope")\n`,
);

// The third worktree has no window, so the service has to open it.
folderState(mac).update((state) => {
  launchXcode(state, mac, {
    pid: impliedPid,
    app: "Xcode",
    profile,
    windows: projects.slice(0, 2),
  });
  state.approvedAt = Date.now();
});

const options = {
  profile,
  state: mac,
  buildMs: 10_000,
  calls: "concurrent",
  progress: "periodic",
  progressMs: 500,
};
const simulator = [
  process.execPath,
  inRepository("test/fixtures/simulator/main.mjs"),
  ...toFlags(options),
];
const service = await startService([...process.argv.slice(2), "--", ...simulator]).catch(exitWith);

const agents = Object.keys(worktrees).map((role, index) =>
  fork(inRepository("test/demo/agent.mjs"), [service.url, role], {
    cwd: dirname(projects[index]),
    env: { ...process.env, XCODE_MCP_BRIDGE_HOME: service.home },
  }),
);

const call = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "BuildProject" } };

console.log(`The bridge is running with a SIMULATED Xcode.

  Status page:  ${service.url}/
  MCP clients:  ${service.url}/mcp
  Health:       ${service.url}/healthz

Queue a build of your own from another terminal, or press Ctrl-C to stop:

  cd ${dirname(projects[0])}
  curl ${service.url}/mcp -d '${JSON.stringify(call)}'

Three scripted agents are at work, each in a worktree of its own. None names a tab:
`);

process.exitCode = await service.exited;
for (const agent of agents) agent.kill();
if (process.exitCode !== 0) console.error(service.log());
