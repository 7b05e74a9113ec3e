/** npm run soak [-- --calls N] [--clients N] [--seed N] */
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { ourService, scratch, startServer } from "../load/measured.mjs";
import { makeRandom } from "../support/random.mjs";
import { inRepository } from "../support/service.mjs";
import { runAgent } from "./agent.mjs";

const option = (value) => ({ type: "string", default: value });
const { values } = parseArgs({
  options: { calls: option("1000000"), clients: option("200"), seed: option("1") },
});
const [calls, clients, seed] = [values.calls, values.clients, values.seed].map(Number);

const warmUpCalls = 25_000;
/** Compiled code and V8's caches still grow a little after the warm-up. */
const heapSlack = 3e6;

setTimeout(() => assert.fail("The soak is stuck."), 10 * 60_000 + calls * 3).unref();

const upstream = [process.execPath, inRepository("test/soak/unruly.mjs"), scratch, String(seed)];
const service = await startServer(ourService(upstream, ["--call-timeout", "5"]), {
  nodeOptions: ["--expose-gc", "--max-old-space-size=192"],
});
const tally = { calls: 0, answered: 0, failed: 0, cancelled: 0, stalled: 0, vanished: 0 };

/** A stdio client is a whole process, so there are fewer of them. */
const transportOf = (index) =>
  index % 25 === 0 ? "stdio" : ["mcp", "sse", "stateless"][index % 3];

const runAgents = (total) =>
  Promise.all(
    Array.from({ length: clients }, (_, index) => {
      const random = makeRandom(seed * 100_003 + total + index);
      return runAgent({ transport: transportOf(index), port: service.port, random, tally, total });
    }),
  );

/** What the service holds once its clients have gone and it has stopped waiting for late replies. */
async function atRest() {
  await sleep(32_000);
  // Each reading collects garbage, but the buffers that it finds dead are freed only afterwards.
  await service.usage();
  await sleep(1_000);
  const { heap, descriptors } = await service.usage();
  const url = `http://127.0.0.1:${service.port}/status`;
  const { servers } = await (await fetch(url, { headers: { connection: "close" } })).json();
  const [{ clients, activeCount, state }] = servers;
  const sessions = clients.filter(({ revision }) => revision !== "2026-07-28").length;
  return { heap, tables: { descriptors, sessions, activeCount, state: state.name } };
}

const linesOf = (name) => readFileSync(join(scratch, name), "utf8").trimEnd().split("\n");

await runAgents(warmUpCalls);
const before = await atRest();
await runAgents(tally.calls + calls);
const after = await atRest();
await service.stop();

const received = linesOf("received");
const starts = linesOf("starts");
console.log({ seed, clients, ...tally, children: starts.length, before, after });

assert.equal(new Set(received).size, received.length, "A call was sent upstream twice.");
assert.ok(starts.length > 1, "The child was never killed, so the run proves little.");
assert.ok(!starts.includes("overlap"), "Two children ran at once.");
assert.deepEqual(after.tables, { ...before.tables, sessions: 0, activeCount: 0, state: "ready" });
assert.ok(after.heap < before.heap + heapSlack, "The heap has grown.");
console.log("The soak passed.");
