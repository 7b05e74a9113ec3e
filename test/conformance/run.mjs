/** Runs the official conformance suite against the bridge, which serves a legacy stdio fixture. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { exitWith, inRepository, startService } from "../support/service.mjs";

const revisions = ["2025-11-25", "2026-07-28"];
const suite = inRepository("node_modules/@modelcontextprotocol/conformance/dist/index.js");
const fixture = inRepository("test/fixtures/conformance/main.mjs");

if (Number.parseInt(process.versions.node) < 22) {
  exitWith(new Error(`The conformance suite needs Node 22 or newer; this is ${process.version}.`));
}

async function passes(service, revision) {
  const args = [suite, "server", "--url", `${service.url}/mcp`, "--requirements", revision];
  // Run in the scratch home, so that whatever the suite writes goes away with it.
  const run = spawn(process.execPath, args, { cwd: service.home, stdio: "inherit" });
  service.exited.then(() => run.kill());
  const [code] = await once(run, "exit");
  return code === 0;
}

const flags = ["--port", "0", "--allow-sampling", "--allow-elicitation", "--allow-roots"];
const service = await startService([...flags, "--", process.execPath, fixture]).catch(exitWith);

const failed = [];
for (const revision of revisions) {
  if (!service.isRunning() || !(await passes(service, revision))) failed.push(revision);
}
await service.stop();

if (failed.length > 0) {
  const log = `The end of the bridge's log:\n${service.log()}`;
  exitWith(new Error(`\n${log}\n\nConformance failed for ${failed.join(" and ")}.`));
}
console.log(`\nConformance passed for ${revisions.join(" and ")}.`);
