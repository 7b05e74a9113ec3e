import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { textOf } from "../support/clients.ts";
import { scratchFolder } from "../support/simulator.ts";
import { greeting, tool } from "./support/processes.ts";
import { command, serveScript } from "./support/serve.ts";
import { gaps, minutes, seconds } from "./support/time.ts";

const listing =
  (...names: string[]) =>
  () => ({ tools: names.map((name) => tool(name)) });
const listChanged = { method: "notifications/tools/list_changed" };
const neverStarts = { initialize: () => {} };

describe("a paged list", () => {
  const paged = (pages) => ({
    "tools/list": ({ id, params }, child) =>
      pages[params?.cursor ?? ""] ?? child.send({ id, error: { code: -32602, message: "Lost" } }),
  });
  const page = (name: string, nextCursor?: string | null) => ({ tools: [tool(name)], nextCursor });

  it.each([undefined, null, ""])("is served whole when its last cursor is %j", async (last) => {
    const { agent } = await serveScript(
      paged({ "": page("a", "2"), 2: { tools: [], nextCursor: "3" }, 3: page("b", last) }),
    );
    expect(await agent.toolNames()).toEqual(["a", "b"]);
  });

  it("is not served in part", async () => {
    const { agent } = await serveScript(paged({ "": page("a", "missing") }));
    await expect(agent.toolNames()).rejects.toThrow("Lost");
  });

  it("is given up when it never ends", async () => {
    const { time, server, service } = await serveScript({
      "tools/list": ({ id }) => page(`tool${id}`, `after${id}`),
    });
    expect(server.received("tools/list")).toHaveLength(1_001);
    expect(service.snapshot().tools.size).toBe(0);
    expect(time.log()).toMatch(/over the limit/);
  });
});

describe("an empty list", () => {
  it("is asked for again, at most 4 seconds apart at first", async () => {
    const { time, server } = await serveScript({ "tools/list": listing() });
    await time.advance(10 * minutes);
    const pauses = gaps(server.received("tools/list").map(({ at }) => at));
    expect(pauses.slice(0, 7)).toEqual([250, 500, 1000, 2000, 4000, 4000, 4000]);
    expect(pauses.at(-1)).toBe(20 * seconds);
  });

  it("is given at once, and a client is told when tools come", async () => {
    const { time, server, agent } = await serveScript({ "tools/list": listing() });
    expect([await agent.toolNames(), time.now()]).toEqual([[], 0]);

    server.handlers["tools/list"] = listing("late");
    await time.advance(5 * seconds);
    expect(agent.listChanges()).toBe(1);
    expect(await agent.toolNames()).toEqual(["late"]);
  });

  it.each([
    ["scripted", []],
    ["xcode-tools", ["echo"]],
  ])("from %s leaves clients with %j", async (name, names) => {
    const { time, server, agent } = await serveScript({ initialize: () => greeting(name) });
    server.handlers["tools/list"] = listing();
    server.child().send(listChanged);
    await time.advance(1 * minutes);
    expect(await agent.toolNames()).toEqual(names);
  });
});

describe("a list that fails", () => {
  const error = { code: -32001, message: "API_TOKEN sk-0123 has expired", data: { retry: true } };
  const failing = ({ id }, child) => child.send({ id, error });

  it("reaches clients as written, and the health check and the log without secrets", async () => {
    const source = { ...command, env: { API_TOKEN: "sk-0123" } };
    const { time, service, agent } = await serveScript({ "tools/list": failing }, { source });
    await expect(agent.toolNames()).rejects.toMatchObject({ code: error.code, data: error.data });
    expect((await service.health()).name).toBe("unresponsive");
    expect(time.log().match(/API_TOKEN <redacted> has expired/g)).toHaveLength(1);
    expect(textOf(await agent.call("echo"))).toBe("done");
  });

  it("is not covered by the tools that are known, and is asked for again for a client", async () => {
    const { time, server, service, agent } = await serveScript();
    server.handlers["tools/list"] = failing;
    server.child().send(listChanged);
    await time.advance(10 * minutes);
    await expect(agent.toolNames()).rejects.toThrow("has expired");

    server.handlers["tools/list"] = listing("echo");
    expect([await agent.toolNames(), service.state()]).toEqual([["echo"], "ready"]);
  });
});

describe("a server that takes 8 seconds to start", () => {
  async function connectEarly(source) {
    const { time, server, service } = await serveScript(neverStarts, { source });
    const result = { ...greeting("slow", { tools: {}, prompts: {} }), instructions: "Wait." };
    const [{ id }] = server.received("initialize");
    void time.sleep(8 * seconds).then(() => server.child().send({ id, result }));
    return service.connect();
  }

  it("gives a client its own handshake and tools", async () => {
    const agent = await connectEarly(command);
    expect(agent.client.getServerCapabilities()).toHaveProperty("prompts");
    expect([agent.client.getInstructions(), await agent.toolNames()]).toEqual(["Wait.", ["echo"]]);
  });

  it("is covered for when it is mcpbridge", async () => {
    const agent = await connectEarly({ ...command, command: "xcrun", args: ["mcpbridge"] });
    expect(agent.client.getServerCapabilities()).toEqual({ tools: { listChanged: true } });
  });
});

