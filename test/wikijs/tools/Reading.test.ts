import { describe, expect, it } from "vitest";
import { deployText, paths, readingKeys, setUp } from "../Harness.ts";

const withoutSource = ["READ_PAGES", "READ_MANAGE"];

describe("get_page", () => {
  it.each(readingKeys.filter((key) => !withoutSource.includes(key)))(
    "gives %s the source",
    async (key) => {
      const { as, call } = await setUp();
      const page = await as(key).call("get_page", { path: "ops/deploy" });
      expect(page).toMatchObject({
        format: "markdown",
        content: deployText,
        page: { id: 2, tags: ["ops", "release"] },
      });
      expect(page.revision).toBe((await call("get_page", { id: 2 })).revision);
    },
  );

  it.each(withoutSource)("gives %s the rendered text", async (key) => {
    const { as } = await setUp();
    const page = await as(key).call("get_page", { id: 2, section: "Checks" });
    expect(page).toMatchObject({
      format: "text",
      content: "## Checks\n\nSee [home](/en/home) & smile.",
    });
    expect(page.revision).toBeUndefined();
  });

  it.each([
    ["markdown", "---\ntitle: mine\ndateCreated: x\n---\n\nBody"],
    ["ckeditor", "<!-- note -->\n\n<p>Body</p>"],
    ["asciidoc", "= Title\n\nBody"],
  ])("takes only the wiki's own header off a %s download", async (editor, content) => {
    const { as, wiki } = await setUp();
    const { id } = wiki.store.add({ path: "page", title: "--- a: [b", editor, content });
    expect(await as("READ_SOURCE").call("get_page", { id })).toMatchObject({ content });
  });

  it.each([
    [{ path: "/ops/deploy/" }, 2],
    [{ path: "ops/deploy", locale: "ZH" }, 5],
    [{ path: "ops/deploy", locale: "zh-CN" }, 5],
    [{ path: "zh/ops/deploy" }, 5],
    [{ path: "/en/ops/deploy", locale: "en" }, 2],
    [{ path: "db/notes" }, 7],
    [{ path: "WIKI/zh/ops/deploy" }, 5],
    [{ url: "WIKI" }, 1],
    [{ url: "WIKI/ops/deploy?x=1#gone" }, 2],
    [{ url: "WIKI/e/en/ops/deploy" }, 2],
    [{ url: "WIKI/en/ops/deploy.md" }, 2],
    [{ url: "WIKI/i/5" }, 5],
    [{ url: "/zh/ops/deploy" }, 5],
    [{ url: `WIKI/en/${encodeURI("研发/部署")}` }, 3],
  ])("finds %o", async (reference, id) => {
    const { as, wiki } = await setUp();
    wiki.store.add({ path: "db/notes" });
    const input = JSON.parse(JSON.stringify(reference).replace("WIKI", wiki.url));
    expect((await as("READ_SOURCE").call("get_page", input)).page.id).toBe(id);
  });

  it.each([
    [{}, "exactly one"],
    [{ id: 1, path: "home" }, "exactly one"],
    [{ id: 99 }, "no such page"],
    [{ path: "Ops/Deploy" }, "Similar: en/ops/deploy (id 2), zh/ops/deploy (id 5)."],
    [{ url: "https://wiki.invalid/en/home" }, "not under"],
    [{ id: 2, section: "Nope" }, '"Deploy", "Rollback", "Checks"'],
  ])("explains why %o gives nothing", async (input, reason) => {
    const { fail } = await setUp();
    expect(await fail("get_page", input)).toContain(reason);
  });

  it("shows nothing that the wiki denies the key", async () => {
    const { as } = await setUp();
    expect(await as("FULL").fail("get_page", { path: "secret" })).toContain("secret/keys");
    expect(await as("EDITOR").fail("get_page", { path: "secret" })).not.toContain("keys");
    expect(await as("READ_PAGES").fail("get_page", { id: 4 })).toContain(
      "read:source or write:pages to see a draft",
    );
  });

  it("never takes another page for one that no URL leads to", async () => {
    const { as, wiki } = await setUp();
    wiki.store.add({ path: "faq/why", content: "Wrong." });
    const { id } = wiki.store.add({ path: "faq/why?", content: "Right." });
    expect(await as("EDITOR").fail("get_page", { id })).toContain("no such page");
    expect(await as("FULL").call("get_page", { id })).toMatchObject({ content: "Right." });
  });

  it("gives an outline, and a section by a URL's anchor", async () => {
    const { call, wiki } = await setUp();
    const { outline, content } = await call("get_page", { id: 2, outline: true });
    expect(outline.map(({ anchor }) => anchor)).toEqual(["deploy", "rollback", "checks"]);
    expect(content).toBeUndefined();
    expect(await call("get_page", { url: `${wiki.url}/en/ops/deploy#rollback` })).toMatchObject({
      section: "Rollback",
      content: deployText.slice(deployText.indexOf("## Rollback"), deployText.indexOf("## Checks")),
    });
  });

  it.each(["READ_SOURCE", "READ_PAGES"])("gives %s a section by its custom anchor", async (key) => {
    const { as, wiki } = await setUp();
    const content =
      "# 插槽 {#slots}\n\n甲\n\n## 具名插槽 {#Named-Slots}\n\n乙\n\n## Slots {#other}\n\n丙";
    wiki.store.add({ path: "guide", content });
    const read = (anchor) => as(key).call("get_page", { url: `${wiki.url}/en/guide#${anchor}` });
    expect(await read("Named-Slots")).toMatchObject({
      content: expect.stringMatching(/^## 具名.*\s+乙\s+$/),
    });
    expect(await read("slots")).toMatchObject({ section: "插槽" });
    expect(await read("具名插槽")).toMatchObject({ section: "具名插槽" });
  });

  it("gives a long page in parts that split no character", async () => {
    const { call, wiki } = await setUp();
    const { id, content } = wiki.store.add({ path: "long", content: `a${"😀".repeat(50_000)}` });
    const parts = [];
    for (let offset = 0; offset !== undefined;) {
      const part = await call("get_page", { id, offset });
      parts.push(part.content);
      offset = part.nextOffset;
    }
    expect(parts.map((part) => part.isWellFormed())).toEqual([true, true, true]);
    expect(parts.join("")).toBe(content);
  });
});

describe("browsing", () => {
  it("lists pages in parts, with drafts only on request", async () => {
    const { call } = await setUp();
    const first = await call("list_pages", { locale: "en", limit: 3 });
    expect(first).toMatchObject({ total: 4, nextOffset: 3 });
    expect(paths(first.pages)).toEqual(["home", "ops/deploy", "secret/keys"]);
    expect(await call("list_pages", { locale: "en", offset: 3 })).toEqual({
      total: 4,
      pages: [expect.objectContaining({ id: 3 })],
    });
    expect(await call("list_pages", { includeDrafts: true })).toMatchObject({ total: 6 });
  });

  it("filters by tags in any case, and keeps each page's other tags", async () => {
    const { call } = await setUp();
    expect((await call("list_pages", { tags: ["OPS"] })).pages).toMatchObject([
      { tags: ["ops", "release"] },
    ]);
  });

  it("filters by whole folders, and orders by the latest change", async () => {
    const { call, wiki } = await setUp();
    wiki.store.add({ path: "opsec" });
    const { pages } = await call("list_pages", { folder: "/ops/", orderBy: "updated" });
    expect(pages.map(({ id }) => id)).toEqual([5, 2]);
  });

  it.each([
    [{ folder: "en/ops" }, [2]],
    [{ folder: "/zh-CN/ops/" }, [5]],
    [{ folder: "WIKI/zh/ops" }, [5]],
    [{ folder: "zh" }, [5]],
    [{ folder: "Ops", locale: "zh-CN" }, [5]],
    [{ folder: "en/ops", locale: "en_US" }, [2]],
    [{ folder: "db" }, [7]],
  ])("understands the filter %o", async (filter, ids) => {
    const { call, wiki } = await setUp();
    wiki.store.add({ path: "db/notes" });
    const input = JSON.parse(JSON.stringify(filter).replace("WIKI", wiki.url));
    expect((await call("list_pages", input)).pages.map(({ id }) => id)).toEqual(ids);
  });

  it("says what is wrong with a filter that finds nothing", async () => {
    const { call, fail } = await setUp();
    expect(await fail("list_tags", { locale: "fr" })).toContain("Use one of: en, zh.");
    expect(await fail("page_tree", { folder: "zh/ops", locale: "en" })).toContain("only one");
    expect((await call("list_pages", { folder: "opps" })).note).toContain("page_tree shows");
    expect(paths((await call("page_tree", { folder: "en/ops" })).nodes)).toEqual(["ops/deploy"]);
  });

  it("shows each folder before its contents", async () => {
    const { call, wiki } = await setUp();
    wiki.store.add({ path: "ops-old" });
    wiki.store.add({ path: "ops", title: "Operations" });
    const { nodes } = await call("page_tree", { locale: "en", includeDrafts: true });
    expect(paths(nodes).slice(0, 5)).toEqual(["home", "ops", "ops/db", "ops/deploy", "ops-old"]);
    expect(nodes[1]).toMatchObject({ title: "Operations", depth: 1, pagesBelow: 2 });
    expect(nodes[2]).toEqual({ path: "ops/db", locale: "en", depth: 2, pagesBelow: 1 });
    expect(paths((await call("page_tree", { folder: "ops", locale: "en" })).nodes)).toEqual([
      "ops/deploy",
    ]);
  });

  it("counts the tags of the pages that the key sees", async () => {
    const { as } = await setUp();
    expect((await as("EDITOR").call("list_tags", { includeDrafts: true })).tags).toEqual([
      { tag: "ops", pages: 2 },
      { tag: "release", pages: 1 },
    ]);
  });
});

describe("in a large wiki", () => {
  const large = async () => {
    const context = await setUp();
    for (let n = 1000; n < 3000; n++) {
      context.wiki.store.add({ path: `all/f${n % 7}/p${n}`, tags: ["all", `t${n % 3}`] });
    }
    const views = () => context.wiki.requests.splice(0).filter(({ method }) => method === "GET");
    return { ...context, ...context.as("READ_PAGES"), views };
  };

  it("a list asks about its rows and one more, and says that its total is a lower bound", async () => {
    const { call, views } = await large();
    for (const offset of [0, 50]) {
      const list = await call("list_pages", { offset });
      expect(list).toMatchObject({ total: offset + 51, atLeast: true, nextOffset: offset + 50 });
      expect(views()).toHaveLength(51);
    }
  });

  it("a tree and the tags are complete, with counts that are lower bounds", async () => {
    const { call, views } = await large();
    const tree = await call("page_tree", { folder: "all", depth: 1 });
    expect(tree).toMatchObject({ total: 7, atLeast: true });
    expect(tree.nodes.filter(({ pagesBelow }) => pagesBelow < 7)).toEqual([]);
    expect(views()).toHaveLength(50);
    const { tags, atLeast } = await call("list_tags");
    expect([atLeast, tags[0].tag, tags.length]).toEqual([true, "all", 7]);
    expect(views()).toHaveLength(50);
  });
});

describe("page_history", () => {
  const withHistory = async () => {
    const context = await setUp();
    context.wiki.store.edit(context.pages.home, { content: "Second.\n", title: "Start" });
    context.wiki.store.edit(context.pages.home, { content: "Third.\n" });
    return context;
  };

  it("lists versions and the latest change for a read-only key", async () => {
    const { as } = await withHistory();
    expect(await as("READ_SOURCE").call("page_history", { id: 1, limit: 2 })).toMatchObject({
      total: 2,
      versions: [
        { versionId: 2, action: "edit" },
        { versionId: 1, action: "initial" },
      ],
      diff: { from: 2, text: expect.stringContaining("-Second.\n+Third.\n") },
    });
  });

  it("compares a version with the one before it", async () => {
    const { call } = await withHistory();
    expect((await call("page_history", { id: 1, to: 2, limit: 1 })).diff).toMatchObject({
      from: 1,
      text: expect.stringContaining("+Second."),
      otherChanges: ['title: "Home" became "Start"'],
    });
  });

  it("gives a long diff in parts", async () => {
    const { call, wiki, pages } = await setUp();
    wiki.store.edit(pages.home, { content: `${"line\n".repeat(2000)}last\n` });
    const { diff } = await call("page_history", { id: 1 });
    expect(diff.text).toHaveLength(10_000);
    expect((await call("page_history", { id: 1, diffOffset: diff.nextOffset })).diff.text).toMatch(
      /\+last\n$/,
    );
  });

  it("names what is missing", async () => {
    const { as, fail, wiki } = await withHistory();
    wiki.keys.NO_SOURCE = { rights: ["read:pages", "read:history"] };
    expect(await as("READ_PAGES").fail("page_history", { id: 1 })).toContain("read:history");
    expect((await as("NO_SOURCE").call("page_history", { id: 1 })).warning).toContain(
      "read:source",
    );
    expect(await fail("page_history", { id: 1, from: 99 })).toContain("no version 99");
  });
});
