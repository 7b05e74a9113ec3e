/** Serves a simulated Xcode, to try the bridge on any machine. Flags go on to the service. */
import { exitWith, inRepository, startService } from "../support/service.mjs";

const simulator = [process.execPath, inRepository("test/fixtures/simulator/main.mjs")];
const call = {
  jsonrpc: "2.0",
  id: 1,
  method: "tools/call",
  params: { name: "BuildProject", arguments: { tabIdentifier: "windowtab1" } },
};

const args = [...process.argv.slice(2), "--", ...simulator];
const service = await startService(args).catch(exitWith);

console.log(`The bridge is running with a SIMULATED Xcode. Its projects exist only in memory.

  MCP clients:  ${service.url}/mcp
  Health:       ${service.url}/healthz

Build the simulated project from another terminal:

  curl ${service.url}/mcp -H 'Content-Type: application/json' -d '${JSON.stringify(call)}'

Press Ctrl-C to stop.`);

process.exitCode = await service.exited;
if (process.exitCode !== 0) console.error(service.log());
