import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem";
import * as Effect from "effect/Effect";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it, vi } from "vitest";
import * as Home from "../../src/platform/Home.ts";
import * as ConfiguredServers from "../../src/config/ConfiguredServers.ts";
import { defaultPolicy } from "../support/policy.ts";

let folder;
let file;

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "servers-"));
  file = join(folder, "config.json");
});

afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(folder, { recursive: true });
});

const load = (settings = {}, loader = ConfiguredServers.load) =>
  loader({
    command: [],
    wikijsReadOnly: false,
    wikijsAllowDelete: false,
    policy: defaultPolicy,
    ...settings,
  }).pipe(
    Effect.provideService(Home.Home, Home.at(folder)),
    Effect.provide(NodeFileSystem.layer),
    Effect.runPromise,
  );

const loadText = (text, settings) => {
  writeFileSync(file, text);
  return load(settings);
};

const loadServers = (mcpServers, settings) =>
  loadText(JSON.stringify({ mcpServers }, null, 2), settings);

const loadEntry = async (entry, settings) => (await loadServers({ a: entry }, settings)).servers[0];
const sourceOf = async (entry, settings) => (await loadEntry(entry, settings)).source;
const namesOf = ({ servers }) => servers.map(({ name }) => name);

describe("what is served", () => {
  it("is Xcode alone when there is no file", async () => {
    const source = { kind: "xcode", path: "/Applications/Beta.app" };
    expect(await load({ xcodePath: source.path })).toEqual({
      servers: [{ name: "xcode", source, policy: defaultPolicy }],
      defaultName: "xcode",
      warnings: [],
    });
  });

  it("is the command after -- alone, whatever config.json holds", async () => {
    const set = await loadText("broken", { command: ["node", "server.js"] });
    expect(set).toMatchObject({
      servers: [{ name: "default", source: { command: "node", args: ["server.js"] } }],
      defaultName: "default",
    });
  });

  it("is the wiki and the servers of an explicit --config, with the wiki as default", async () => {
    const settings = { wikijsUrl: "https://example.com/wiki/", configFile: file };
    const set = await loadServers({ xcode: { type: "xcode" } }, settings);
    expect(namesOf(set)).toEqual(["wikijs", "xcode"]);
    expect(set.defaultName).toBe("wikijs");
    expect(set.servers[0].source.url).toBe("https://example.com/wiki");
  });

  it("has as default the one named, else Xcode, else the first", async () => {
    const [a, xcode] = [{ command: "a" }, { type: "xcode" }];
    const chosen = await loadText(JSON.stringify({ default: "a", mcpServers: { xcode, a } }));
    expect(chosen.defaultName).toBe("a");
    expect((await loadServers({ a, xcode })).defaultName).toBe("xcode");
    expect((await loadServers({ b: a, a })).defaultName).toBe("b");
  });

  it.each([
    [{ wikijsUrl: "https://example.com", command: ["a"] }, "not both"],
    [{ wikijsUrl: "wiki.example.com:3000" }, "whole address"],
    [{ wikijsUrl: "https://me:hunter2@example.com" }, "Leave the user and password out"],
    [{ configFile: "/no/such/config.json" }, "/no/such/config.json does not exist"],
    [{ configFile: tmpdir() }, "is not a regular file"],
  ])("is refused for %j", (settings, message) => expect(load(settings)).rejects.toThrow(message));

  it("is refused when the file takes the name of the command line's server", () =>
    expect(
      loadServers({ Default: { command: "a" } }, { command: ["b"], configFile: file }),
    ).rejects.toThrow("Rename it in the file"));
});

