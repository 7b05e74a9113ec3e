import { describe, expect, it } from "vitest";
import { deployText, found, hold, settings, setUp } from "../Harness.ts";

const rename = { id: 2, oldText: "zebrafish", newText: "$& guppy" };
const isUpdate = ({ operation }) => operation === "Update";

describe("edit_page", () => {
  it.each(["FULL", "EDITOR", "WRITER"])(
    "by %s changes one passage and nothing else",
    async (key) => {
      const { as, pages, wiki } = await setUp();
      wiki.keys[key].rights.push("write:styles", "write:scripts");
      const { revision } = await as(key).call("get_page", { id: 2 });
      const result = await as(key).call("edit_page", { ...rename, revision });
      expect(pages.deploy).toMatchObject({
        ...settings,
        path: "ops/deploy",
        title: "Deploy Guide",
        description: "a: b",
      });
      expect(pages.deploy.content).toBe(deployText.split("zebrafish").join("$& guppy"));
      expect(pages.deploy.render).toContain("guppy");
      expect(result.diff).toContain("+Run the $& guppy pipeline.");
      expect(result.revision).toBe((await as(key).call("get_page", { id: 2 })).revision);
    },
  );

  it("leaves a draft a draft, and changes metadata alone", async () => {
    const { call, pages } = await setUp();
    const result = await call("edit_page", { id: 4, title: "Plan", tags: [" New", "new"] });
    expect(pages.draft).toMatchObject({
      title: "Plan",
      tags: ["new"],
      isPublished: false,
      content: "Unready zebrafish.",
    });
    expect(result.warning).toBeUndefined();
    await call("edit_page", { id: 4, isPublished: true, tags: [] });
    expect(pages.draft).toMatchObject({ isPublished: true, tags: [] });
  });

  it.each(["READ_SOURCE_MANAGE", "READ_PAGES"])("refuses %s, which may not write", async (key) => {
    const { as, wiki } = await setUp();
    expect(await as(key).fail("edit_page", rename)).toContain("write:pages");
    expect(await as(key).fail("restore_page", { id: 2, versionId: 1 })).toContain("write:pages");
    expect(wiki.count("Update")).toBe(0);
  });

  it("lets a key with only write:pages mend its own page, whatever the page holds", async () => {
    const { as, wiki } = await setUp();
    wiki.keys.PLAIN = { rights: ["read:pages", "write:pages"] };
    const { call, fail } = as("PLAIN");
    const fields = {
      title: `"A" &amp; <b>`,
      description: "it's",
      tags: [`"q"`],
      isPublished: false,
    };
    const { page } = await call("create_page", {
      path: "mine",
      content: "\uFEFF研发 tpyo\r\n",
      ...fields,
    });
    const { revision } = await call("get_page", { id: page.id });
    await call("edit_page", { id: page.id, oldText: "tpyo", newText: "typo", revision });
    expect(wiki.store.at("mine")).toMatchObject({ ...fields, content: "\uFEFF研发 typo\r\n" });

    const { id } = wiki.store.add({ path: "db/notes" });
    expect(await fail("edit_page", { id, title: "New" })).toContain("manage:pages or delete:pages");
  });

  it.each([{ content: "Theirs." }, { tags: ["theirs"] }])(
    "refuses a revision from before %o",
    async (change) => {
      const { call, fail, wiki, pages } = await setUp();
      const { revision } = await call("get_page", { id: 2 });
      wiki.store.edit(pages.deploy, change);
      expect(await fail("edit_page", { id: 2, content: "Mine.", revision })).toContain(
        "has changed since",
      );
      expect(pages.deploy).toMatchObject(change);
    },
  );

  it("accepts a revision when only a linked page was created", async () => {
    const { call, wiki } = await setUp();
    const linking = wiki.store.add({ path: "index", content: "[new](/en/new)" });
    const { revision, page } = await call("get_page", { id: linking.id });
    await call("create_page", { path: "new", title: "New", content: "Text." });
    expect(linking.updatedAt).not.toBe(page.updatedAt);
    await call("edit_page", { id: linking.id, content: "Mine.", revision });
    expect(linking.content).toBe("Mine.");
  });

  it.each([
    [{ oldText: "absent", newText: "" }, "not in the page"],
    [{ oldText: "e", newText: "" }, "more than once"],
    [{ oldText: "Welcome.", newText: " " }, "empty page"],
    [{ oldText: "Welcome." }, "together"],
    [{ content: "New." }, "needs the revision"],
    [{ content: "New.", oldText: "W", newText: "w" }, "either"],
    [{ title: "t".repeat(256) }, "title"],
    [{}, "something to change"],
  ])("refuses %o", async (edit, reason) => {
    const { fail, wiki } = await setUp();
    expect(await fail("edit_page", { id: 1, ...edit })).toContain(reason);
    expect(wiki.count("Update")).toBe(0);
  });

  it("mends a page that the wiki failed to render", async () => {
    const { as, pages } = await setUp();
    pages.deploy.render = null;
    expect(await as("READ_PAGES").fail("get_page", { id: 2 })).toContain("HTTP 500");
    expect(await found(as("WRITER"), "pipeline")).toEqual(["ops/deploy"]);
    await as("WRITER").call("edit_page", rename);
    expect(pages.deploy.render).toContain("guppy");
  });

  it("matches lines in a page saved with CRLF, and keeps its endings", async () => {
    const { call, wiki } = await setUp();
    const page = wiki.store.add({ path: "windows", content: "a\r\nb\r\nc" });
    await call("edit_page", { id: page.id, oldText: "a\nb", newText: "x\ny" });
    expect(page.content).toBe("x\r\ny\r\nc");
  });

  it("writes nothing when nothing would change", async () => {
    const { call, wiki } = await setUp();
    expect(await call("edit_page", { id: 2, tags: ["Release", "ops"] })).toMatchObject({
      changed: false,
    });
    expect(wiki.count("Update")).toBe(0);
  });

  it("says when a page is too large for the wiki", async () => {
    const { fail } = await setUp();
    expect(await fail("edit_page", { ...rename, newText: "x".repeat(5_300_000) })).toContain(
      "larger than the wiki accepts",
    );
  });

  it("takes turns, whichever key asks and however it names the page", async () => {
    const { as, wiki } = await setUp();
    const words = ["one", "two", "three", "four", "five", "six"];
    const page = wiki.store.add({ path: "list", content: words.join(" ") });
    await Promise.all(
      words.map((word, index) => {
        const [key, reference] =
          index % 2 ? ["FULL", { id: page.id }] : ["EDITOR", { path: "list" }];
        return as(key).call("edit_page", {
          ...reference,
          oldText: word,
          newText: word.toUpperCase(),
        });
      }),
    );
    expect(page.content).toBe("ONE TWO THREE FOUR FIVE SIX");
  });
});

