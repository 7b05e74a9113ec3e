/** Saves that overlap, from two services or from the wiki's own editor. */
import { expect, it } from "vitest";
import { connect, deployText, hold, settings, setUp } from "../Harness.ts";

const edit = (newText: string) => ({ id: 2, oldText: "zebrafish", newText });
const isUpdateBy = (token: string) => (request) =>
  request.operation === "Update" && request.token === token;
const lost = /Someone else saved.*not on it.*get_page/;

/** The second service has read the page, and its save is on its way. */
const withLateSave = async () => {
  const first = await setUp();
  const second = await connect(first.wiki.url);
  const release = hold(first.wiki, isUpdateBy("WRITER"));
  const late = second.request(
    "tools/call",
    { name: "edit_page", arguments: edit("carp") },
    "WRITER",
  );
  await expect.poll(() => first.wiki.count("Update")).toBe(1);
  return { ...first, release, late };
};

it("a save that lands on one already reported puts that one back, and fails", async () => {
  const { call, release, late, pages } = await withLateSave();
  expect(await call("edit_page", edit("guppy"))).toMatchObject({ changed: true });
  release();
  expect(await late).toMatchObject({
    isError: true,
    content: [{ text: expect.stringMatching(lost) }],
  });
  expect(pages.deploy).toMatchObject({
    ...settings,
    content: deployText.replace("zebrafish", "guppy"),
  });
});

it("a save that is replaced before it is read back succeeds once it is put back", async () => {
  const { call, release, late, pages, wiki, withTime } = await withLateSave();
  let hasReadBack;
  const readBack = new Promise((resolve) => (hasReadBack = resolve));
  wiki.intercept = async (request) => {
    if (
      request.operation === "WholePage" &&
      request.token === "FULL" &&
      wiki.count("Update") === 2
    ) {
      release();
      await expect.poll(() => pages.deploy.content).toContain("carp");
      setImmediate(hasReadBack);
    }
    if (isUpdateBy("WRITER")(request)) await readBack;
  };
  const early = call("edit_page", edit("guppy"));
  expect((await late).isError).toBe(true);
  expect(await withTime(early)).toMatchObject({ changed: true, revision: expect.any(String) });
  expect(pages.deploy.content).toContain("guppy");
});

it("a save from the wiki's editor is not overwritten", async () => {
  const { wiki, release, late, pages } = await withLateSave();
  const theirs = { content: "Theirs.", title: "New", publishEndDate: "2998-01-01" };
  wiki.store.edit(pages.deploy, theirs);
  release();
  expect((await late).isError).toBe(true);
  expect(pages.deploy).toMatchObject(theirs);
});

it.each([{ content: "Theirs." }, { content: deployText }])(
  "a save that stays replaced fails",
  async (theirs) => {
    const { fail, wiki, pages, withTime } = await setUp();
    wiki.afterWrite = () => wiki.store.edit(pages.deploy, theirs);
    expect(await withTime(fail("edit_page", edit("guppy")))).toMatch(lost);
    expect(wiki.count("Update")).toBe(1);
  },
);

const theirChanges = [
  { tags: ["confidential"] },
  { publishStartDate: "2998-01-01" },
  { scriptJs: "theirs()" },
  { content: `${deployText}Theirs.` },
];

it.each(theirChanges)("%o, saved after our read, stops a key with no history", async (theirs) => {
  const { as, wiki, pages } = await setUp();
  wiki.keys.PLAIN = { rights: ["read:pages", "write:pages", "manage:pages"] };
  wiki.intercept = ({ operation }) =>
    operation === "WholePage" &&
    wiki.count(operation) === 2 &&
    wiki.store.edit(pages.deploy, theirs);
  expect(await as("PLAIN").fail("edit_page", edit("guppy"))).toContain("nothing was written");
  expect(pages.deploy).toMatchObject(theirs);

  expect((await as("PLAIN").call("edit_page", edit("guppy"))).warning).toContain("read:history");
  const operations = wiki.requests.map(({ operation }) => operation);
  expect(operations[operations.indexOf("Update") - 1]).toBe("WholePage");
});

it.each(
  theirChanges.flatMap((theirs) => [
    [theirs, edit("guppy")],
    [theirs, { id: 2, tags: [] }],
  ]),
)("%o, saved in the last instant, fails %o with what may be lost", async (theirs, ours) => {
  const { fail, wiki, pages } = await setUp();
  wiki.intercept = ({ operation }) =>
    operation === "Update" && wiki.count(operation) === 1 && wiki.store.edit(pages.deploy, theirs);
  const message = await fail("edit_page", ours);
  expect(message).toContain("tags or scripts may be lost");
  const isInHistory = !theirs.tags && !theirs.scriptJs;
  expect(message).toContain(isInHistory ? "put back" : "Your change was saved");
  expect(pages.deploy).toMatchObject(isInHistory ? theirs : { isPublished: true });
});

it("a page that is hidden just after it was looked up is neither changed nor shown", async () => {
  const { as, wiki, pages } = await setUp();
  wiki.keys.EDITOR.deniedTag = "confidential";
  wiki.intercept = ({ operation }) =>
    operation === "History" && wiki.store.edit(pages.deploy, { tags: ["confidential"] });
  expect(await as("EDITOR").fail("edit_page", edit("guppy"))).toContain("no such page");
  expect(wiki.count("Update")).toBe(0);
});

it("a save that someone builds on at once succeeds, with no revision", async () => {
  const { call, wiki, pages } = await setUp();
  wiki.afterWrite = () =>
    wiki.store.edit(pages.deploy, { content: `${pages.deploy.content}More.\n` });
  const { revision, warning } = await call("edit_page", edit("guppy"));
  expect(revision).toBeUndefined();
  expect(warning).toContain("has changed it since");
});
