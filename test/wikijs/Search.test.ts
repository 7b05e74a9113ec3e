import { describe, expect, it } from "vitest";
import { hold, paths, readingKeys, setUp } from "./Harness.ts";

const isRead = ({ method, operation }) => method === "GET" || operation === "WholePage";
const reads = (wiki) => wiki.requests.splice(0).filter(isRead).length;
const found = async (caller, query, options = {}) =>
  paths((await caller.call("search_pages", { query, ...options })).results);

describe.each(["basic", "postgres"])("with the %s engine", (engine) => {
  it.each(readingKeys)("%s finds body text, in Chinese too", async (key) => {
    const { as, wiki } = await setUp();
    wiki.engine = engine;
    const { results, coverage } = await as(key).call("search_pages", {
      query: "PIPELINE zebrafish",
    });
    expect(results).toMatchObject([{ id: 2, url: `${wiki.url}/en/ops/deploy` }]);
    expect(results[0].snippets[0]).toContain("Run the zebrafish pipeline.");
    expect(coverage.bodiesSearched).toBe(coverage.pages);
    expect(await found(as(key), "迁移，蓝绿")).toEqual(["研发/部署"]);
  });
});

describe("a search", () => {
  it("adds the word forms that the wiki's engine knows, by path and not by its ids", async () => {
    const { call, wiki } = await setUp();
    wiki.engine = "postgres";
    expect((await call("search_pages", { query: "reverting" })).results).toMatchObject([{ id: 2 }]);
  });

  it("goes on when the wiki's engine fails", async () => {
    const context = await setUp();
    context.wiki.intercept = ({ operation }, response) =>
      operation === "Search" && response.writeHead(500).end();
    expect(await found(context, "pipeline")).toEqual(["ops/deploy"]);
  });

  it("takes wildcards and quoted phrases literally", async () => {
    const context = await setUp();
    context.wiki.store.add({ path: "stats", content: "Up 100% (a.*b),\nthe  red fox." });
    for (const query of ["%", "(a.*b)", '"the red fox"']) {
      expect(await found(context, query)).toEqual(["stats"]);
    }
    expect(await found(context, '"fox red"')).toEqual([]);
    expect(await context.fail("search_pages", { query: " " })).toContain("at least one word");
  });

  it("reads the text of an HTML page, and not its markup", async () => {
    const context = await setUp();
    context.wiki.store.add({
      path: "visual",
      editor: "ckeditor",
      content: '<p class="fancy">R&amp;D <b>la</b>b</p>',
    });
    expect(await found(context, '"R&D lab"')).toEqual(["visual"]);
    expect(await found(context, "fancy")).toEqual([]);
  });

  it("ranks titles above tags above bodies, in parts", async () => {
    const context = await setUp();
    context.wiki.store.add({ path: "titled", title: "Zebrafish" });
    context.wiki.store.add({ path: "tagged", tags: ["zebrafish"] });
    const first = await context.call("search_pages", { query: "zebrafish", limit: 2 });
    expect(first).toMatchObject({
      total: 4,
      nextOffset: 2,
      results: [{ path: "titled" }, { path: "tagged" }],
    });
    expect(await found(context, "zebrafish", { offset: 2 })).toEqual(["secret/keys", "ops/deploy"]);
  });

  it("keeps to its filters", async () => {
    const context = await setUp();
    expect(await found(context, "zebrafish", { folder: "ops" })).toEqual(["ops/deploy"]);
    expect(await found(context, "unready", { includeDrafts: true })).toEqual(["ops/db/draft"]);
    expect(await found(context, "zebrafish", { tags: ["vault"] })).toEqual(["secret/keys"]);
  });

  it("says which pages it could not read, and asks for them again later", async () => {
    const { as, wiki, advance } = await setUp();
    wiki.keys.READ_PAGES.deniedTag = "vault";
    const search = () => as("READ_PAGES").call("search_pages", { query: "password" });
    const coverage = {
      pages: 5,
      bodiesSearched: 4,
      note: expect.stringContaining("1 pages could not be read"),
    };
    expect(await search()).toMatchObject({ total: 0, coverage });
    delete wiki.keys.READ_PAGES.deniedTag;
    reads(wiki);
    expect(await search()).toMatchObject({ total: 0, coverage });
    expect(reads(wiki)).toBe(0);
    await advance("5 minutes");
    expect(await search()).toMatchObject({ total: 1 });
  });

  it("answers with what it has when time runs out, and the next one reads on", async () => {
    const { as, wiki, advance } = await setUp();
    const search = () => as("READ_SOURCE").call("search_pages", { query: "zebrafish" });
    await as("READ_SOURCE").call("search_pages", { query: "zebrafish", folder: "ops" });
    const release = hold(wiki, isRead);
    const first = search();
    await expect
      .poll(() => wiki.inFlight === 3 && wiki.requests.slice(-3).every(isRead))
      .toBe(true);
    await advance("20 seconds");
    expect(await first).toMatchObject({
      total: 1,
      coverage: { pages: 5, bodiesSearched: 2, note: expect.stringContaining("Search again") },
    });
    release();
    expect(await search()).toMatchObject({ total: 2, coverage: { bodiesSearched: 5 } });
  });

  it("of 5,000 pages makes few requests at once, and a second reads only what changed", async () => {
    const { as, wiki, pages } = await setUp();
    for (let n = 0; n < 5000; n++) {
      wiki.store.add({ path: `bulk/p${n}`, content: `Filler item-${n}.` });
    }
    const caller = as("READ_SOURCE");
    const progress = [];
    const onProgress = (params) => progress.push(params.get("progress"));
    const [first] = await Promise.all([
      caller.call("search_pages", { query: "item-4999" }, { onProgress }),
      caller.call("search_pages", { query: "filler" }),
    ]);
    expect(first).toMatchObject({ total: 1, coverage: { pages: 5005, bodiesSearched: 5005 } });
    expect(progress.at(-1)).toBe("5000");
    expect(wiki.mostInFlight).toBeLessThanOrEqual(8);
    expect(wiki.requests.splice(0).filter(({ method }) => method === "GET")).toHaveLength(5005);

    wiki.store.edit(pages.home, { content: "Now with item-4999." });
    expect(await found(caller, "item-4999")).toEqual(["home", "bulk/p4999"]);
    expect(wiki.requests.filter(({ method }) => method === "GET")).toMatchObject([
      { route: "/d/en/home" },
    ]);
  }, 180_000);
});