describe("a list that changes", () => {
  async function serveSettled() {
    const served = await serveScript();
    await served.time.advance(1 * seconds);
    served.agent.notifications.length = 0;
    return served;
  }

  it("is fetched once for a burst of announcements, before the client hears of it", async () => {
    const { time, server, agent } = await serveSettled();
    server.handlers["tools/list"] = listing("echo", "new");
    server.child().write(
      Array(20)
        .fill(JSON.stringify({ jsonrpc: "2.0", ...listChanged }))
        .join("\n"),
    );
    await time.until(() => agent.listChanges() > 0);

    expect(await agent.toolNames()).toEqual(["echo", "new"]);
    await time.advance(1 * seconds);
    expect(server.received("tools/list").length).toBeLessThanOrEqual(3);
  });

  it("is noticed in a new child, while an equal list is not announced", async () => {
    const { time, server, agent } = await serveSettled();
    server.child().exit({ code: 1 });
    await time.advance(5 * seconds);
    expect(agent.listChanges()).toBe(0);

    server.handlers["tools/list"] = listing("other");
    server.child().exit({ code: 1 });
    await time.advance(5 * seconds);
    expect(agent.listChanges()).toBe(1);
    expect(await agent.toolNames()).toEqual(["other"]);
  });

  it("is announced when a new child offers no tools at all", async () => {
    const { time, server, service, agent } = await serveSettled();
    server.handlers.initialize = () => greeting("scripted", {});
    server.child().exit({ code: 1 });
    await time.advance(5 * seconds);
    expect([agent.listChanges(), service.snapshot().tools.size]).toEqual([1, 0]);
  });

  it("slows no later list when the child dies between announcing and listing", async () => {
    const { time, server, agent } = await serveSettled();
    server.handlers["tools/list"] = (_, child) => child.exit({ code: 1 });
    server.child().send(listChanged);
    await time.advance(0);
    server.handlers["tools/list"] = listing("echo");
    await time.advance(5 * seconds);
    expect((await time.timed(agent.client.listTools())).took).toBe(0);
  });
});

it("waits for a slow first list, and sends calls meanwhile", async () => {
  const { time, server, service, agent } = await serveScript({ "tools/list": () => {} });
  expect(textOf(await agent.call("echo"))).toBe("done");
  await time.advance(1 * minutes);

  const [{ id }, ...repeats] = server.received("tools/list");
  server.child().send({ id, result: listing("slow")() });
  expect(await agent.toolNames()).toEqual(["slow"]);
  expect([repeats, service.state()]).toEqual([[], "ready"]);
});

describe("the store", () => {
  async function store(options = {}) {
    const { service } = await serveScript({}, options);
    await service.stop();
    const folder = join(service.home, "catalogs");
    return { home: service.home, file: join(folder, readdirSync(folder)[0]) };
  }

  it("is private, and gives the handshake and tools at once", async () => {
    const { home, file } = await store();
    expect(statSync(file).mode & 0o077).toBe(0);

    const { time, agent } = await serveScript(neverStarts, { home });
    expect(agent.client.getServerVersion().name).toBe("scripted");
    expect([await agent.toolNames(), time.now()]).toEqual([["echo"], 0]);
  });

  it.each([{ command: "other" }, { args: ["-v"] }, { env: { MODE: "b" } }, { cwd: "/" }])(
    "is not shared with a server that has %j",
    async (difference) => {
      const { home } = await store();
      const source = { ...command, ...difference };
      const { service } = await serveScript(neverStarts, { home, source });
      expect(service.snapshot().tools.size).toBe(0);
    },
  );

  it.each([
    ["empty", () => ""],
    ["cut short", (good) => good.slice(0, -20)],
    ["not text", () => Buffer.from([0xff, 0, 0xfe])],
    ["another kind of value", () => "[1]"],
    ["of a later format", (good) => good.replace('"format":1', '"format":2')],
    ["without capabilities", (good) => good.replace("capabilities", "cap")],
    ["holding a nameless tool", (good) => good.replace('"name":"echo"', '"name":7')],
  ])("is ignored and rebuilt when it is %s", async (_, damage) => {
    const { home, file } = await store();
    const good = readFileSync(file, "utf8");
    writeFileSync(file, damage(good));

    const { service } = await serveScript(neverStarts, { home });
    expect(service.snapshot().tools.size).toBe(0);
    await service.stop();
    await store({ home });
    expect(readFileSync(file, "utf8")).toBe(good);
  });

  it("is done without when it cannot be written", async () => {
    const home = scratchFolder();
    writeFileSync(join(home, "catalogs"), "a file where the folder should be");
    const { time, agent } = await serveScript({}, { home });
    expect(await agent.toolNames()).toEqual(["echo"]);
    expect(time.log()).toMatch(/Cannot store the tool list/);
  });
});
