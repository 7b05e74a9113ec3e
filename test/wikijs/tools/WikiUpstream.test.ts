import http from "node:http";
import { Socket } from "node:net";
import { deflateSync, gzipSync } from "node:zlib";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { connect, hold, setUp, startWiki } from "../Harness.ts";

const reading = [
  "search_pages",
  "get_page",
  "list_pages",
  "page_tree",
  "list_tags",
  "page_history",
];
const writing = ["create_page", "edit_page", "move_page", "restore_page"];

describe("the tools on offer", () => {
  it.each([
    [{ allowDelete: false }, [...reading, ...writing]],
    [{ allowDelete: true }, [...reading, ...writing, "delete_page"]],
    [{ allowDelete: true, readOnly: true }, reading],
  ])("follow %o", async (options, names) => {
    const { tools } = await setUp(options);
    expect([...tools.keys()]).toEqual(names);
  });

  it("are marked read-only exactly when they only read", async () => {
    const { tools } = await setUp();
    for (const [name, tool] of tools) {
      expect(tool.annotations.readOnlyHint).toBe(reading.includes(name));
    }
  });

  it("cannot be called when hidden", async () => {
    const { request, wiki } = await setUp({ readOnly: true });
    const params = { name: "delete_page", arguments: { id: 1 } };
    expect(await request("tools/call", params, "FULL")).toMatchObject({ code: -32602 });
    expect(wiki.store.pages.has(1)).toBe(true);
  });
});

describe("a request", () => {
  it("with no key is told how to supply one", async () => {
    const { request } = await setUp();
    expect(await request("tools/call", { name: "list_pages" }, undefined)).toEqual({
      code: -32000,
      message: expect.stringMatching(/Authorization: Bearer.*X-Wikijs-Token.*WIKIJS_TOKEN/),
    });
  });

  it("for another method is refused", async () => {
    const { request } = await setUp();
    expect(await request("resources/list", {}, "FULL")).toMatchObject({ code: -32601 });
  });

  it("gets its output as text too", async () => {
    const { request } = await setUp();
    const result = await request("tools/call", { name: "list_tags" }, "FULL");
    expect(JSON.parse(result.content[0].text)).toEqual(result.structuredContent);
  });

  it("is told which arguments are wrong, and may pass null for none", async () => {
    const { call, fail } = await setUp();
    expect(await fail("list_pages", { limit: 0, foldr: "ops" })).toMatch(/foldr[^]*limit/);
    expect(await call("list_pages", { folder: null })).toMatchObject({ total: 5 });
  });
});

describe("a key", () => {
  it.each([
    ["mistyped", /does not recognise/],
    ["EXPIRED", /expired/],
    ["REVOKED", /revoked/],
    ["two\nlines 密钥", /does not recognise/],
  ])("that is %j never reads as Guest", async (key, cause) => {
    const { as, wiki } = await setUp();
    const message = await as(key).fail("list_pages");
    expect(message).toMatch(cause);
    expect(message).not.toContain("密钥");
    expect(wiki.count("List")).toBe(0);
  });

  it("is told when the API is off", async () => {
    const { fail, wiki } = await setUp();
    wiki.isApiEnabled = false;
    expect(await fail("list_pages")).toMatch(/API is switched off/);
  });

  it("is told the permission that it lacks", async () => {
    const { as, wiki } = await setUp();
    wiki.keys.NONE = { rights: [] };
    expect(await as("NONE").fail("list_pages")).toContain("read:pages");
  });

  it("does not follow a redirect", async () => {
    const { fail, wiki } = await setUp();
    const other = await startWiki();
    wiki.intercept = (_, response) =>
      response.writeHead(307, { location: `${other.url}/graphql?state=x` }).end();
    expect(await fail("list_pages")).toContain(`redirects to ${other.url}/graphql,`);
    expect(other.requests).toEqual([]);
  });
});

describe("the wiki's address", () => {
  it.each(["", "/", "/graphql"])("may have a sub-path and end in %j", async (ending) => {
    const wiki = await startWiki("/team/wiki");
    wiki.store.add({ path: "guide" });
    const { as } = await connect(wiki.url + ending);
    const url = `${wiki.url}/en/guide`;
    expect(await as("READ_SOURCE").call("get_page", { url })).toMatchObject({
      page: { url },
      content: "Text.",
    });
  });
});

