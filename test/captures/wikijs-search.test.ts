/** Scores search_pages on real pages. The queries are model-labelled; docs/wikijs.md has the method. */
import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { connect, startWiki } from "../wikijs/Harness.ts";
import { readShared, readSharedGzip } from "./shared.ts";

const ours = (name: string) =>
  JSON.parse(readFileSync(new URL(`wikijs-queries/${name}.json`, import.meta.url), "utf8"));

const sets = {
  tuning: ours("tuning"),
  "held-out": ours("held-out"),
  sample: readShared("wikijs/search/queries.json"),
};

const share = (ranks: number[], within: number) =>
  ranks.filter((rank) => rank >= 1 && rank <= within).length / ranks.length;

it("puts the right page first for 80% of unseen queries, and in the top five for 95%", async () => {
  const wiki = await startWiki();
  for (const page of readSharedGzip("wikijs/search/pages.json.gz")) wiki.store.add(page);
  const { call } = (await connect(wiki.url)).as("READ_PAGES");

  const scores = [];
  for (const [name, queries] of Object.entries(sets)) {
    const ranks = [];
    for (const { query, expected } of queries) {
      const { results } = await call("search_pages", { query, limit: 5 });
      const found = results.map(({ locale, path }) => `${locale}/${path}`);
      ranks.push(found.findIndex((page) => expected.includes(page)) + 1);
    }
    scores.push({ name, queries: ranks.length, first: share(ranks, 1), topFive: share(ranks, 5) });
  }
  console.table(scores);
  const unseen = scores.filter(({ name }) => name !== "tuning");
  expect(unseen.filter(({ first, topFive }) => !(first >= 0.8 && topFive >= 0.95))).toEqual([]);
}, 300_000);