describe("text kept from a search", () => {
  const warmed = async () => {
    const context = await setUp();
    expect(await found(context.as("READ_SOURCE"), "password")).toEqual(["secret/keys"]);
    reads(context.wiki);
    return { ...context, key: context.wiki.keys.READ_SOURCE, reader: context.as("READ_SOURCE") };
  };

  it("serves no other key", async () => {
    const { as, wiki } = await warmed();
    expect(await found(as("EDITOR"), "password")).toEqual([]);
    expect(reads(wiki)).toBe(4);
  });

  it.each([{ deniedPath: "secret" }, { deniedTag: "vault" }])(
    "is not shown after the rule %o",
    async (rule) => {
      const { reader, key } = await warmed();
      Object.assign(key, rule);
      expect(await reader.call("search_pages", { query: "password" })).toMatchObject({
        results: [],
        total: 0,
      });
    },
  );

  it("ends with the key's revocation", async () => {
    const { reader, key, wiki } = await warmed();
    key.state = "revoked";
    expect(await reader.fail("search_pages", { query: "password" })).toContain("revoked");
    delete key.state;
    await found(reader, "password");
    expect(reads(wiki)).toBeGreaterThanOrEqual(5);
  });

  it("ends after an idle hour, or on reconnect", async () => {
    const { reader, wiki, advance, run, upstream } = await warmed();
    for (const end of [() => advance("61 minutes"), () => run(upstream.reconnect)]) {
      await end();
      await found(reader, "password");
      expect(reads(wiki)).toBeGreaterThanOrEqual(5);
    }
  });
});