describe("a revision that came without the whole text", () => {
  it.each([
    ["get_page", { limit: 40 }],
    ["get_page", { offset: 40 }],
    ["get_page", { section: "Checks" }],
    ["get_page", { outline: true }],
    ["edit_page", { oldText: "smile", newText: "grin" }],
    ["edit_page", { title: "Renamed" }],
    ["restore_page", { versionId: 1 }],
  ])("from %s %o allows changing a passage, but never the whole", async (tool, input) => {
    const { call, fail, wiki, pages } = await setUp();
    wiki.store.edit(pages.deploy, { description: "Newer" });
    const { revision } = await call(tool, { id: 2, ...input });
    const replace = (given) => fail("edit_page", { id: 2, content: "A part.", revision: given });
    expect(await replace(revision)).toContain("would delete what you have not read");
    expect(await replace(revision.replace("part-", ""))).toContain("has changed");

    const next = await call("edit_page", { ...rename, revision });
    expect(await replace(next.revision)).toContain("would delete");
    expect(await fail("edit_page", { id: 2, title: "Late", revision })).toContain("has changed");
    expect(pages.deploy.content).toContain("Revert the tag.");
  });
});

describe("encoded data in a page", () => {
  const data = Buffer.from(`<svg>${"<g>k8s \u0093\u00cb, SSH</g>".repeat(8000)}</svg>`).toString(
    "base64",
  );
  const content = `# Network\n\n\`\`\`diagram\n${data}\n\`\`\`\n\nThe prose.\n`;
  const withDiagram = async () => {
    const context = await setUp();
    const page = context.wiki.store.add({ path: "network", content });
    return { ...context, page, id: page.id, read: await context.call("get_page", { id: page.id }) };
  };

  it("is a placeholder in reads and diffs, and is not searched", async () => {
    const { as, call, read, id, wiki, page } = await withDiagram();
    expect(read.content).toMatch(
      /^# Network\s+```diagram\n\[omitted data .{20,40}\]\n```\s+The prose/,
    );
    expect((await as("READ_PAGES").call("get_page", { id })).content).toBe(
      "# Network\n\n[diagram]\n\nThe prose.",
    );

    wiki.store.edit(page, { content: content.replace("prose", "text"), isPublished: false });
    expect((await call("page_history", { id })).diff.total).toBeLessThan(200);
    for (const key of ["FULL", "READ_SOURCE"]) {
      const search = (query) => found(as(key), query, { includeDrafts: true, folder: "network" });
      expect(await search("text")).toEqual(["network"]);
      for (const query of ["k8s", "SSH", `"${data.slice(80, 90)}"`, "omitted"]) {
        expect(await search(query)).toEqual([]);
      }
    }
  });

  it("survives either kind of edit", async () => {
    const { call, read, id, page } = await withDiagram();
    await call("edit_page", { id, content: `Intro.\n\n${read.content}`, revision: read.revision });
    await call("edit_page", { id, oldText: "]\n```\n\nThe prose", newText: "]\n```\n\nThe text" });
    expect(page.content === `Intro.\n\n${content.replace("prose", "text")}`).toBe(true);
  });

  it("is never replaced by a placeholder that was altered or copied", async () => {
    const { fail, read, id, wiki } = await withDiagram();
    const copy = { path: "copy", title: "Copy", content: read.content };
    expect(await fail("create_page", copy)).toContain("does not hold");
    expect(await fail("edit_page", { id, oldText: " characters]", newText: "" })).toContain(
      "does not hold",
    );
    expect(wiki.count("Update") + wiki.count("Create")).toBe(0);
  });
});

