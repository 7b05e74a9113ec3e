import { describe, expect, it } from "vitest";
import { deployText, paths, setUp } from "../Harness.ts";

const guide = "# Guide\n\nIntro.\n\n## One\n\nA.\n\n### Deep\n\nB.\n\n## Two\n\n- x\n";

/** The page's text after the edit, made with the revision from its outline. */
const edited = async (content: string, edit: object, editor = "markdown") => {
  const { call, wiki } = await setUp();
  const page = wiki.store.add({ path: "guide", content, editor });
  const { revision } = await call("get_page", { id: page.id, outline: true });
  expect((await call("edit_page", { id: page.id, revision, ...edit })).warning).toBeUndefined();
  return page.content;
};

describe("an edit by section", () => {
  const one = "## One\n\nA.\n\n### Deep\n\nB.";
  it.each([
    [{ section: "One", content: "## Uno\n\nNew." }, guide.replace(one, "## Uno\n\nNew.")],
    [{ section: "one", content: "\n$& New.\n\n" }, guide.replace(one, () => "## One\n\n$& New.")],
    [{ section: "One", content: "### Sub" }, guide.replace(one, "## One\n\n### Sub")],
    [{ section: "## One", append: "C." }, guide.replace("B.", "B.\n\nC.")],
    [{ section: "Two", append: "- y" }, `${guide}- y\n`],
    [{ append: "    code" }, `${guide}\n    code\n`],
    [{ section: "Two", oldText: "o", newText: "ice" }, guide.replace("Two", "Twice")],
  ])("makes %o, with LF or CRLF", async (edit, expected) => {
    const crlf = (text: string) => text.replaceAll("\n", "\r\n");
    expect(await edited(guide, edit)).toBe(expected);
    expect(await edited(crlf(guide), edit)).toBe(crlf(expected));
  });

  it.each([
    ["markdown", "One\n===\nA.\n\nTwo\n===\nB.", "One\n===\n\nNew.\n\nTwo\n===\nB."],
    ["asciidoc", "== One\nA.\n\n== Two\nB.", "== One\n\nNew.\n\n== Two\nB."],
    ["ckeditor", "<h2>One</h2><p>A.</p><h2>Two</h2>", "<h2>One</h2>\n\nNew.<h2>Two</h2>"],
  ])("keeps the heading in %s", async (editor, before, after) => {
    expect(await edited(before, { section: "One", content: "New." }, editor)).toBe(after);
  });

  it("takes back what get_page gave, with its data, and a URL's anchor for an append", async () => {
    const { call, wiki, pages } = await setUp();
    const content = deployText.replace("Revert", `![](data:;base64,${"Qz".repeat(200)}) Revert`);
    wiki.store.edit(pages.deploy, { content });
    const read = await call("get_page", { id: 2, section: "Rollback" });
    const edit = { section: "Rollback", content: read.content, revision: read.revision };
    expect(await call("edit_page", { id: 2, ...edit })).toMatchObject({ changed: false });
    await call("edit_page", { url: `${read.page.url}#rollback`, append: "Done." });
    expect(pages.deploy.content).toBe(content.replace("## Checks", "Done.\n\n## Checks"));
  });

  it.each([
    [{ section: "Nope", append: "X" }, 'headings begin "All", "Notes"'],
    [{ section: "Notes", append: "X" }, "anchor: notes, notes-1."],
    [{ section: "notes-1", content: "X", revision: undefined }, "needs the revision"],
    [{ section: "All", content: "X" }, "would delete what you have not read"],
    [{ section: "Long", content: "X" }, "would delete what you have not read"],
    [{ section: "notes", oldText: "B.", newText: "X" }, "not in the page, or in that section"],
    [{ section: "notes", title: "X" }, "With section"],
    [{ append: "X", content: "Y" }, "either"],
  ])("refuses %o", async (edit, reason) => {
    const { call, fail, wiki } = await setUp();
    const content = `# All\n## Notes\nA.\n## Notes\nB.\n## Long\n${"word ".repeat(9000)}`;
    const { id } = wiki.store.add({ path: "guide", content });
    const { revision } = await call("get_page", { id });
    expect(await fail("edit_page", { id, revision, ...edit })).toContain(reason);
    expect(wiki.count("Update")).toBe(0);
  });
});

it.each([
  ["## Title", true],
  ["<p>Now **bold**</p>", true],
  ["See [home](/en/home)", true],
  ["- one\n- two", true],
  ["<p>2 * 3 - 1, #4</p>", false],
  ["<pre>\n# comment\n- `x`</pre>", false],
])("%j sent to an HTML page gets a warning: %s", async (text, isWarned) => {
  const { call } = await setUp();
  const input = { path: "visual", title: "Visual", format: "html", content: text };
  const created = await call("create_page", input);
  const appended = await call("edit_page", { path: "visual", append: text });
  for (const { warning = "" } of [created, appended]) {
    expect(warning.includes("looks like Markdown")).toBe(isWarned);
  }
});

describe("links to a page", () => {
  const withLinks = async () => {
    const context = await setUp();
    const content = "Go [home](/home#top).";
    context.wiki.store.edit(context.pages.home, { content });
    context.wiki.store.add({ path: "translated", locale: "zh", content });
    context.wiki.store.add({ path: "unready", isPublished: false, content });
    context.wiki.store.add({ path: "hidden", tags: ["vault"], content });
    context.wiki.store.add({ path: "other", content: "[x](/en/home/below)" });
    context.wiki.keys.EDITOR.deniedTag = "vault";
    return { ...context, ...context.as("EDITOR") };
  };
  const linking = ["ops/deploy", "translated", "unready"];

  it("are listed by get_page, from the pages that the key sees", async () => {
    const { call, as } = await withLinks();
    const input = { path: "home", backlinks: true };
    expect(paths((await call("get_page", input)).backlinks)).toEqual(linking);
    expect(paths((await as("READ_PAGES").call("get_page", input)).backlinks)).toEqual([
      "ops/deploy",
      "translated",
      "hidden",
    ]);
  });

  it.each([
    ["move_page", { id: 1, newPath: "start" }],
    ["delete_page", { id: 1 }],
  ])("are named by %s, which says so if it cannot", async (tool, input) => {
    expect((await (await withLinks()).call(tool, input)).brokenLinks).toMatchObject({
      pages: linking.map((path) => ({ path })),
      total: 3,
    });

    const { call, wiki } = await withLinks();
    wiki.intercept = ({ operation }, response) =>
      operation === "Links" && response.writeHead(502).end();
    expect((await call(tool, input)).brokenLinks.note).toContain("failed to say");
  });
});
