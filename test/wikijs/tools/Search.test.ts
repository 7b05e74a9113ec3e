import { describe, expect, it } from "vitest";
import * as Index from "../../../src/wikijs/search/Index.ts";
import { found, hold, readingKeys, setUp } from "../Harness.ts";

const isRead = ({ method }) => method === "GET";
const reads = (wiki) => wiki.requests.splice(0).filter(isRead).length;

describe("a search", () => {
  it("finds body text for every kind of key, in Chinese too, and names its section", async () => {
    const { as, wiki } = await setUp();
    for (const key of readingKeys) {
      const { results, coverage } = await as(key).call("search_pages", { query: "TAG revert" });
      expect(results).toMatchObject([
        {
          url: `${wiki.url}/en/ops/deploy`,
          section: { title: "Rollback", anchor: "rollback" },
          snippets: [expect.stringContaining("Revert the tag.")],
        },
      ]);
      expect(coverage).toEqual({ isComplete: true });
      expect(await found(as(key), "迁移，蓝绿")).toEqual(["研发/部署"]);
    }
  });

  it("understands what agents ask", async () => {
    const context = await setUp();
    const pages = {
      sso: "Sign in through Keycloak, which can revoke a token. Café hours apply.",
      api: "Call `reply.hijack()`, or raise bodyLimit on ERR_BODY_TOO_LARGE in C++.",
      other: "A reply has a body, and the error is too large. Written in C.",
      slots: "作用域插槽可以把数据传给父组件。",
      hosts: "Use 10.0.0.12, and never 10.0.0.1x.",
    };
    for (const [path, content] of Object.entries(pages)) context.wiki.store.add({ path, content });
    const asked = {
      sso: [
        "Keycloak?",
        "How do I revoke my tokens?",
        "revoking",
        "keycloack",
        "keylcoak",
        "keycl",
        "cafe",
      ],
      api: ["reply.hijack()", "bodyLimit", "body_limit", "bodylimit", "ERR_BODY_TOO_LARGE", "c++"],
      slots: ["作用域插槽怎么用", "插槽", "槽", "用域", "如何给父组件传数据？"],
      hosts: ["10.0.0.12", "１０.０.０.１２"],
    };
    for (const [path, queries] of Object.entries(asked)) {
      for (const query of queries) expect((await found(context, query))[0], query).toBe(path);
    }
    expect(await found(context, "10.0.0.13")).toEqual([]);
    expect(await found(context, "xylophone")).toEqual([]);
  });

  it("corrects only a word that no page has", async () => {
    const context = await setUp();
    context.wiki.store.add({ path: "near", content: "A pipelime." });
    expect(await found(context, "pipeline")).toEqual(["ops/deploy"]);
  });

  it("takes symbols and quoted phrases literally", async () => {
    const context = await setUp();
    context.wiki.store.add({ path: "stats", content: "Up 100% (a.*b),\nthe  red fox." });
    for (const query of ["%", '"(a.*b)"', '"the red fox"', "“ed fo”", '"red fox" welcome']) {
      expect(await found(context, query), query).toEqual(["stats"]);
    }
    for (const query of ['"fox red"', '"red foxes"', '"the rde fox"']) {
      expect(await found(context, query), query).toEqual([]);
    }
    for (const query of [" ", '""']) {
      expect(await context.fail("search_pages", { query })).toContain("at least one word");
    }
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
    expect(await found(context, "zebrafish", { folder: "en/ops" })).toEqual(["ops/deploy"]);
    expect(await found(context, "unready")).toEqual([]);
    expect(await found(context, "unready", { includeDrafts: true })).toEqual(["ops/db/draft"]);
    expect(await found(context, "zebrafish", { tags: ["vault"] })).toEqual(["secret/keys"]);
    expect(await found(context, "deploy", { locale: "zh-CN" })).toHaveLength(1);
  });

  it.each([500, 502, 302])(
    "goes on past a page that gives %i, and asks for it again later",
    async (status) => {
      const { as, wiki, advance } = await setUp();
      wiki.intercept = ({ route }, response) =>
        route === "/en/home" && response.writeHead(status).end();
      const search = () => as("READ_PAGES").call("search_pages", { query: "welcome" });
      const coverage = { isComplete: false, note: expect.stringContaining("could not be read") };
      expect(await search()).toMatchObject({ total: 0, coverage });
      wiki.intercept = () => {};
      reads(wiki);
      expect(await search()).toMatchObject({ total: 0, coverage });
      expect(reads(wiki)).toBe(0);
      await advance("30 seconds");
      expect(await search()).toMatchObject({ total: 1 });
    },
  );

  it("fails if the whole wiki goes down while it reads", async () => {
    const { fail, wiki } = await setUp();
    wiki.intercept = (_, response) => wiki.requests.some(isRead) && response.writeHead(502).end();
    expect(await fail("search_pages", { query: "welcome" })).toContain("HTTP 502");
  });

  it("answers after 3 s with how far it has got, and reads on in the background", async () => {
    const { as, wiki, advance } = await setUp();
    const search = (input) =>
      as("READ_SOURCE").call("search_pages", { query: "zebrafish", ...input });
    await search({ folder: "ops" });
    const isElsewhere = (request) => isRead(request) && !request.route.includes("/ops/");
    const release = hold(wiki, isElsewhere);
    const first = search({});
    await expect.poll(() => wiki.requests.filter(isElsewhere)).toHaveLength(3);
    await advance("3 seconds");
    expect(await first).toMatchObject({
      total: 1,
      coverage: {
        isComplete: false,
        bodiesSearched: 2,
        note: expect.stringContaining("At least 2"),
      },
    });
    await expect.poll(() => wiki.requests.filter(isElsewhere)).toHaveLength(6);
    release();
    expect(await search({})).toMatchObject({ total: 2, coverage: { isComplete: true } });
  });

  it("with many hits goes by the last list for a minute, and misses no save or deletion", async () => {
    const { call, wiki, advance } = await setUp();
    const add = (n) => wiki.store.add({ path: `bulk/p${n}`, content: "Filler." });
    const [first] = [1, 2, 3, 4, 5, 6].map(add);
    const search = async () => {
      const { total, coverage } = await call("search_pages", { query: "filler" });
      return { total, ...coverage, lists: wiki.count("List") };
    };
    await search();
    expect(await search()).toEqual({ total: 6, isComplete: true, lists: 1 });
    add(7);
    expect(await search()).toEqual({ total: 7, isComplete: true, lists: 2 });
    wiki.store.pages.delete(first.id);
    expect(await search()).toEqual({ total: 6, isComplete: true, lists: 3 });
    await advance("61 seconds");
    expect(await search()).toMatchObject({ lists: 4 });
  });

  it("reads first what the wiki's own search finds", async () => {
    const { as, wiki } = await setUp();
    wiki.engine = "postgres";
    for (let n = 0; n < 60; n++) {
      wiki.store.add({ path: `bulk/p${n}`, content: `Filler item${n}.` });
    }
    expect(await found(as("READ_PAGES"), "item59")).toContain("bulk/p59");
    const routes = wiki.requests.filter(isRead).map(({ route }) => route);
    expect(routes.indexOf("/en/bulk/p59")).toBeLessThan(30);
  });

  it("reads each page once, and later only what changed, whichever key asks", async () => {
    const { as, wiki, pages } = await setUp();
    for (let n = 0; n < 60; n++) {
      wiki.store.add({ path: `bulk/p${n}`, content: `Filler item-${n}.` });
    }
    // With no hit, every visit is to read a page.
    const search = (key: string) => as(key).call("search_pages", { query: "xylophone" });
    await Promise.all([search("READ_SOURCE"), search("READ_PAGES")]);
    expect(reads(wiki)).toBe(65);

    wiki.store.edit(pages.home, { content: "Now with item-59." });
    expect(await search("WRITER")).toEqual({
      results: [],
      total: 0,
      coverage: { isComplete: true },
    });
    expect(wiki.requests.filter(isRead)).toMatchObject([
      { route: "/en/home" },
      { route: "/e/en/home" },
    ]);
    expect((await found(as("READ_SOURCE"), "item-59")).sort()).toEqual(["bulk/p59", "home"]);
    expect(await found(as("READ_SOURCE"), "welcome")).toEqual([]);
  });
});