describe("a write that goes wrong", () => {
  it("is reported as made when the wiki fails after saving", async () => {
    const { call, wiki } = await setUp();
    wiki.afterWrite = () => {
      throw new TypeError("select * from secrets at /wiki/server/x.js");
    };
    const { warning } = await call("edit_page", rename);
    expect(warning).toMatch(/change was made.*\(TypeError\)/);
    expect(warning).not.toContain("secrets");
    expect(wiki.count("Update")).toBe(1);
  });

  it("is reported as not made, and not sent again, when the connection drops", async () => {
    const { fail, wiki } = await setUp();
    wiki.intercept = (request, response) => isUpdate(request) && response.writeHead(200).destroy();
    expect(await fail("edit_page", rename)).toContain("does not show the change");
    expect(wiki.count("Update")).toBe(1);
  });

  it("is reported as unknown when reading back fails too", async () => {
    const { fail, wiki } = await setUp();
    wiki.intercept = (_, response) => wiki.count("Update") > 0 && response.writeHead(504).end();
    expect(await fail("edit_page", rename)).toContain("may or may not");
  });

  it("times out", async () => {
    const { fail, wiki, advance } = await setUp();
    hold(wiki, isUpdate);
    const message = fail("edit_page", rename);
    await expect.poll(() => wiki.count("Update")).toBe(1);
    await advance("2 minutes");
    expect(await message).toMatch(/timed out.*may still be working/);
  });
});

describe("a cancelled edit", () => {
  const cancelAt = async (operation: string) => {
    const context = await setUp();
    const release = hold(context.wiki, (request) => request.operation === operation);
    const controller = new AbortController();
    const reports = [];
    const report = ({ _tag }) => reports.push(_tag);
    const edit = context.call("edit_page", rename, { signal: controller.signal, report });
    await expect.poll(() => context.wiki.count(operation)).toBe(1);
    controller.abort();
    await expect(edit).rejects.toThrow(/interrupt/i);
    return { ...context, release, reports };
  };

  it("writes nothing if it had not begun to", async () => {
    const { wiki, reports } = await cancelAt("WholePage");
    await expect.poll(() => reports).toEqual(["Sent", "Finished"]);
    expect(wiki.count("Update")).toBe(0);
  });

  it("finishes a write under way before the next edit's turn", async () => {
    const { call, wiki, pages, release } = await cancelAt("Update");
    const next = call("edit_page", { id: 2, oldText: "guppy", newText: "carp" });
    await expect.poll(() => wiki.count("List")).toBe(2);
    await call("list_tags");
    release();
    await next;
    expect(pages.deploy.content).toContain("$& carp");
  });
});

describe("restore_page", () => {
  it("brings back text and title, and keeps path, tags, state, dates and scripts", async () => {
    const { call, wiki, pages } = await setUp();
    const now = { path: "moved", isPublished: false, publishEndDate: "2998-01-01T00:00:00.000Z" };
    wiki.store.edit(pages.deploy, { ...now, content: "Vandalised.", title: "Oops" });
    await call("restore_page", { id: 2, versionId: 1 });
    expect(pages.deploy).toMatchObject({
      ...settings,
      ...now,
      content: deployText,
      title: "Deploy Guide",
    });
  });

  it("refuses another page's version, a stale revision, and a version in another format", async () => {
    const { fail, wiki, pages } = await setUp();
    wiki.store.edit(pages.deploy, { content: "<p>Converted.</p>", contentType: "html" });
    expect(await fail("restore_page", { id: 1, versionId: 1 })).toContain("no version 1");
    expect(await fail("restore_page", { id: 2, versionId: 1, revision: "old" })).toContain(
      "has changed since",
    );
    expect(await fail("restore_page", { id: 2, versionId: 1 })).toContain("converted to html");
  });
});
