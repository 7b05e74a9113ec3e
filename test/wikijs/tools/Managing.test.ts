import { describe, expect, it } from "vitest";
import { settings, setUp } from "../Harness.ts";

const note = { path: "notes/new", title: "New", content: "Text." };

describe("create_page", () => {
  it("works for a plain writer, and gives a revision that an edit accepts", async () => {
    const { as, call, wiki } = await setUp();
    const input = {
      ...note,
      path: "/笔记/新/",
      locale: "zh",
      tags: ["B", "a"],
      content: '"} $x \\ ${y}',
    };
    const { page, revision } = await as("WRITER").call("create_page", input);
    expect(page).toMatchObject({
      url: `${wiki.url}/zh/${encodeURI("笔记/新")}`,
      tags: ["a", "b"],
      isPublished: true,
    });
    expect(wiki.store.at("笔记/新", "zh").content).toBe(input.content);
    expect(await call("edit_page", { id: page.id, content: "Next.", revision })).toMatchObject({
      changed: true,
    });
  });

  it.each([
    "",
    "/",
    "login",
    "graphql/x",
    "faq/why?",
    "db/notes",
    "e/x",
    "v1.2",
    "a b",
    "aaa//b",
    "aaa\\b",
    "c#",
    "half\ud800",
  ])("refuses the path %j, as does move_page", async (path) => {
    const { fail, wiki } = await setUp();
    expect(await fail("create_page", { ...note, path })).toContain("Choose another path");
    expect(await fail("move_page", { id: 1, newPath: path })).toContain("Choose another path");
    expect(wiki.count("Create") + wiki.count("Move")).toBe(0);
  });

  it.each([
    [{ path: "Ops/Deploy" }, "already a page at en/ops/deploy"],
    [{ path: "ops/db/draft" }, "already a page"],
    [{ locale: "fr" }, "Use one of: en, zh"],
    [{ title: " " }, "title"],
    [{ title: "two\nlines" }, "one line"],
    [{ description: "d".repeat(256) }, "description"],
    [{ content: "\n" }, "content"],
    [{ format: "word" }, "format"],
  ])("refuses %o", async (input, reason) => {
    const { fail, wiki } = await setUp();
    expect(await fail("create_page", { ...note, ...input })).toContain(reason);
    expect(wiki.count("Create")).toBe(0);
  });

  it.each(["READ_SOURCE", "EDITOR"])("names the permission that %s lacks", async (key) => {
    const { as } = await setUp();
    expect(await as(key).fail("create_page", { ...note, path: "secret/new" })).toContain(
      "creating a page needs write:pages",
    );
  });

  it("makes one page of two that differ only in case and come at once", async () => {
    const { request, wiki } = await setUp();
    const create = (path) =>
      request("tools/call", { name: "create_page", arguments: { ...note, path } }, "FULL");
    await Promise.all([create("twin"), create("Twin")]);
    expect(wiki.count("Create")).toBe(1);
  });
});

describe("move_page", () => {
  it("keeps the page whole, and says what it left behind", async () => {
    const { call, wiki, pages } = await setUp();
    wiki.store.add({ path: "ops/deploy/child" });
    expect(
      await call("move_page", { path: "ops/deploy", newPath: "guides/deploy", newLocale: "zh" }),
    ).toMatchObject({
      page: { id: 2, path: "guides/deploy", locale: "zh" },
      previousUrl: `${wiki.url}/en/ops/deploy`,
      pagesLeftBehind: 1,
    });
    expect(pages.deploy).toMatchObject(settings);
  });

  it("changes the case of a path, but takes no other page's", async () => {
    const { call, fail } = await setUp();
    expect((await call("move_page", { id: 2, newPath: "ops/Deploy" })).page.path).toBe(
      "ops/Deploy",
    );
    expect(await fail("move_page", { id: 2, newPath: "Home" })).toContain(
      "already a page at en/home",
    );
  });

  it.each(["WRITER", "READ_MANAGE"])("names the permissions that %s lacks", async (key) => {
    const { as } = await setUp();
    expect(await as(key).fail("move_page", { id: 2, newPath: "new" })).toMatch(
      /manage:pages.*write:pages/,
    );
  });
});

describe("delete_page", () => {
  it("deletes one page, and not its translation when repeated", async () => {
    const { call, fail, wiki } = await setUp();
    expect((await call("delete_page", { path: "ops/deploy" })).deleted.id).toBe(2);
    expect(await fail("delete_page", { path: "ops/deploy" })).toContain("no such page");
    expect([...wiki.store.pages.keys()]).toEqual([1, 3, 4, 5, 6]);
  });

  it("names the permission that a writer lacks", async () => {
    const { as } = await setUp();
    expect(await as("WRITER").fail("delete_page", { id: 2 })).toContain("delete:pages");
  });
});

it.each([
  ["create_page", note],
  ["move_page", { id: 1, newPath: "start" }],
  ["delete_page", { id: 1 }],
])("%s reads back what happened after a reported failure", async (tool, input) => {
  const { call, fail, wiki } = await setUp();
  const isWrite = ({ operation }) => ["Create", "Move", "Delete"].includes(operation);
  wiki.intercept = (request, response) => isWrite(request) && response.writeHead(502).end();
  expect(await fail(tool, input)).toContain("does not show the change");

  wiki.intercept = () => {};
  wiki.afterWrite = () => {
    throw new Error("The search index is down");
  };
  expect((await call(tool, input)).warning).toContain("change was made");
  expect(wiki.requests.filter(isWrite)).toHaveLength(2);
});