describe("text kept from a search", () => {
  const warmed = async () => {
    const context = await setUp();
    expect(await found(context.as("READ_SOURCE"), "password")).toEqual(["secret/keys"]);
    reads(context.wiki);
    return { ...context, key: context.wiki.keys.READ_SOURCE, reader: context.as("READ_SOURCE") };
  };

  /** Changes a page behind the list's back, so that only reading it again finds the new word. */
  const isReadAgain = async (caller, page) => {
    const word = `w${Math.random().toString().slice(2)}`;
    page.render = word;
    return (await found(caller, word)).length > 0;
  };

  it("serves every key that may see the page, and no other", async () => {
    const { as, pages } = await warmed();
    expect(await isReadAgain(as("READ_PAGES"), pages.secret)).toBe(false);
    expect(await found(as("READ_PAGES"), "password")).toEqual(["secret/keys"]);
    expect(await found(as("EDITOR"), "password")).toEqual([]);
  });

  it("of a draft's source is not matched for a key that may not read it", async () => {
    const { as, reader, key } = await warmed();
    const search = (caller) => found(caller, "unready", { includeDrafts: true });
    expect(await search(reader)).toEqual(["ops/db/draft"]);
    expect(await search(as("WRITER"))).toEqual(["ops/db/draft"]);
    expect(await search(as("READ_PAGES"))).toEqual([]);
    key.rights = ["read:pages"];
    expect(await search(reader)).toEqual([]);
  });

  it("ends with the key's revocation, unless another key lists the page", async () => {
    const { as, reader, key, pages } = await warmed();
    await found(as("EDITOR"), "welcome");
    key.state = "revoked";
    expect(await reader.fail("search_pages", { query: "password" })).toContain("revoked");
    delete key.state;
    expect(await isReadAgain(reader, pages.secret)).toBe(true);
    expect(await isReadAgain(reader, pages.home)).toBe(false);
  });

  it("ends after an idle day, or on reconnect", async () => {
    const { reader, pages, advance, run, upstream } = await warmed();
    for (const end of [() => advance("25 hours"), () => run(upstream.reconnect)]) {
      await end();
      expect(await isReadAgain(reader, pages.home)).toBe(true);
    }
  });

  it("is held to a budget, which a page that goes gives back", async () => {
    const { run } = await setUp();
    const index = Index.make(10_000);
    const put = (id: number) => {
      const entry = { id, path: `p${id}`, title: "", description: "", tags: [] };
      return index.put(entry, { text: "word ".repeat(1200), headings: [] }).body;
    };
    expect([put(1), put(2)]).toMatchObject([{ headings: [] }, "no room"]);
    await run(index.keepOnly((id) => id !== 1));
    expect(put(2)).toMatchObject({ headings: [] });
  });
});
