import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { startBridge } from "../support/bridge.ts";
import { connect, connectV2, textOf, transports } from "../support/clients.ts";
import { scratchFolder } from "../support/simulator.ts";
import { deployText, hold, paths, settings, startWiki } from "../wikijs/Harness.ts";

const serve = async (...flags: string[]) => {
  const wiki = await startWiki("/kb");
  const page = wiki.store.add({
    path: "ops/deploy",
    title: "部署",
    content: deployText,
    ...settings,
  });
  wiki.store.add({ path: "secret/keys", content: "The zebrafish password." });
  return { wiki, page, bridge: await startBridge(["--wikijs", `${wiki.url}/`, ...flags]) };
};

const bearer = (key: string) => ({ headers: { authorization: `Bearer ${key}` } });

/** Once a client has listed the tools, it checks each result against the tool's output schema. */
const caller = async (client) => {
  await client.listTools();
  return async (name: string, input = {}) => {
    const result = await client.callTool({ name, arguments: input });
    expect(result.isError, textOf(result)).toBeFalsy();
    return result.structuredContent;
  };
};

const useEveryTool = async (client) => {
  const call = await caller(client);
  const { page } = await call("create_page", {
    path: "notes/新",
    title: "Notes",
    content: "蓝绿发布\n",
  });
  const { id } = page;
  expect(await call("search_pages", { query: "蓝绿" })).toMatchObject({ results: [{ id }] });
  const { revision } = await call("get_page", { url: page.url });
  await call("edit_page", { id, content: "Changed.\n", revision });
  const { diff } = await call("page_history", { id });
  await call("restore_page", { id, versionId: diff.from });
  expect(await call("get_page", { id })).toMatchObject({ revision });
  await call("move_page", { id, newPath: "ops/notes" });
  expect(paths((await call("page_tree", { folder: "ops" })).nodes)).toEqual([
    "ops/deploy",
    "ops/notes",
  ]);
  await call("delete_page", { id });
  expect(await call("list_pages")).toMatchObject({ total: 2 });
  expect(await call("list_tags")).toMatchObject({ total: 2 });
};

it("every tool works over each transport, and for the 2.x client with no session", async () => {
  const { bridge } = await serve("--wikijs-allow-delete");
  for (const transport of transports) {
    const key = transport === "stdio" ? { env: { WIKIJS_TOKEN: "FULL" } } : bearer("FULL");
    await useEveryTool(await connect(bridge, transport, key));
  }

  const client = await connectV2(bridge, "http", "auto", bearer("FULL"));
  await useEveryTool(client);
  expect(client.transport.sessionId).toBeUndefined();
});

it("lists tools without a key, and says how to supply one for a call", async () => {
  const client = await connect((await serve()).bridge);
  const { tools } = await client.listTools();
  expect(tools).toHaveLength(10);
  await expect(client.callTool({ name: "list_pages" })).rejects.toMatchObject({
    code: -32000,
    message: expect.stringContaining("Authorization: Bearer"),
  });
  await expect(client.listResources()).rejects.toMatchObject({ code: -32601 });
});

it("shows each caller what its own key sees, and keeps keys and arguments to itself", async () => {
  const { bridge } = await serve("--wikijs-read-only");
  const search = async (key: string) => {
    const call = await caller(await connect(bridge, "http", bearer(key)));
    return paths((await call("search_pages", { query: "zebrafish" })).results).sort();
  };
  expect(await search("READ_PAGES")).toEqual(["ops/deploy", "secret/keys"]);
  expect(await search("EDITOR")).toEqual(["ops/deploy"]);
  await expect(search("REVOKED")).rejects.toThrow("revoked");
  expect(JSON.stringify(await bridge.status()) + bridge.log()).not.toMatch(
    /READ_PAGES|EDITOR|REVOKED|zebrafish/,
  );
});

it("never passes the service's own token to the wiki", async () => {
  const { bridge, wiki } = await serve("--require-token");
  const token = readFileSync(join(bridge.home, "token"), "utf8").trim();
  const { headers } = bearer(token);
  const keyless = await connect(bridge, "http", { headers });
  await expect(keyless.callTool({ name: "list_pages" })).rejects.toMatchObject({ code: -32000 });

  const call = await caller(
    await connect(bridge, "http", { headers: { ...headers, "x-wikijs-token": "FULL" } }),
  );
  expect(await call("list_pages")).toMatchObject({ total: 2 });
  const keysSent = wiki.requests.map((request) => request.token);
  expect(keysSent).toContain("FULL");
  expect(keysSent).not.toContain(token);
});

it("finishes a write whose caller cancelled it, before the next one", async () => {
  const { bridge, wiki, page } = await serve();
  const client = await connect(bridge, "http", bearer("FULL"));
  const edit = (oldText: string, newText: string, signal?: AbortSignal) =>
    client.callTool(
      { name: "edit_page", arguments: { id: page.id, oldText, newText } },
      undefined,
      { signal },
    );

  const release = hold(wiki, ({ operation }) => operation === "Update");
  const controller = new AbortController();
  const first = edit("zebrafish", "guppy", controller.signal);
  await expect.poll(() => wiki.count("Update")).toBe(1);
  controller.abort();
  await expect(first).rejects.toThrow(/abort/i);

  const second = edit("guppy", "carp");
  await expect.poll(() => wiki.count("List")).toBe(2);
  release();
  expect((await second).isError).toBeUndefined();
  expect(page).toMatchObject({ ...settings, content: deployText.replace("zebrafish", "carp") });
});

it("serves a wiki from the config file under its name, and reports when it goes down", async () => {
  const wiki = await startWiki();
  const config = join(scratchFolder(), "config.json");
  writeFileSync(
    config,
    JSON.stringify({ mcpServers: { kb: { type: "wikijs", url: wiki.url, readOnly: true } } }),
  );
  const bridge = await startBridge(["--config", config]);
  const client = await connect(bridge, "http", { server: "kb", ...bearer("FULL") });
  expect((await client.listTools()).tools).toHaveLength(6);

  await wiki.stop();
  await expect
    .poll(() => bridge.health("/kb"))
    .toEqual({ status: 503, text: expect.stringContaining("cannot be reached") });
  expect(textOf(await client.callTool({ name: "list_pages" }))).toContain("cannot be reached");
});