describe("a pasted entry", () => {
  it("may have a type, numbers and the keys that only a client uses", async () => {
    const entry = { type: "stdio", command: "a", args: [1], env: { PORT: 80, ON: true } };
    const server = await loadEntry({ ...entry, autoApprove: [], disabled: false, timeout: 90_000 });
    expect(server.source).toMatchObject({ args: ["1"], env: { PORT: "80", ON: "true" } });
    expect(server.policy.callTimeoutSeconds).toBe(90);
  });

  it.each([
    { type: "local", command: "a", args: ["b"], env: { C: "d", E: null }, tools: ["*"] },
    { type: "local", command: ["a", "b"], environment: { C: "d" }, enabled: true },
    { transportType: "stdio", command: "a", args: ["b"], env: { C: "d" }, disabledTools: [] },
    { command: "a b", env: { C: "d" }, gallery: true, version: "1", dev: {}, trust: true },
  ])("may be written as %j", async (entry) => {
    expect(await loadEntry(entry)).toEqual({
      name: "a",
      source: { kind: "stdio", command: "a", args: ["b"], env: { C: "d" }, cwd: folder },
      policy: defaultPolicy,
    });
  });

  it("keeps numbers as they were written", async () => {
    const entry = '{"command": "a", "args": [3.10, 1e3, -0], "env": {"ID": 1234567890123456789}}';
    const { servers } = await loadText(`{"mcpServers": {"a": ${entry}}}`);
    expect(servers[0].source).toMatchObject({
      args: ["3.10", "1e3", "-0"],
      env: { ID: "1234567890123456789" },
    });
  });

  it.each([
    [60, 60],
    [3600, 3600],
    [3601, 4],
    [60_000, 60],
  ])("has the timeout %i read as %i seconds", async (timeout, seconds) => {
    expect((await loadEntry({ command: "a", timeout })).policy.callTimeoutSeconds).toBe(seconds);
  });

  it.each([{ disabled: true }, { enabled: false }])(
    "is left out, unchecked, for %j",
    async (off) => {
      const set = await loadServers({ "a b": { url: "x", ...off }, b: { command: "b" } });
      expect([namesOf(set), set.warnings]).toEqual([["b"], []]);
    },
  );

  it("is skipped with a warning when it is remote", async () => {
    const far = { type: "http", url: "https://example.com/?key=hunter2", headers: {} };
    const set = await loadServers({ far, b: { command: "b" } });
    expect([namesOf(set), set.warnings]).toEqual([
      ["b"],
      [expect.stringMatching(/^Skipped "far"/)],
    ]);
    expect(set.warnings[0]).not.toContain("hunter2");
    await expect(
      loadServers({ far: { type: "streamableHttp", host: "example.com" } }),
    ).rejects.toThrow(/Skipped "far".*\n.*enables no server/);
  });

  it.each([
    ["Framelink Figma MCP", "Framelink-Figma-MCP"],
    ["@scope/tool", "scope-tool"],
    ["../.well-known", "well-known"],
    ["__proto__", "proto"],
    ["文件", expect.stringMatching(/^server-\w{6}$/)],
    ["x".repeat(65), expect.stringMatching(/^x{50}-\w{6}$/)],
  ])("named %j gets a path, and says so", async (written, name) => {
    const mcpServers = { a: { command: "a" }, [written]: { command: "b" } };
    const set = await loadText(JSON.stringify({ default: written, mcpServers }));
    expect([namesOf(set), set.defaultName]).toEqual([["a", name], name]);
    expect(set.warnings).toEqual([expect.stringContaining(`/${set.defaultName}/mcp`)]);
  });

  it.each([
    ["${SET} ${env:SET}", "$& ${SET} $& ${SET}"],
    ["${UNSET:-else} ${EMPTY:-else} [${EMPTY}]", "else else []"],
    ["~/a${/}b", join(homedir(), "a/b")],
    ["${userHome}", homedir()],
    ["$${SET} $SET a~ ~b ${1}", "${SET} $SET a~ ~b ${1}"],
  ])("expands %s", async (written, meant) => {
    vi.stubEnv("SET", "$& ${SET}");
    vi.stubEnv("EMPTY", "");
    const source = await sourceOf({ command: "a", args: [written], env: { KEY: written } });
    expect(source).toMatchObject({ args: [meant], env: { KEY: meant } });
  });

  it("has the variables it uses listed for an installed service", async () => {
    for (const name of ["USED", "ESCAPED", "IDLE"]) vi.stubEnv(name, "1");
    await loadServers({
      a: { command: "a", args: ["${USED}", "$${ESCAPED}", "${UNSET:-1}"], env: { A: "${USED}" } },
      b: { command: "${IDLE}", disabled: true },
    });
    expect(await load({}, ConfiguredServers.variables)).toEqual(["USED"]);
    expect(await load({ command: ["a"] }, ConfiguredServers.variables)).toEqual([]);
  });

  it("starts relative paths at the file, and lets env win over envFile", async () => {
    writeFileSync(join(folder, ".env"), "\ufeffA=1\r\nB='two words'\r\n");
    const entry = { command: "./run me", cwd: "sub", envFile: ".env", env: { A: "3" } };
    expect(await sourceOf(entry)).toMatchObject({
      command: join(folder, "sub/run me"),
      cwd: join(folder, "sub"),
      env: { A: "3", B: "two words" },
    });
  });

  it("may hold its whole command line in command", async () => {
    const source = await sourceOf({ command: "npx -y @a/b", args: ["c d"] });
    expect(source).toMatchObject({ command: "npx", args: ["-y", "@a/b", "c d"], cwd: folder });
  });

  it.each([
    [{ command: "xcrun", args: ["mcpbridge"], env: {} }, undefined],
    [{ command: " /usr/bin/xcrun ", args: ["mcpbridge"] }, undefined],
    [{ command: "/bin/zsh", args: ["-lc", "exec xcrun mcpbridge"] }, undefined],
    [{ command: "/Xcode 27.app/Contents/Developer/usr/bin/mcpbridge" }, "/Xcode 27.app"],
    [{ command: "xcrun mcpbridge", env: { DEVELOPER_DIR: "/B.app/Contents/Developer" } }, "/B.app"],
  ])("means Xcode when it is %j", async (entry, path) => {
    expect(await sourceOf(entry)).toEqual({ kind: "xcode", path });
  });

  it("stays a plain command when it only wraps mcpbridge", async () => {
    expect((await sourceOf({ command: "tap", args: ["xcrun", "mcpbridge"] })).kind).toBe("stdio");
  });
});

