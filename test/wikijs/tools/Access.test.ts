/** The API ignores rules on tags, and publish dates. The tools must not. */
import { describe, expect, it } from "vitest";
import { found, hold, paths, setUp } from "../Harness.ts";

const everyRight = [
  "read:pages",
  "read:source",
  "read:history",
  "write:pages",
  "manage:pages",
  "delete:pages",
];

const withKey = async (key: object) => {
  const context = await setUp();
  context.wiki.keys.KEY = { rights: everyRight, ...key };
  return { ...context, ...context.as("KEY"), key: context.wiki.keys.KEY };
};

const everyView = ({ call }) =>
  Promise.all([
    call("list_pages", { includeDrafts: true }),
    call("list_pages", { limit: 1, includeDrafts: true }),
    call("list_pages", { tags: ["vault"] }),
    call("page_tree", { includeDrafts: true }),
    call("list_tags", { includeDrafts: true }),
    call("search_pages", { query: "zebrafish password keys vault", includeDrafts: true }),
  ]);

describe("a page that a rule on a tag denies", () => {
  it.each([
    { rights: ["read:pages"] },
    { rights: ["read:pages", "read:history"] },
    { rights: ["read:pages", "manage:pages"] },
    { rights: everyRight },
    { rights: everyRight, deniedTagRights: ["read:pages"] },
  ])("is to every tool as if it were not there, with %o", async (key) => {
    const context = await withKey({ ...key, deniedTag: "vault" });
    const { fail, wiki, pages } = context;
    const everything = async () => [
      await everyView(context),
      await fail("get_page", { id: 6 }),
      await fail("get_page", { path: "secret" }),
      await fail("page_history", { id: 6 }),
      await fail("edit_page", { id: 6, tags: [] }),
      await fail("restore_page", { id: 6, versionId: 1 }),
      await fail("move_page", { id: 6, newPath: "open" }),
      await fail("delete_page", { id: 6 }),
    ];
    await found(context.as("FULL"), "password");
    const whileThere = await everything();
    expect(pages.secret).toMatchObject({ path: "secret/keys", tags: ["vault"] });
    expect(wiki.store.pages.delete(6)).toBe(true);
    expect(whileThere).toEqual(await everything());
  });

  it("is not named by a create, nor counted by a move", async () => {
    const { call, fail, wiki } = await withKey({ deniedTag: "vault" });
    const message = await fail("create_page", { path: "Secret/Keys", title: "A", content: "B" });
    expect(message).toBe("That path is not available to this key. Choose another.");
    const { id } = wiki.store.add({ path: "secret" });
    expect(await call("move_page", { id, newPath: "open" })).toMatchObject({ pagesLeftBehind: 0 });
  });

  it("stays hidden when another page with the tag is exempt", async () => {
    const { call, wiki } = await withKey({ deniedTag: "vault", allowedPath: "secret/keys" });
    wiki.store.add({ path: "secret/more", tags: ["vault"] });
    expect((await call("list_tags", { folder: "secret" })).tags).toEqual([
      { tag: "vault", pages: 1 },
    ]);
  });

  it("is hidden where no URL leads to it, except from an administrator", async () => {
    const { as, fail, wiki } = await withKey({ deniedTag: "vault" });
    const { id } = wiki.store.add({ path: "faq/why?", tags: ["vault"] });
    expect(await fail("get_page", { id })).toContain("no such page");
    expect(await as("FULL").call("get_page", { id })).toMatchObject({ content: "Text." });
  });

  it("leaves the counts when the rule is added, and is back when it is lifted", async () => {
    const { call, wiki, key } = await withKey({});
    for (let n = 0; n < 5; n++) wiki.store.add({ path: `secret/p${n}`, tags: ["vault"] });
    const total = async () => (await call("list_pages")).total;
    expect(await total()).toBe(10);
    key.deniedTag = "vault";
    expect(await total()).toBe(4);
    delete key.deniedTag;
    expect(await total()).toBe(10);
  });

  it("is asked about again only now and then, if there are many", async () => {
    const { call, wiki, key } = await withKey({ deniedTag: "vault" });
    for (let n = 0; n < 40; n++) wiki.store.add({ path: `secret/p${n}`, tags: ["vault"] });
    const list = () => call("list_pages", { folder: "secret" });
    await list();
    wiki.requests.length = 0;
    expect(await list()).toMatchObject({ total: 0 });
    expect(wiki.requests.filter(({ route }) => route.startsWith("/en/"))).toHaveLength(10);
    delete key.deniedTag;
    expect(await list()).toMatchObject({ total: 41 });
  });

  it("is not counted before the wiki has answered for it", async () => {
    const { fail, wiki, advance } = await withKey({ deniedTag: "vault" });
    hold(wiki, ({ route }) => route === "/en/secret/keys");
    const listing = fail("list_pages", { folder: "secret" });
    await expect.poll(() => wiki.requests.map(({ route }) => route)).toContain("/en/secret/keys");
    await advance("30 seconds");
    expect(await listing).toContain("took too long");
  });
});

