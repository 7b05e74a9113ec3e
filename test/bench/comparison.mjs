/** The same work through each relay, in turns, so that a noisy moment hits all alike. */
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "../load/clients.mjs";
import { startServer } from "../load/measured.mjs";
import { contenders } from "./contenders.mjs";
import { median, megabytes, printTable, withSpread } from "./report.mjs";
import * as work from "./workloads.mjs";

const atOnce = (client) => Array.from({ length: 16 }, () => client);

/** `target` is the most that ours may be, as a share of the best peer's. */
const figures = {
  cpuMcp: { title: "CPU per call over `/mcp`, 16 at once (µs)", target: 1 / 3 },
  cpuSse: { title: "The same over `/sse` (µs)", target: 2 / 3 },
  roundTrip: { title: "Round trip, one at a time (ms)", target: 1 },
  large: { title: "An 8 MB result, end to end (ms)", target: 1 / 4 },
  start: { title: "Start to listening (ms)", target: 1 / 2 },
  memory: { title: "Idle memory (MB)", target: 3 / 4 },
  list: { title: "`tools/list`, 20 tools (ms)" },
};

async function withWarmServer(argsFor, transport, measure) {
  const server = await startServer(argsFor(transport));
  const client = await connect(transport, server.port);
  await work.echo(client);
  await sleep(1_000);
  const { rss } = await server.usage();

  await work.cpuMicrosPerCall(server, atOnce(client), 10_000);
  const cpu = await work.cpuMicrosPerCall(server, atOnce(client), 10_000);
  const results = await measure({ server, client, rss, cpu });
  client.destroy();
  await server.stop();
  return results;
}

async function measureOnce(argsFor) {
  const overMcp = await withWarmServer(argsFor, "mcp", async ({ server, client, rss, cpu }) => ({
    start: server.startMillis,
    memory: megabytes(rss),
    cpuMcp: cpu,
    roundTrip: await work.medianMillis(1_000, () => work.echo(client)),
    list: await work.medianMillis(200, () => work.listTools(client)),
    large: median([
      await work.fetchLog(client, 8e6),
      await work.fetchLog(client, 8e6),
      await work.fetchLog(client, 8e6),
    ]),
  }));
  return { ...overMcp, cpuSse: await withWarmServer(argsFor, "sse", ({ cpu }) => cpu) };
}

export async function compare(rounds) {
  const names = Object.keys(contenders);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < rounds; round++) {
    console.error(`Round ${round + 1} of ${rounds}`);
    for (const name of round % 2 === 0 ? names : names.toReversed()) {
      samples[name].push(await measureOnce(contenders[name]));
    }
  }

  const rows = Object.entries(figures).map(([key, { title, target }]) => {
    const valuesOf = (name) => samples[name].map((sample) => sample[key]);
    const [floor, proxy, gateway, ours] = names.map((name) => median(valuesOf(name)));
    const share = ours / Math.min(proxy, gateway);
    const verdict = target ? `${target.toFixed(2)}: ${share <= target ? "met" : "missed"}` : "";
    const cells = names.map((name) => withSpread(valuesOf(name)));
    return [title, ...cells, (ours / floor).toFixed(2), share.toFixed(2), verdict];
  });
  printTable(["", ...names, "ours ÷ floor", "ours ÷ best peer", "target"], rows);
}
