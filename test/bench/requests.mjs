/** How many requests of its own the service sends to Xcode for one call. The simulator counts them. */
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../load/clients.mjs";
import { ourService, startServer } from "../load/measured.mjs";
import { printTable } from "./report.mjs";
import { approvedXcode, argumentsOf, call, workspaceOf } from "./simulator.mjs";

const profiles = ["26.3", "26.6", "27.0"];
const tools = ["XcodeWrite", "XcodeRead", "BuildProject", "RunAllTests"];

/** Longer than the service goes by one list of the windows, so that no call is spared its request. */
const pauseMs = 1_100;

async function countOn(profile) {
  const { state, args } = approvedXcode(profile);
  const server = await startServer(ourService([process.execPath, ...args]));
  const client = await connect("mcp", server.port);
  const { named } = await workspaceOf(client, profile);
  const received = () => state.journal().filter(({ event }) => event === "callBegan").length;

  const counts = [];
  for (const tool of tools) {
    await sleep(pauseMs);
    const before = received();
    await call(client, tool, { ...named, ...argumentsOf(tool) });
    counts.push(received() - before - 1);
  }
  client.destroy();
  await server.stop();
  return counts;
}

export async function countRequests() {
  const rows = [];
  for (const profile of profiles) rows.push([profile, ...(await countOn(profile))]);
  printTable(["Extra requests on Xcode", ...tools.map((tool) => `\`${tool}\``)], rows);
}
