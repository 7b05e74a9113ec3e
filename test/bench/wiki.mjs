/** The first answers from a slow wiki. Then searches with five keys: time against the wiki's own list, and memory. */
import { build } from "esbuild";
import { fork } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { scratch, startServer } from "../load/measured.mjs";
import { inRepository } from "../support/service.mjs";
import { median, megabytes, printTable, withSpread } from "./report.mjs";

const keys = ["READ_SOURCE", "READ_PAGES", "WRITER", "READ_MANAGE", "FULL"];
const tuning = JSON.parse(readFileSync(inRepository("test/captures/wikijs-queries/tuning.json")));
const queries = tuning.filter((_, index) => index % 2 === 0);

/** In a process of its own, as a wiki is. Node 20 runs no TypeScript, so it is bundled first. */
async function startWiki(pages, showMillis) {
  const outfile = join(scratch, "wiki.mjs");
  const entryPoints = [inRepository("test/bench/largeWiki.ts")];
  await build({ entryPoints, outfile, bundle: true, platform: "node", format: "esm" });
  copyFileSync(inRepository("test/fixtures/wiki/schema.graphql"), join(scratch, "schema.graphql"));
  const SHARED_DIR = process.env.SHARED_DIR ?? inRepository("../shared");
  const child = fork(outfile, [pages, showMillis], {
    env: { ...process.env, SHARED_DIR, NODE_ENV: "production" },
  });
  const [about] = await once(child, "message");
  return { ...about, stop: () => child.kill() };
}

async function timed(url, key, body, headers = {}) {
  const began = performance.now();
  const response = await fetch(url, {
    method: "POST",
    headers: { authorization: `Bearer ${key}`, "content-type": "application/json", ...headers },
    body: JSON.stringify(body),
  });
  const text = await response.text();
  return { text, millis: performance.now() - began };
}

async function call(port, key, name, input) {
  const revision = "2026-07-28";
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": revision,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const params = { name, arguments: input, _meta };
  const { text, millis } = await timed(
    `http://127.0.0.1:${port}/mcp`,
    key,
    { jsonrpc: "2.0", id: 1, method: "tools/call", params },
    {
      accept: "application/json, text/event-stream",
      "mcp-protocol-version": revision,
      "mcp-method": "tools/call",
      "mcp-name": params.name,
    },
  );
  const output = JSON.parse(/\{"jsonrpc".*"result".*/.exec(text)?.[0] ?? text).result
    ?.structuredContent;
  if (!(output?.total > 0)) throw new Error(`Nothing found: ${text.slice(0, 500)}`);
  return { millis, ...output };
}

const search = (port, key, query) => call(port, key, "search_pages", { query });

/** The time until the key's searches cover every page. */
async function warmUp(port, key) {
  const began = performance.now();
  while (!(await search(port, key, "install")).coverage.isComplete) await sleep(1000);
  return (performance.now() - began) / 1000;
}

const serve = ({ url }) =>
  startServer((port) => [inRepository("dist/main.js"), "--port", port, "--wikijs", url], {
    nodeOptions: ["--expose-gc"],
  });

async function firstAnswers(wiki) {
  const server = await serve(wiki);
  const list = await call(server.port, keys[0], "list_pages", {});
  const { millis, coverage } = await search(server.port, keys[1], "install");
  await server.stop();
  return {
    "A new key's first list (s)": list.millis / 1000,
    "The first search (s)": millis / 1000,
    "Pages read by then": coverage.bodiesSearched,
  };
}

const aSave = {
  query: `mutation { pages { update(id: 1, content: "Saved.", tags: [], isPublished: true) {
    responseResult { succeeded }
  } } }`,
};

/** `wiki` has a `url`, and the `listQuery` that the service sends it. */
async function searches(wiki) {
  const server = await serve(wiki);
  const [first, ...others] = keys;

  async function warmSearches(using, before = () => {}) {
    const [times, lists] = [[], []];
    for (const [index, { query }] of queries.entries()) {
      const key = using[index % using.length];
      await before();
      times.push((await search(server.port, key, query)).millis);
      lists.push((await timed(`${wiki.url}/graphql`, key, { query: wiki.listQuery })).millis);
    }
    return { search: median(times), list: median(lists), ...(await server.usage()) };
  }

  const coldSeconds = await warmUp(server.port, first);
  const one = await warmSearches([first]);
  for (const key of others) await warmUp(server.port, key);
  const five = await warmSearches(keys);
  const saved = await warmSearches(keys, () => timed(`${wiki.url}/graphql`, "FULL", aSave));
  await server.stop();

  return {
    "First key, until every page is read (s)": coldSeconds,
    "The wiki lists its pages (ms)": five.list,
    "A warm search, five keys in turn (ms)": five.search,
    "Search ÷ list": five.search / five.list,
    "The same, each just after a save": saved.search / saved.list,
    "Heap with one key (MB)": megabytes(one.heap),
    "Heap, five keys ÷ one": five.heap / one.heap,
    "Resident with one key (MB)": megabytes(one.rss),
    "Resident, five keys ÷ one": five.rss / one.rss,
  };
}

export async function measureWiki(rounds) {
  for (const [pages, showMillis, measure] of [
    [2000, 20, firstAnswers],
    [2000, 0, searches],
    [5000, 0, searches],
  ]) {
    const wiki = await startWiki(pages, showMillis);
    const results = [];
    try {
      while (results.length < Math.min(rounds, 3)) results.push(await measure(wiki));
    } finally {
      wiki.stop();
    }
    printTable(
      [`${pages.toLocaleString("en-US")} pages, ${showMillis} ms to show one`, "The stand-in"],
      Object.keys(results[0]).map((name) => [name, withSpread(results.map((each) => each[name]))]),
    );
  }
}