describe("policy", () => {
  it("comes from the entry first, but keeps what the command line denies", async () => {
    const policy = { ...defaultPolicy, denyTools: ["Run*"], serial: true, roots: ["/a"] };
    const entry = { command: "a", denyTools: ["Delete*"], serial: false, callTimeoutSeconds: 5 };
    expect((await loadEntry(entry, { policy })).policy).toEqual({
      ...policy,
      denyTools: ["Run*", "Delete*"],
      serial: false,
      callTimeoutSeconds: 5,
    });
  });

  it.each([
    [{ disabledTools: ["a"], excludeTools: ["b"] }, ["Get*"], ["Run*", "a", "b"]],
    [{ includeTools: ["a"] }, ["a"], ["Run*"]],
    [{ tools: ["a"] }, ["a"], ["Run*"]],
    [{ tools: ["*"] }, ["Get*"], ["Run*"]],
    [{ tools: [] }, [], ["*"]],
  ])("honours a client's filter %j", async (filter, allowTools, denyTools) => {
    const policy = { ...defaultPolicy, allowTools: ["Get*"], denyTools: ["Run*"] };
    const server = await loadEntry({ command: "a", ...filter }, { policy });
    expect(server.policy).toMatchObject({ allowTools, denyTools });
  });

  it("has roots that start at the file's folder", async () => {
    const { policy } = await loadEntry({ command: "a", roots: ["notes", "~/Work"] });
    expect(policy.roots).toEqual([join(folder, "notes"), join(homedir(), "Work")]);
  });

  it("may still have allowRoots, with a warning", async () => {
    const { warnings } = await loadServers({ a: { command: "a", allowRoots: true } });
    expect(warnings).toEqual([expect.stringMatching(/^a: .*no effect.*"roots"/)]);
  });

  it("keeps a wiki read-only when the command line says so", async () => {
    const entry = { type: "wikijs", url: "http://wiki.test/graphql", readOnly: false };
    expect(await sourceOf(entry, { wikijsReadOnly: true })).toEqual({
      kind: "wikijs",
      url: "http://wiki.test",
      readOnly: true,
      allowDelete: false,
    });
  });
});

