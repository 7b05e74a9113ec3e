/** What an official client sees through the bridge is what it sees directly, but for what docs/protocol.md lists. */
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { realpathSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, it, onTestFinished } from "vitest";
import { startBridge } from "../support/bridge.ts";
import { connectV2, negotiations, textOf } from "../support/clients.ts";
import { inRepository } from "../support/service.mjs";
import { scratchFolder } from "../support/simulator.ts";

const packaged = (name: string) =>
  inRepository(`node_modules/@modelcontextprotocol/${name}/dist/index.js`);

const able = { sampling: { tools: {} }, elicitation: { form: {}, url: {} }, roots: {} };

const answersFor = (folder: string) => ({
  "elicitation/create": ({ params }) => ({
    action: "accept",
    content: { name: `${params.message}!` },
  }),
  "sampling/createMessage": () => ({
    role: "assistant",
    model: "none",
    content: { type: "text", text: "Hi" },
  }),
  "roots/list": () => ({ roots: [{ uri: pathToFileURL(folder).href, name: basename(folder) }] }),
});

/** The same client twice: on a process of its own, and on the bridge. */
async function connectBoth(
  args: string[],
  { mode = "legacy", flags = [], capabilities = {}, folder = "/" },
) {
  const prepare = (client: Client) => {
    for (const [method, answer] of Object.entries(answersFor(folder))) {
      if (method.split("/")[0] in capabilities) client.setRequestHandler(method, answer);
    }
    return client;
  };
  const versionNegotiation = { mode: negotiations[mode] };
  const direct = prepare(
    new Client({ name: "direct", version: "1" }, { capabilities, versionNegotiation }),
  );
  onTestFinished(() => direct.close());

  const [bridge] = await Promise.all([
    startBridge([...flags, "--", process.execPath, ...args]),
    direct.connect(new StdioClientTransport({ command: process.execPath, args, stderr: "ignore" })),
  ]);
  return [direct, prepare(await connectV2(bridge, "http", mode, { capabilities }))];
}

/** Some calls are meant to fail, and must then fail alike. */
const outcome = (reply: Promise<unknown>) =>
  reply.catch(({ code, message, data }) => ({ code, message, data }));

async function observe(client: Client, calls: object, others = {}) {
  const seen = {
    server: client.getServerVersion(),
    instructions: client.getInstructions(),
    capabilities: client.getServerCapabilities(),
    tools: await client.listTools(),
  };
  for (const [name, args] of Object.entries(calls)) {
    seen[name] = await outcome(client.callTool({ name, arguments: args }));
  }
  for (const [method, params] of Object.entries(others)) {
    seen[method] = await client[method](params);
  }
  return structuredClone(seen);
}

describe("server-everything", () => {
  const calls = {
    echo: { message: "你好" },
    "get-sum": { a: 1, b: "two" },
    "get-tiny-image": {},
    "get-annotated-message": { messageType: "error", includeImage: true },
    "get-resource-links": { count: 2 },
    "get-structured-content": { location: "Chicago" },
    "get-roots-list": {},
    "trigger-sampling-request": { prompt: "Hello" },
    "trigger-elicitation-request": {},
    "no-such-tool": {},
  };
  const others = {
    listPrompts: undefined,
    listResources: undefined,
    listResourceTemplates: undefined,
    getPrompt: { name: "args-prompt", arguments: { city: "Oslo" } },
    readResource: { uri: "demo://resource/static/document/features.md" },
    subscribeResource: { uri: "demo://resource/static/document/features.md" },
    complete: {
      ref: { type: "ref/prompt", name: "completable-prompt" },
      argument: { name: "department", value: "E" },
    },
  };

  it.each([
    ["by default", {}, []],
    ["with questions and roots", able, ["--allow-sampling", "--allow-elicitation", "--root", "/"]],
  ])("differs only in tasks %s", async (_, capabilities, flags) => {
    const clients = await connectBoth([packaged("server-everything"), "stdio"], {
      capabilities,
      flags,
    });
    const [direct, bridged] = await Promise.all(
      clients.map((client) => observe(client, calls, others)),
    );
    expect(textOf(direct.echo)).toBe("Echo: 你好");
    expect(direct["trigger-sampling-request"].isError ?? false).toBe(flags.length === 0);

    delete direct.capabilities.tasks;
    direct.tools.tools = direct.tools.tools.filter(
      ({ execution }) => execution?.taskSupport !== "required",
    );
    expect(bridged).toEqual(direct);
  });
});

it("server-filesystem, given the client's folder as a root, does not differ", async () => {
  const folder = realpathSync(scratchFolder());
  writeFileSync(join(folder, "note.txt"), "A note");
  const options = { capabilities: { roots: {} }, folder, flags: ["--root", folder] };
  const clients = await connectBoth([packaged("server-filesystem")], options);

  const [direct, bridged] = await Promise.all(
    clients.map(async (client) => {
      // It asks for roots after its handshake, and takes calls meanwhile.
      const allowed = () =>
        client.callTool({ name: "list_allowed_directories", arguments: {} }).then(textOf);
      await expect.poll(allowed).toContain(folder);
      return observe(client, {
        list_directory: { path: folder },
        read_text_file: { path: join(folder, "note.txt") },
        get_file_info: { path: join(folder, "..") },
      });
    }),
  );
  expect(textOf(direct.read_text_file)).toBe("A note");
  expect(bridged).toEqual(direct);
});

describe("a server on the 2.x SDK", () => {
  const calls = { letters: {}, introduce: {}, greet: {}, roots: {}, "no-such-tool": {} };
  const others = {
    listPrompts: undefined,
    listResources: undefined,
    getPrompt: { name: "hello" },
    readResource: { uri: "note://motto" },
  };

  async function observeBoth(options) {
    const clients = await connectBoth([inRepository("test/fixtures/sdkServer.mjs")], options);
    return Promise.all(clients.map((client) => observe(client, calls, others)));
  }

  it("does not differ for a 2026-07-28 client, with no flag", async () => {
    const [direct, bridged] = await observeBoth({ mode: "pinned", capabilities: able });
    expect(bridged).toMatchObject({
      tools: { ttlMs: 60_000 },
      letters: { structuredContent: ["a"] },
      introduce: { content: [{ text: "Host?! meets Guest?!" }] },
    });
    expect(bridged).toEqual(direct);
  });

  it("sees that a 2026-07-28 client cannot be asked, whatever the flags say", async () => {
    const [direct, bridged] = await observeBoth({ mode: "pinned", flags: ["--allow-elicitation"] });
    expect([textOf(bridged.greet), bridged.introduce.code]).toEqual(["Hello, stranger", -32021]);
    expect(bridged).toEqual(direct);
  });

  it("differs only in extensions for a legacy client, with no flag", async () => {
    const [direct, bridged] = await observeBoth({ capabilities: able });
    expect(bridged.letters.structuredContent).toEqual({ result: ["a"] });
    delete direct.capabilities.extensions;
    expect(bridged).toEqual(direct);
  });
});
