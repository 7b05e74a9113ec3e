/** The work that is measured. Every reply is checked. */
import assert from "node:assert/strict";
import { buildLog, toolCount } from "./payloads.mjs";
import { median } from "./report.mjs";

let echoCount = 0;

export async function echo(client) {
  const text = `message ${++echoCount}`;
  const reply = await client.ask("tools/call", { name: "echo", arguments: { text } });
  assert.equal(reply.result?.content[0].text, text);
}

export async function listTools(client) {
  const reply = await client.ask("tools/list", {});
  assert.equal(reply.result?.tools.length, toolCount);
}

/** Milliseconds from the request to the parsed reply. */
export async function fetchLog(client, bytes) {
  const began = performance.now();
  const reply = await client.ask("tools/call", { name: "log", arguments: { bytes } });
  const millis = performance.now() - began;
  assert.ok(reply.result?.content[0].text === buildLog(bytes), "the large result differs");
  return millis;
}

/** The server's own CPU for each of `count` echoes, made by all of `clients` at once. */
export async function cpuMicrosPerCall(server, clients, count) {
  const before = await server.usage();
  let left = count;
  await Promise.all(
    clients.map(async (client) => {
      while (left-- > 0) await echo(client);
    }),
  );
  return ((await server.usage()).cpuMicros - before.cpuMicros) / count;
}

export async function medianMillis(count, work) {
  const times = [];
  while (times.length < count) {
    const began = performance.now();
    await work();
    times.push(performance.now() - began);
  }
  return median(times);
}