describe("the connection", () => {
  const answerList = (wiki, answer) =>
    (wiki.intercept = ({ operation }, response) => operation === "List" && answer(response));

  it("works where the system refuses a socket's type of service, as macOS may", async () => {
    const original = Socket.prototype.setTypeOfService;
    const refuse = vi.fn(() => {
      throw new Error("setTypeOfService EINVAL");
    });
    Socket.prototype.setTypeOfService = refuse;
    // Only the `fetch` of Node 24 and later sets it.
    const fetching = vi.spyOn(globalThis, "fetch");
    onTestFinished(() => {
      Socket.prototype.setTypeOfService = original;
      fetching.mockRestore();
    });
    expect(await (await setUp()).call("list_pages")).toMatchObject({ total: 5 });
    expect([...refuse.mock.calls, ...fetching.mock.calls]).toEqual([]);
  });

  it("is used again", async () => {
    const { call, wiki } = await setUp();
    const sockets = new Set();
    wiki.intercept = (_, { socket }) => void sockets.add(socket);
    for (let n = 0; n < 5; n++) await call("get_page", { id: 1 });
    expect(sockets.size).toBeLessThan(5);
  });

  it.each([
    ["gzip", gzipSync],
    ["deflate", deflateSync],
  ])("takes %s, up to the same size", async (encoding, compress) => {
    const { call, fail, wiki } = await setUp();
    const send = (bytes) =>
      answerList(wiki, (response) => {
        expect(response.req.headers["accept-encoding"]).toContain(encoding);
        response.writeHead(200, { "content-encoding": encoding }).end(bytes);
      });
    const empty = compress('{"data":{"group":{"result":[]}}}');
    send(empty);
    expect(await call("list_pages")).toMatchObject({ total: 0 });
    send(empty.subarray(0, 20));
    expect(await fail("list_pages")).toContain("damaged");
    send(compress(Buffer.alloc(33 * 1024 * 1024), { level: 1 }));
    expect(await fail("list_pages")).toContain("larger than the limit");
  });

  it.each([{}, { "content-encoding": "gzip" }])(
    "may be reset halfway, with %o",
    async (headers) => {
      const { fail, wiki } = await setUp();
      answerList(wiki, (response) =>
        response
          .writeHead(200, headers)
          .write(gzipSync("{}").subarray(0, 12), () =>
            setTimeout(() => response.socket.resetAndDestroy(), 20),
          ),
      );
      expect(await fail("list_pages")).toContain("cannot be reached (ECONNRESET)");
    },
  );
});

describe("a wiki in trouble", () => {
  it("is ready when it answers, which the probe asks with no key", async () => {
    const { upstream, run, wiki } = await setUp();
    wiki.guest.rights = [];
    expect(await run(upstream.probe)).toMatchObject({ name: "ready" });
    expect(wiki.requests.filter(({ token }) => token)).toEqual([]);
  });

  it("is unresponsive when it is down", async () => {
    const wiki = await startWiki();
    await wiki.stop();
    const { upstream, run, as } = await connect(wiki.url);
    expect(await run(upstream.probe)).toEqual({
      name: "unresponsive",
      calls: "send",
      cause: `The wiki at ${wiki.url} cannot be reached (ECONNREFUSED).`,
      nextStep: expect.stringContaining("Check"),
    });
    expect(await as("FULL").fail("list_pages")).toContain("cannot be reached");
  });

  it("names Local Network privacy when there is no route to it", async () => {
    const { fail } = await setUp();
    const noRoute = Object.assign(new Error("failed"), { code: "EHOSTUNREACH" });
    const connecting = vi
      .spyOn(http.globalAgent, "addRequest")
      .mockImplementation((request) => request.onSocket(undefined, noRoute));
    onTestFinished(() => connecting.mockRestore());
    const message = await fail("list_pages");
    expect(message).toMatch(/\(EHOSTUNREACH\).*Privacy & Security > Local Network/);
  });

  it("fails the probe after two seconds of silence, and a call after thirty", async () => {
    const { upstream, run, fail, wiki, advance } = await setUp();
    hold(wiki, () => true);
    const probe = run(upstream.probe);
    const call = fail("list_pages");
    await expect.poll(() => wiki.count("Profile")).toBe(1);
    await advance("2 seconds");
    expect(await probe).toMatchObject({
      name: "unresponsive",
      cause: expect.stringContaining("2 s"),
    });
    await advance("28 seconds");
    expect(await call).toContain("timed out");
  });

  it("is ready again once a call gets through", async () => {
    const { upstream, run, call, wiki } = await setUp();
    wiki.intercept = (_, response) => response.writeHead(502).end();
    expect((await run(upstream.probe)).cause).toContain("HTTP 502");
    wiki.intercept = () => {};
    await call("list_pages");
    expect(upstream.health().state.name).toBe("ready");
  });

  it.each([
    ["a web page", "<html>Sign in</html>", /does not answer as Wiki.js 2/],
    [
      "a stack trace",
      '{"errors":[{"message":"at /wiki/server/x.js:1"}]}',
      /^Wiki.js reported an internal error\. [^/]*$/,
    ],
    ["too much", " ".repeat(33 * 1024 * 1024), /larger than the limit of 32 MiB/],
  ])("that answers with %s gets a plain error", async (_, body, message) => {
    const { fail, wiki } = await setUp();
    wiki.intercept = ({ operation }, response) =>
      operation === "List" && response.writeHead(200).end(body);
    expect(await fail("list_pages")).toMatch(message);
  });

  it("gets at most eight requests at once", async () => {
    const { call, wiki, run, upstream } = await setUp();
    await run(upstream.probe);
    await expect.poll(() => wiki.count("LocaleConfig")).toBe(2);
    const release = hold(wiki, () => true);
    const calls = Array.from({ length: 30 }, () => call("list_tags"));
    await expect.poll(() => wiki.inFlight).toBeGreaterThanOrEqual(8);
    release();
    await Promise.all(calls);
    expect(wiki.mostInFlight).toBe(8);
  });
});