describe("the file", () => {
  it("may have a byte order mark, CRLF, comments and trailing commas", async () => {
    const text = '\ufeff// mine\r\n{"version": 1, "mcpServers": {"a": {"command": "b",},},}\r\n';
    expect(namesOf(await loadText(text))).toEqual(["a"]);
  });

  it("may be another program's, with keys of its own", async () => {
    const theirs = { preferences: {}, globalShortcut: "", inputs: [], version: "2.0.0" };
    const lists = { mcpServers: { a: { command: "a" } }, servers: { b: { command: "b" } } };
    expect(namesOf(await loadText(JSON.stringify({ ...theirs, ...lists })))).toEqual(["a", "b"]);
  });

  it("knows its project when it lies in .vscode", async () => {
    const configFile = join(folder, ".vscode/mcp.json");
    mkdirSync(join(folder, ".vscode"));
    writeFileSync(
      configFile,
      '{"servers": {"a": {"command": "a", "args": ["${workspaceFolder}/b"]}}}',
    );
    const { servers } = await load({ configFile });
    expect(servers[0].source).toMatchObject({ args: [join(folder, "b")], cwd: folder });
  });

  it.each([
    ['{\n"mcpServers": {}\n"default": "a"}', "line 3: a comma is missing"],
    ["{\n“mcpServers”: {}}", "line 2: this is not JSON; keys and text go in straight"],
    ["{\n\u00a0 }", "line 2: there is a non-breaking"],
    ['{"mcpServers": {},\n"denyTools": []}', "line 2, denyTools: This key belongs in a server's"],
    ['{"servers": {"a": {\n"comand": "a"}}}', "line 2, servers.a.comand: Unknown key"],
    ['{"mcpServers": {"a": {},\n"a": {}}}', "line 2, mcpServers.a: This key is given twice"],
    ['{"version": 2, "future": 1}', "is for a later release"],
    ['{"default": "b", "mcpServers": {"a": {"command": "a"}}}', "default: Expected an enabled"],
    ["[]", "line 1, the top level: Expected object"],
    ["// nothing yet", "enables no server"],
    [Buffer.from("\ufeff{}", "utf16le"), "Save it as UTF-8"],
    ["[".repeat(100_000), "nested too deeply"],
    [" ".repeat(2 ** 20 + 1), "over the limit of 1 MB"],
  ])("is refused with its cause (%#)", (text, message) =>
    expect(loadText(text)).rejects.toThrow(message),
  );

  it.each([
    [{ comand: "a" }, "line 4, mcpServers.a.comand: Unknown key. Known here: type, command"],
    [{}, "line 3, mcpServers.a.command: This key is missing"],
    [{ type: "xcode", command: "a" }, "a.command: Unknown key"],
    [{ type: "wiki" }, 'a.type: Expected "stdio", "xcode" or "wikijs"'],
    [{ command: "a", disableTools: ["b"] }, "a.disableTools: Unknown key"],
    [{ command: "a", tools: ["b"], allowTools: ["c"] }, 'a.tools: "allowTools" already says'],
    [{ command: "a", args: ["b", null] }, "line 7, mcpServers.a.args[1]: Expected string"],
    [{ command: "a", args: ["${UNSET}"] }, "a.args[0]: The variable UNSET is not set"],
    [{ command: "a", cwd: "${workspaceFolder}" }, "a.cwd: Only an editor knows"],
    [{ command: "a", timeout: 0 }, "a.timeout: Expected seconds"],
    [{ command: "xcrun mcpbridge", env: { MCP_XCODE_PID: 1 } }, "a.env.MCP_XCODE_PID: The service"],
  ])("names the key at fault in %j", (entry, message) =>
    expect(loadEntry(entry)).rejects.toThrow(message),
  );

  it.each(["mcp", "Status", "@status", "..", "", "A", "a!"])("refuses the name %j", (name) =>
    expect(loadServers({ a: { command: "a" }, [name]: { command: "a" } })).rejects.toThrow(
      /line 6, mcpServers.*(name|path)/,
    ),
  );

  it.each([
    '"env": {"KEY": ["hunter2"]}',
    '"env": {"KEY": hunter2}',
    '"env": {"KEY": "hunter2\\u0000"}',
    '"env": {"KEY": "hunter2${UNSET}"}',
    '"env": "KEY=hunter2"',
    '"enf": {"KEY": "hunter2"}',
  ])("never has its secret quoted: %s", async (member) => {
    const failure = await loadText(`{"mcpServers": {"a": {"command": "a", ${member}}}}`).catch(
      (error) => error,
    );
    expect(failure.message).toContain("line 1");
    expect(failure.message).not.toContain("hunter2");
  });
});
