/** Random wikis and keys: whatever the wiki's own routes refuse a key leaves no trace in its results. */
import { expect, it } from "vitest";
import { browse } from "../../fixtures/wiki/Web.ts";
import { connect, startWiki } from "../Harness.ts";

const rights = ["read:source", "read:history", "write:pages", "manage:pages", "delete:pages"];
const tags = ["red", "blue", "green"];
const folders = ["faq", "ops", "ops/db", "db"];
const endings = ["", "", "", "?", ":x", "*", '"', "%41", "#"];
const states = [
  {},
  {},
  {},
  { isPublished: false },
  { publishStartDate: "2999-01-01" },
  { publishEndDate: "2001-01-01" },
];

const chance = (seed: number) => {
  let state = seed * 7919;
  const below = (limit: number) => (state = (state * 48271) % 2147483647) % limit;
  const pick = (choices) => choices[below(choices.length)];
  return { below, pick, some: (choices) => choices.filter(() => below(2)) };
};

const randomKey = ({ pick, some }) => ({
  rights: ["read:pages", ...some(rights)],
  deniedPath: pick([undefined, undefined, ...folders]),
  deniedTag: pick([undefined, ...tags]),
  deniedTagRights: pick([undefined, ["read:pages"], some(rights)]),
  allowedPath: pick([undefined, "faq/p1", "ops/p2"]),
});

/** The same seed gives the same wiki. A stronger key has searched, and the key had other rights before. */
const build = async (seed: number) => {
  const random = chance(seed);
  const { below, pick, some } = random;
  const wiki = await startWiki();
  wiki.store.add({ path: "home" });
  for (let n = 0; n < 14; n++) {
    wiki.store.add({
      path: `${pick(folders)}/p${n}${pick(endings)}`,
      locale: pick(["en", "en", "zh"]),
      title: `Title mark${n}x`,
      description: `About mark${n}x`,
      content: `Shared text mark${n}x, and [home](/en/home).`,
      tags: [...some(tags), ...(below(2) ? [`mark${n}x`] : [])],
      ...pick(states),
    });
  }
  const { as, request } = await connect(wiki.url);
  wiki.keys.KEY = randomKey(random);
  for (const key of ["FULL", "KEY"]) {
    await as(key).call("search_pages", { query: "shared", includeDrafts: true });
  }
  wiki.keys.KEY = randomKey(random);
  return { wiki, request };
};

const isShown = ({ store, keys }, { id, locale, path }) =>
  ["", "/s"].some((prefix) => {
    const [status, body] = browse(
      store,
      keys.KEY,
      `${prefix}/${locale}/${encodeURIComponent(path)}`,
    );
    const permissions = /effective-permissions="(.*?)"/.exec(body)?.[1] ?? "";
    return (
      status === 200 &&
      body.includes(`:page-id="${id}"`) &&
      JSON.parse(atob(permissions)).pages.read
    );
  });

const callsAbout = (hidden) => [
  ...[true, false].flatMap((includeDrafts) => [
    ["search_pages", { query: "shared", limit: 50, includeDrafts }],
    ["list_pages", { includeDrafts }],
    ["list_pages", { limit: 2, offset: 2, includeDrafts }],
    ["page_tree", { depth: 3, includeDrafts }],
    ["list_tags", { includeDrafts }],
  ]),
  ["get_page", { path: "home", backlinks: true }],
  ...folders.map((path) => ["get_page", { path }]),
  ...hidden.slice(0, 3).flatMap(({ id, title }) => [
    ["search_pages", { query: `"${title}"`, includeDrafts: true }],
    ["get_page", { id }],
    ["page_history", { id }],
    ["edit_page", { id, append: "More." }],
    ["restore_page", { id, versionId: 1 }],
    ["move_page", { id, newPath: "open" }],
    ["delete_page", { id }],
  ]),
  ["move_page", { path: "home", newPath: "start" }],
  ["delete_page", { id: 1 }],
];

const resultsOf = async ({ wiki, request }, calls) => {
  const results = [];
  for (const [name, input] of calls) {
    const { content, structuredContent } = await request(
      "tools/call",
      { name, arguments: input },
      "KEY",
    );
    // How common a word is in hidden pages may sway the order of hits.
    structuredContent?.results?.sort((a, b) => a.id - b.id);
    results.push(JSON.stringify(structuredContent ?? content).replaceAll(wiki.url, ""));
  }
  return results;
};

const seeds = Array.from({ length: Number(process.env.WIKI_SEEDS ?? 5) }, (_, index) => index + 1);

it.each(seeds)(
  "with seed %i, a key's results are those of a wiki without the rest",
  async (seed) => {
    const [whole, pruned] = [await build(seed), await build(seed)];
    const pages = [...whole.wiki.store.pages.values()].slice(1);
    const [shown, hidden] = [true, false].map((wanted) =>
      pages.filter((page) => isShown(whole.wiki, page) === wanted),
    );
    for (const { id } of hidden) pruned.wiki.store.pages.delete(id);

    const calls = callsAbout(hidden);
    const results = await resultsOf(whole, calls);
    for (const { title } of hidden) expect(results.join()).not.toContain(title.slice(6));
    expect(results).toEqual(await resultsOf(pruned, calls));
    expect(JSON.parse(results[1]).total).toBe(shown.length + 1);
  },
);
