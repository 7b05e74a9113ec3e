/** The same work through each relay, in turns, so that a noisy moment hits all alike. */
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../load/clients.mjs";
import { startServer } from "../load/measured.mjs";
import { contenders } from "./contenders.mjs";
import { median, megabytes, printTable, withSpread } from "./report.mjs";
import * as work from "./workloads.mjs";

const atOnce = (client) => Array.from({ length: 16 }, () => client);

const figures = {
  cpuMcp: "CPU per call over `/mcp`, 16 at once (µs)",
  cpuSse: "The same over `/sse` (µs)",
  roundTripMcp: "Round trip over `/mcp`, one at a time (ms)",
  roundTripSse: "The same over `/sse` (ms)",
  large: "An 8 MB result, end to end (ms)",
  start: "Start to listening (ms)",
  memory: "Idle memory (MB)",
  busyMemory: "Memory after those calls over `/mcp` (MB)",
  list: "`tools/list`, 20 tools (ms)",
};

async function withWarmServer(argsFor, transport, measure) {
  const server = await startServer(argsFor(transport));
  const client = await connect(transport, server.port);
  await work.echo(client);
  await sleep(1_000);
  const { rss } = await server.usage();

  await work.cpuMicrosPerCall(server, atOnce(client), 2_000);
  const cpu = await work.cpuMicrosPerCall(server, atOnce(client), 10_000);
  const roundTrip = await work.medianMillis(2_000, () => work.echo(client));
  const results = await measure({ server, client, rss, cpu, roundTrip });
  client.destroy();
  await server.stop();
  return results;
}

const overMcp = async ({ server, client, rss, cpu, roundTrip }) => ({
  start: server.startMillis,
  memory: megabytes(rss),
  busyMemory: megabytes((await server.usage()).rss),
  cpuMcp: cpu,
  roundTripMcp: roundTrip,
  list: await work.medianMillis(200, () => work.listTools(client)),
  large: median([
    await work.fetchLog(client, 8e6),
    await work.fetchLog(client, 8e6),
    await work.fetchLog(client, 8e6),
  ]),
});

const overSse = ({ cpu, roundTrip }) => ({ cpuSse: cpu, roundTripSse: roundTrip });

const measureOnce = async (argsFor) => ({
  ...(await withWarmServer(argsFor, "mcp", overMcp)),
  ...(await withWarmServer(argsFor, "sse", overSse)),
});

export async function compare(rounds) {
  const names = Object.keys(contenders);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    console.error(`Round ${round + 1} of ${rounds}`);
    for (const name of round % 2 === 0 ? names : names.toReversed()) {
      samples[name].push(await measureOnce(contenders[name]));
    }
  }

  const rows = Object.entries(figures).map(([key, title]) => {
    const valuesOf = (name) => samples[name].map((sample) => sample[key]);
    const [floor, proxy, gateway, ours] = names.map((name) => median(valuesOf(name)));
    const ratios = { floor: ours / floor, peer: ours / Math.min(proxy, gateway) };
    const cells = names.map((name) => withSpread(valuesOf(name)));
    return [title, ...cells, ratios.floor.toFixed(2), ratios.peer.toFixed(2)];
  });
  printTable(["", ...names, "ours ÷ floor", "ours ÷ best peer"], rows);
}
