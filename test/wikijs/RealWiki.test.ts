/** Runs only when WIKIJS_TEST_URL and WIKIJS_TEST_TOKEN name a real Wiki.js 2 and a full-access key. */
import { randomUUID } from "node:crypto";
import { expect, it, onTestFinished } from "vitest";

const { WIKIJS_TEST_URL: url, WIKIJS_TEST_TOKEN: token } = process.env;

/** Goes around the tools, to set and see what they do not show. */
const direct = async (query: string, variables: object) => {
  const response = await fetch(`${url.replace(/\/$/, "")}/graphql`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify({ query, variables }),
  });
  const { data, errors } = await response.json();
  expect(errors).toBeUndefined();
  return data.pages;
};

const setHidden = `mutation ($id: Int!, $content: String, $tags: [String], $publishStartDate: Date, $publishEndDate: Date, $scriptCss: String, $scriptJs: String) {
  pages { update(id: $id, content: $content, tags: $tags, isPublished: true, publishStartDate: $publishStartDate, publishEndDate: $publishEndDate, scriptCss: $scriptCss, scriptJs: $scriptJs) { responseResult { succeeded } } }
}`;

const readHidden = `query ($id: Int!) {
  pages { single(id: $id) { isPublished publishStartDate publishEndDate scriptCss scriptJs tags { tag } } }
}`;

it.skipIf(!url || !token)(
  "a page goes through its whole life in a real wiki",
  { timeout: 300_000 },
  async () => {
    const { connect, paths, settings } = await import("./Harness.ts");
    const { as } = await connect(url);
    const { call, fail } = as(token);
    const folder = `mcp-test-${randomUUID()}`;
    onTestFinished(async () => {
      const { pages } = await call("list_pages", { folder, includeDrafts: true });
      for (const { id } of pages) await call("delete_page", { id });
    }, 120_000);

    const content =
      "# Deploy\n\nRun the zebrafish pipeline.\n\n## 回滚\n\n我们使用蓝绿发布来降低风险。\n";
    const { page } = await call("create_page", {
      path: `${folder}/部署`,
      title: "Test page",
      content,
    });
    const { id } = page;
    // Tags outlive their pages in Wiki.js, so every run uses the same one.
    const hidden = { ...settings, tags: ["mcp-test"] };
    await direct(setHidden, { id, content, ...hidden });

    const read = await call("get_page", { url: `${page.url}#回滚` });
    expect(read.content).toBe("## 回滚\n\n我们使用蓝绿发布来降低风险。\n");
    expect((await call("search_pages", { query: "蓝绿 zebrafish", folder })).results).toMatchObject(
      [{ id }],
    );
    expect(await call("list_tags", { folder })).toMatchObject({
      tags: [{ tag: "mcp-test", pages: 1 }],
    });

    const edited = await call("edit_page", {
      id,
      oldText: "zebrafish",
      newText: "guppy",
      revision: read.revision,
    });
    expect(edited.warning).toBeUndefined();
    expect(await fail("edit_page", { id, title: "Stale", revision: read.revision })).toContain(
      "has changed",
    );
    expect(await call("search_pages", { query: "guppy", folder })).toMatchObject({ total: 1 });
    const { diff } = await call("page_history", { id });
    expect(diff.text).toContain("+Run the guppy pipeline.");

    await call("edit_page", { id, section: "回滚", content: "New.", revision: edited.revision });
    await call("edit_page", { id, section: "回滚", append: "More." });
    expect((await call("get_page", { id, section: "回滚" })).content).toBe(
      "## 回滚\n\nNew.\n\nMore.\n",
    );

    const link = { path: `${folder}/link`, title: "Link", content: `[To it](/en/${page.path})` };
    const linking = (await call("create_page", link)).page;
    const moved = await call("move_page", { id, newPath: `${folder}/moved` });
    expect(moved.brokenLinks.pages).toMatchObject([{ id: linking.id }]);
    await call("delete_page", { id: linking.id });
    await call("restore_page", { id, versionId: diff.from });
    expect(await call("get_page", { id })).toMatchObject({ content });
    expect(paths((await call("page_tree", { folder })).nodes)).toEqual([`${folder}/moved`]);
    expect((await direct(readHidden, { id })).single).toEqual({
      ...hidden,
      tags: [{ tag: "mcp-test" }],
    });

    await call("delete_page", { id });
    expect(await fail("get_page", { id })).toContain("no such page");
    expect(await as("not-a-key").fail("list_pages")).toContain("does not recognise");
  },
);
