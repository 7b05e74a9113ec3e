/** What the service adds to a call to Xcode that names no workspace, with the simulator as Xcode. */
import { dirname } from "node:path";
import { connect } from "../load/clients.mjs";
import { ourService, startServer } from "../load/measured.mjs";
import { inRepository } from "../support/service.mjs";
import { median, printTable, withSpread } from "./report.mjs";
import { approvedXcode, argumentsOf, call, workspaceOf } from "./simulator.mjs";
import { medianMillis } from "./workloads.mjs";

async function firstCallMillis(port, tool) {
  const client = await connect("stateless", port);
  const millis = await medianMillis(1, () => call(client, tool, argumentsOf(tool)));
  client.destroy();
  return millis;
}

async function measureOnce(profile, tool) {
  const direct = await connect("direct", approvedXcode(profile).args);
  await direct.ask("tools/list", {});
  const { named } = await workspaceOf(direct, profile);

  const server = await startServer(ourService([process.execPath, ...approvedXcode(profile).args]));
  const visitor = await connect("mcp", server.port);
  // The service finds an agent's project from the folder of its process.
  process.chdir(dirname((await workspaceOf(visitor, profile)).path));
  visitor.destroy();
  const agent = await connect("stateless", server.port);

  const millisOf = async (client, workspace) => {
    const args = { ...workspace, ...argumentsOf(tool) };
    await call(client, "XcodeWrite", { ...workspace, ...argumentsOf("XcodeWrite") });
    await medianMillis(2_000, () => call(client, tool, args));
    return medianMillis(1_000, () => call(client, tool, args));
  };
  const alone = await millisOf(direct, named);
  const list = await medianMillis(1_000, () => workspaceOf(direct, profile));
  const through = await millisOf(agent);
  const firsts = [];
  while (firsts.length < 9) firsts.push(await firstCallMillis(server.port, tool));

  process.chdir(inRepository("."));
  agent.destroy();
  await Promise.all([direct.destroy(), server.stop()]);
  return [alone, through, through - alone, list, median(firsts)];
}

export async function measureXcodeCalls(rounds) {
  const rows = [];
  for (const profile of ["26.6", "27.0"]) {
    for (const tool of ["XcodeRead", "XcodeWrite"]) {
      const samples = [];
      while (samples.length < rounds) samples.push(await measureOnce(profile, tool));
      const cells = samples[0].map((_, column) => withSpread(samples.map((row) => row[column])));
      rows.push([`\`${tool}\` on ${profile}`, ...cells]);
    }
  }
  const headings = [
    "Directly over stdio (ms)",
    "Through the service (ms)",
    "Added (ms)",
    "A list of workspaces, directly (ms)",
    "A new connection's first call (ms)",
  ];
  printTable(["", ...headings], rows);
}