it.each([
  { path: "faq/layoffs?", isPublished: false },
  { path: "faq/q3:results", publishStartDate: "2999-01-01" },
  { path: "faq/why?" },
])("only a full-access key finds %o, which no URL leads to", async (input) => {
  const { as, wiki } = await setUp();
  wiki.store.add({ ...input, title: "Layoffs", content: "Everyone." });
  const search = (key, query) => found(as(key), query, { includeDrafts: true });
  expect(await search("READ_PAGES", "layoffs")).toEqual([]);
  expect(await search("FULL", "everyone")).toEqual([input.path]);
  for (const key of ["READ_PAGES", "EDITOR"]) expect(await search(key, "everyone")).toEqual([]);
});

it.each([{ deniedPath: "secret" }, { deniedTag: "vault" }])(
  "after the rule %o, a search answers alike for a right guess and a wrong one",
  async (rule) => {
    const answers = async (guess: string) => {
      const { call, wiki, key, pages } = await withKey({});
      wiki.store.add({ path: "near", content: "A passwork." });
      wiki.store.edit(pages.secret, { content: `The ${guess}.` });
      await call("search_pages", { query: "welcome" });
      Object.assign(key, rule);

      const results = [];
      for (const offset of [1, 0, 1]) {
        const { results: hits, ...counts } = await call("search_pages", {
          query: "password",
          offset,
        });
        results.push({ hits: paths(hits), ...counts });
      }
      return results;
    };
    const right = await answers("password");
    expect(right).toEqual(await answers("xylophone"));
    expect(right[1]).toMatchObject({ hits: ["near"], total: 1 });
  },
);

it.each([
  ["write:pages", "edit_page", { tags: [] }],
  ["write:pages", "restore_page", { versionId: 1 }],
  ["manage:pages", "move_page", { newPath: "open" }],
  ["delete:pages", "delete_page", {}],
  ["read:history", "page_history", {}],
])("a rule that denies only %s on a tag stops %s", async (right, tool, input) => {
  const { call, fail } = await withKey({ deniedTag: "vault", deniedTagRights: [right] });
  expect(await fail(tool, { id: 6, ...input })).toContain(right);
  expect((await call("get_page", { id: 6 })).page).toMatchObject({ tags: ["vault"] });
});

it("a rule that denies the source on a tag leaves the rendered page", async () => {
  const { call } = await withKey({
    deniedTag: "vault",
    deniedTagRights: ["read:source", "write:pages"],
  });
  expect(await call("get_page", { id: 6 })).toMatchObject({ format: "text" });
});

it("a proxy's 403 is an error, and not a page that is denied", async () => {
  const { call, fail, wiki } = await withKey({});
  wiki.intercept = ({ route }, response) => route !== "/graphql" && response.writeHead(403).end();
  expect(await fail("get_page", { id: 1 })).toContain("any proxy");
  expect((await call("list_pages")).note).toContain("any proxy");
});

describe("a page outside its publish dates", () => {
  const withDates = async () => {
    const context = await setUp();
    const add = (path, dates) => context.wiki.store.add({ path, content: "Launch.", ...dates });
    add("news/early", { publishStartDate: "2999-01-01" });
    add("news/late", { publishEndDate: "2001-01-01T00:00:00.000Z", tags: ["old"] });
    add("news/now", { publishEndDate: new Date(Date.now() + 600_000).toISOString() });
    return context;
  };

  it.each(["FULL", "WRITER", "READ_SOURCE", "READ_PAGES"])("is a draft to %s", async (key) => {
    const caller = (await withDates()).as(key);
    expect(await found(caller, "launch")).toEqual(["news/now"]);
    expect(await caller.call("list_pages", { folder: "news" })).toMatchObject({ total: 1 });
    expect(await caller.call("list_tags", { folder: "news" })).toMatchObject({ total: 0 });

    const { results } = await caller.call("search_pages", { query: "launch", includeDrafts: true });
    const drafts = paths(results.filter(({ isPublished }) => !isPublished)).sort();
    expect(drafts).toEqual(key === "READ_PAGES" ? [] : ["news/early", "news/late"]);
  });

  it("becomes one as time passes, and keeps its flag through an edit", async () => {
    const context = await withDates();
    expect(await found(context, "launch")).toEqual(["news/now"]);
    await context.advance("11 minutes");
    expect(await found(context, "launch")).toEqual([]);

    const { revision, page } = await context.call("get_page", { path: "news/early" });
    expect(page.isPublished).toBe(false);
    await context.call("edit_page", { id: page.id, content: "Soon.", revision });
    expect(context.wiki.store.at("news/early")).toMatchObject({ isPublished: true });
  });
});
