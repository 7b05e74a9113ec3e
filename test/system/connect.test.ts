import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { parse as parseJson } from "jsonc-parser";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { parse as parseToml } from "smol-toml";
import { beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { bundle as script, startBridge } from "../support/bridge.ts";
import { freePort } from "../support/ports.mjs";
import { scratchFolder, simulatorCommand } from "../support/simulator.ts";
import { holdPort } from "../support/user.ts";
import { makeMac, writeAccounts } from "../support/xcodeApp.ts";

const direct = { command: "xcrun", args: ["mcpbridge"] };
const cursor = ".cursor/mcp.json";
const copilot = ".copilot/mcp-config.json";
const copilotForXcode = ".config/github-copilot/xcode/mcp.json";
const cline = ".cline/data/settings/cline_mcp_settings.json";
const desktop = "Library/Application Support/Claude/claude_desktop_config.json";

let mac;
let home;
let port;
let url;

const at = (file) => join(home, file);
const text = (file) => fs.readFileSync(at(file), "utf8");
const data = (file) =>
  (file.endsWith(".toml") ? parseToml : parseJson)(text(file).replace("\ufeff", ""));
const mode = (file) => fs.statSync(at(file)).mode & 0o777;

const program = () => ({
  command: expect.any(String),
  args: [script, "stdio"],
  env: { XCODE_MCP_BRIDGE_HOME: at("state") },
});

const write = (file, content) => {
  fs.mkdirSync(dirname(at(file)), { recursive: true });
  fs.writeFileSync(
    at(file),
    typeof content === "string" ? content : JSON.stringify(content, null, 2),
  );
  fs.chmodSync(at(file), 0o644);
};

/** Records an installation on a free port. The service itself stays down. */
const install = async (...args) => {
  port = await freePort();
  url = `http://127.0.0.1:${port}/mcp`;
  const paths = { node: process.execPath, script, folder: home };
  const address = { host: "127.0.0.1", port };
  write("state/installation.json", {
    format: 1,
    manager: "background",
    version: "1",
    ...address,
    ...paths,
    args,
  });
};

const runWith = (variables, args) =>
  new Promise((resolve) => {
    const env = { ...mac.env, HOME: home, XCODE_MCP_BRIDGE_HOME: at("state"), ...variables };
    execFile(process.execPath, [script, ...args], { env, cwd: home }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
  });

const attempt = (...args) => runWith({}, args);

const run = async (...args) => {
  const { code, stdout, stderr } = await attempt(...args);
  expect(code, stderr).toBe(0);
  return stdout;
};

beforeEach(async () => {
  mac = makeMac();
  home = scratchFolder();
  await install();
});

describe("connect and disconnect", () => {
  it("keep --tools core until --tools all, and know such an entry for ours", async () => {
    fs.mkdirSync(dirname(at(desktop)), { recursive: true });
    const entries = () => [data(cursor).mcpServers.xcode.url, data(desktop).mcpServers.xcode.args];
    for (const flags of [["--tools", "core"], []]) {
      await run("connect", "cursor", "claude-desktop", ...flags);
      expect(entries()).toEqual([`${url}?tools=core`, [script, "stdio", "--tools", "core"]]);
    }
    await run("connect", "cursor", "claude-desktop", "--tools", "all");
    expect(entries()).toEqual([url, [script, "stdio"]]);

    await run("connect", "cursor", "claude-desktop", "--tools", "core");
    await run("disconnect", "--server", "xcode");
    expect([cursor, desktop].filter((file) => fs.existsSync(at(file)))).toEqual([]);
  });

  it("give each installed client its own shape of entry, and leave no file behind", async () => {
    const http = { type: "http", url };
    const long = { ...http, timeout: 1_800_000 };
    const expected = {
      ".claude.json": { mcpServers: { xcode: long } },
      [desktop]: {
        mcpServers: { xcode: program() },
      },
      ".codex/config.toml": { mcp_servers: { xcode: { url, tool_timeout_sec: 1800 } } },
      [cursor]: { mcpServers: { xcode: { url } } },
      ".config/Code/User/mcp.json": { servers: { xcode: http } },
      ".gemini/settings.json": { mcpServers: { xcode: long } },
      ".config/zed/settings.json": { context_servers: { xcode: { url, timeout: 1800 } } },
      ".codeium/windsurf/mcp_config.json": { mcpServers: { xcode: { serverUrl: url } } },
      ".config/opencode/opencode.json": {
        mcp: { xcode: { ...long, type: "remote", oauth: false } },
      },
      ".workbuddy/mcp.json": { mcpServers: { xcode: http } },
      ".codebuddy/mcp.json": { mcpServers: { xcode: http } },
      [copilot]: {
        mcpServers: { xcode: { type: "stdio", ...program(), tools: ["*"], timeout: 1_800_000 } },
      },
      [copilotForXcode]: { servers: { xcode: http } },
      [cline]: { mcpServers: { xcode: { type: "streamableHttp", url, timeout: 1800 } } },
      ".config/Trae/User/mcp.json": {
        mcpServers: { xcode: { url, headers: { RUN_MCP_TIMEOUT_MS: "1800000" } } },
      },
      ".qoder/settings.json": { mcpServers: { xcode: long } },
    };
    const files = Object.keys(expected);
    for (const folder of [".claude", ...files.map(dirname)]) {
      fs.mkdirSync(at(folder), { recursive: true });
    }

    expect(await run("connect")).toContain("The service is not running");
    expect(Object.fromEntries(files.map((file) => [file, data(file)]))).toEqual(expected);
    expect(fs.existsSync(at(".config/devin"))).toBe(false);

    await run("disconnect");
    expect(files.filter((file) => fs.existsSync(at(file)))).toEqual([]);
  });

  it("keep comments, byte order mark, line endings, mode and symlink, and undo to the byte", async () => {
    const original = '\ufeff// mine\r\n{\r\n\t"vim_mode": true, // always\r\n}\r\n';
    write("dotfiles/zed.json", original);
    const link = ".config/zed/settings.json";
    fs.mkdirSync(dirname(at(link)), { recursive: true });
    fs.symlinkSync(at("dotfiles/zed.json"), at(link));

    await run("connect");
    expect(text("dotfiles/zed.json")).toMatch(
      /^\ufeff\/\/ mine\r\n.*always\r\n\t"context_servers"/s,
    );
    expect(mode(link)).toBe(0o644);
    await run("disconnect");
    expect(text(link)).toBe(original);
    expect(fs.lstatSync(at(link)).isSymbolicLink()).toBe(true);
  });

  it("replace a direct entry under its own name and filters, and bring it back after a move", async () => {
    const file = ".codex/config.toml";
    const original = `[mcp_servers.apple]\ncommand = "xcrun" # 26.3\nargs = ["mcpbridge"]\ndisabled_tools = ["XcodeRM"]\n\n[mcp_servers.apple.env]\nA = "1"\n`;
    write(file, original);
    expect(await run("connect")).toContain('replaced the direct mcpbridge entry "apple"');
    await install();
    await run("connect");
    expect(data(file).mcp_servers).toEqual({
      apple: { url, tool_timeout_sec: 1800, disabled_tools: ["XcodeRM"] },
    });

    const later = "\n[features]\nadded = true\n";
    write(file, text(file) + later);
    await run("disconnect");
    expect(text(file)).toBe(original + later);
  });

  it("reach the entries that Claude Code keeps for single projects", async () => {
    write(".claude.json", {
      projects: { "/a.b": { mcpServers: { xcode: { type: "stdio", ...direct } } } },
    });
    const original = text(".claude.json");
    await run("connect");
    const { projects, mcpServers } = data(".claude.json");
    expect(mcpServers.xcode.url).toBe(url);
    expect(projects["/a.b"].mcpServers).toEqual(mcpServers);
    await run("disconnect");
    expect(text(".claude.json")).toBe(original);
  });

  it("follow a client's variable, its existing file and its newer layout", async () => {
    const file = "xdg/opencode/opencode.jsonc";
    write(file, {
      mcp: { servers: { xcode: { type: "local", command: ["xcrun", "mcpbridge"] } } },
    });
    await runWith({ XDG_CONFIG_HOME: at("xdg") }, ["connect"]);
    const xcode = { type: "remote", url, oauth: false, timeout: { execution: 1_800_000 } };
    expect(data(file)).toEqual({ mcp: { servers: { xcode } } });
  });

  it("change nothing a second time, and keep five private backups", async () => {
    write(cursor, { mcpServers: {} });
    await run("connect");
    expect(await run("connect")).toContain('already has "xcode"');
    const backups = () =>
      fs.readdirSync(at("state/backups/cursor")).map((name) => `state/backups/cursor/${name}`);
    expect(backups().map(data)).toEqual([{ mcpServers: {} }]);

    for (const command of ["disconnect", "connect", "disconnect", "connect", "disconnect"]) {
      await run(command);
    }
    expect(backups().map(mode)).toEqual(Array(5).fill(0o600));
  });

  it("leave alone an entry that the user has since pointed elsewhere", async () => {
    write(cursor, { mcpServers: { xcode: direct } });
    await run("connect");
    const theirs = { mcpServers: { xcode: { url: `https://example.com:${port}/mcp` } } };
    write(cursor, theirs);
    expect(await run("disconnect")).toContain("Found no entry");
    expect(data(cursor)).toEqual(theirs);
  });

  it("only show the entry with --print", async () => {
    expect(JSON.parse(await run("connect", "cursor", "--print"))).toEqual({
      mcpServers: { xcode: { url } },
    });
    expect(fs.readdirSync(home)).toEqual(["state"]);
  });
});

describe("clients with ways of their own", () => {
  it.each([
    ["copilot", "COPILOT_HOME", "mcp-config.json"],
    ["gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"],
    ["cline", "CLINE_DATA_DIR", "settings/cline_mcp_settings.json"],
    ["qoder", "QODER_CONFIG_DIR", "settings.json"],
  ])("%s follows %s", async (client, variable, file) => {
    await runWith({ [variable]: at("moved") }, ["connect", client]);
    expect(data(`moved/${file}`).mcpServers).toHaveProperty("xcode");
  });

  it.each([".gemini/config/mcp_config.json", ".gemini/antigravity-cli/settings.json"])(
    "Antigravity, seen by an empty %s, is not taken for Gemini CLI",
    async (file) => {
      write(file, "");
      expect(await run("connect")).not.toContain("Gemini CLI");
      expect(data(".gemini/config/mcp_config.json").mcpServers.xcode).toEqual({ serverUrl: url });

      write(".gemini/settings.json", {});
      expect(await run("connect")).toContain("Gemini CLI: added");
    },
  );

  it("CodeBuddy's IDE gets its own file, unless that would hide the servers of its CLI", async () => {
    write(".codebuddy.json", { mcpServers: { other: { command: "other" } } });
    await run("connect");
    expect(fs.existsSync(at(".codebuddy"))).toBe(false);

    write(".codebuddy/.mcp.json", {});
    await run("connect");
    for (const file of [".codebuddy/.mcp.json", ".codebuddy/mcp.json"]) {
      expect(data(file).mcpServers.xcode.url).toBe(url);
    }
  });

  it("Copilot's list of tools stays as the user narrowed it", async () => {
    write(copilot, { mcpServers: { xcode: { type: "local", ...direct, tools: ["XcodeRead"] } } });
    await run("connect");
    expect(data(copilot).mcpServers.xcode).toMatchObject({ ...program(), tools: ["XcodeRead"] });
  });

  it("Copilot for Xcode gets the token beside the user's own headers, and loses it again", async () => {
    const requestInit = { headers: { "X-Team": "ios" } };
    write(copilotForXcode, { servers: { xcode: { type: "http", url, requestInit } } });
    write("state/token", "s3cret");
    await run("connect");
    await install("--require-token");
    await run("connect");
    expect(data(copilotForXcode).servers.xcode.requestInit).toEqual({
      headers: { "X-Team": "ios", Authorization: "Bearer s3cret" },
    });

    await install();
    await run("connect");
    expect(data(copilotForXcode).servers.xcode).toEqual({ type: "http", url, requestInit });
  });

  it("a direct entry in the nested form of Cline's CLI is replaced, and comes back", async () => {
    const xcode = { transport: { type: "stdio", ...direct }, autoApprove: ["XcodeRead"] };
    write(cline, { mcpServers: { xcode } });
    await run("connect");
    expect(data(cline).mcpServers.xcode).toEqual({
      type: "streamableHttp",
      url,
      timeout: 1800,
      autoApprove: ["XcodeRead"],
    });
    await run("disconnect");
    expect(data(cline).mcpServers).toEqual({ xcode });
  });

  it.each([[[]], [["vscode"]], [["copilot"]]])(
    "disconnect %j undoes an entry that VS Code has moved into Copilot's file",
    async (named) => {
      const vscode = ".config/Code/User/mcp.json";
      write(vscode, { servers: { apple: direct } });
      await run("connect");
      write(copilot, { mcpServers: data(vscode).servers });
      write(vscode, { servers: {} });

      await install();
      await run("disconnect", ...named);
      expect(data(copilot).mcpServers).toEqual({ apple: direct });
    },
  );
});

describe("on a machine with other accounts", () => {
  beforeEach(() => writeAccounts(mac.bin, 38_111));

  it("each client runs stdio, in its own shape and with its timeout, and no file holds the token", async () => {
    await install("--require-token");
    const ids = ["claude-code", "codex", "cursor", "vscode", "opencode", "trae", "zed"];
    expect(await run("connect", ...ids)).toContain("other accounts");

    const { command, args, env } = program();
    const timeout = 1_800_000;
    expect(data(".claude.json").mcpServers.xcode).toEqual({ type: "stdio", ...program(), timeout });
    expect(data(".codex/config.toml").mcp_servers.xcode).toEqual({
      ...program(),
      tool_timeout_sec: 1800,
    });
    expect(data(cursor).mcpServers.xcode).toEqual(program());
    expect(data(".config/opencode/opencode.json").mcp.xcode).toEqual({
      type: "local",
      command: [command, ...args],
      environment: env,
      timeout,
    });
    expect(data(".config/zed/settings.json").context_servers.xcode).toEqual({
      ...program(),
      timeout: 1800,
    });
    expect(JSON.parse(await run("connect", "trae", "--print")).mcpServers.xcode.env).toEqual({
      ...env,
      RUN_MCP_TIMEOUT_MS: "1800000",
    });
    expect(await run("connect", ...ids)).not.toContain("updated");
  });

  it("an entry with a URL becomes one that runs stdio and back, and keeps the wiki's key", async () => {
    await install("--wikijs=https://wiki.example.com");
    write(cursor, {
      mcpServers: { wikijs: { url, headers: { Authorization: "Bearer mine" }, disabled: false } },
    });
    await run("connect");
    const env = { ...program().env, WIKIJS_TOKEN: "mine" };
    expect(data(cursor).mcpServers.wikijs).toEqual({ ...program(), env, disabled: false });
    await run("connect", "--transport=http");
    expect(data(cursor).mcpServers.wikijs).toEqual({
      url,
      headers: { "X-Wikijs-Token": "mine" },
      disabled: false,
    });
  });

  it("so it is when the accounts cannot be listed", async () => {
    for (const name of ["getent", "dscl"]) {
      fs.writeFileSync(join(mac.bin, name), "#!/bin/sh\nexit 1");
    }
    await run("connect", "cursor");
    expect(data(cursor).mcpServers.xcode).toEqual(program());
  });
});

describe("Codex, which merges a project's entry into the user's", () => {
  const own = ".codex/config.toml";
  const withCommand = '[mcp_servers.xcode]\ncommand = "xcrun"\nargs = ["mcpbridge"]\n';
  const listing = (...names) => names.map((name) => `[projects."${at(name)}"]\n`).join("");
  const clashes = async () =>
    JSON.parse((await attempt("doctor", "--json")).stdout).checks.filter(({ detail }) =>
      detail.includes("will not start"),
    );

  it("gets a command where a project has one, and doctor finds a clash that came later", async () => {
    write(own, listing("shop/app"));
    await run("connect", "codex");
    expect(data(own).mcp_servers.xcode.url).toBe(url);
    expect(await clashes()).toEqual([]);

    write(`shop/${own}`, `${withCommand}enabled = false\n`);
    expect(await clashes()).toMatchObject([
      { status: "fail", detail: expect.stringContaining(`shop/${own}`) },
    ]);
    await run("connect", "codex");
    expect(data(own).mcp_servers.xcode).toEqual({ ...program(), tool_timeout_sec: 1800 });
    expect(await clashes()).toEqual([]);
  });

  it("is left alone when no entry would suit all its projects", async () => {
    write(own, listing("a", "b"));
    write(`a/${own}`, withCommand);
    write(`b/${own}`, `[mcp_servers.xcode]\nurl = "${url}"\n`);
    const { code, stderr } = await attempt("connect", "codex");
    expect(stderr).toContain(at(`b/${own}`));
    expect([code, text(own)]).toEqual([1, listing("a", "b")]);
    await run("connect", "codex", "--name=shared");
  });
});

it.each([
  ["claude-desktop", desktop, "Claude.app/Contents/MacOS/Claude"],
  ["claude-code", ".claude.json", "local/bin/claude"],
])("%s is not changed while it runs, since it may write its file back", async (id, file, path) => {
  write(file, {});
  const executable = join(mac.bin, "..", path);
  fs.mkdirSync(dirname(executable), { recursive: true });
  fs.symlinkSync("/bin/sh", executable);
  const client = spawn(executable);
  onTestFinished(() => void client.kill());
  await once(client, "spawn");

  const { code, stdout, stderr } = await attempt("connect", id, "cursor");
  expect(stderr).toMatch(new RegExp(`pid ${client.pid}.*Quit it`));
  expect(stdout).toContain("Cursor: added");
  expect([code, data(file)]).toEqual([1, {}]);

  await run("connect", id, "--force");
  expect(await run("connect", id)).toContain("already has");
  expect((await attempt("disconnect", id)).stderr).toContain("Quit it");
  client.kill();
  await once(client, "exit");
  await run("disconnect", id);
  expect(data(file)).toEqual({});
});

describe("connect refuses", () => {
  it.each([
    [cursor, '{\n"a": 1\n"b": 2}', "mcp.json, line 3: a comma is missing"],
    [cursor, '{"mcpServers": []}', '"mcpServers" should be an object'],
    [cursor, '{"mcpServers": {"xcode": {"command": "other"}}}', "give ours a name with --name"],
    [".codex/config.toml", "a = 1\nb = \n", "config.toml, line 2"],
    [".codex/config.toml", "mcp_servers = { a = { command = 'a' } }", "cannot be edited safely"],
  ])("%s holding %j, and goes on to the next client", async (file, content, message) => {
    write(file, content);
    write(".gemini/settings.json", {});
    const { code, stderr } = await attempt("connect");
    expect(stderr).toContain(message);
    expect([code, text(file)]).toEqual([1, content]);
    expect(data(".gemini/settings.json").mcpServers.xcode.url).toBe(url);
  });

  it("a read-only file", async () => {
    write(cursor, {});
    fs.chmodSync(at(cursor), 0o444);
    expect((await attempt("connect")).stderr).toContain("it is read-only");
    expect(data(cursor)).toEqual({});
  });

  it("a port that another program holds", async () => {
    const { stderr } = await attempt("connect", "cursor", `--port=${await holdPort()}`);
    expect(stderr).toContain("does not answer as this service");
    expect(fs.existsSync(at(cursor))).toBe(false);
  });

  it("to guess, with no client installed or no such server", async () => {
    expect((await attempt("connect")).stderr).toContain("Found no client");
    expect((await attempt("connect", "zed", "--server=a")).stderr).toContain("Choose from: xcode");
  });
});

describe("with a wiki", () => {
  const wiki = { type: "wikijs", url: "https://wiki.example.com" };

  it("connects and disconnects one server of several", async () => {
    write("state/config.json", { mcpServers: { xcode: { type: "xcode" }, wiki } });
    write(cursor, { mcpServers: { xcode: direct } });
    write(desktop, {});
    expect(await run("connect", "--server=wiki")).toContain("WIKIJS_TOKEN");
    const wikiUrl = `http://127.0.0.1:${port}/wiki/mcp`;
    expect(data(cursor).mcpServers).toEqual({ xcode: direct, wiki: { url: wikiUrl } });
    expect(data(desktop).mcpServers.wiki.args).toEqual([script, "stdio", "--server", "wiki"]);

    expect(await run("connect")).toContain("To add another server (wiki)");
    await run("disconnect", "--server=wiki");
    expect(data(cursor).mcpServers).toEqual({ xcode: { url } });
    expect(Object.keys(data(desktop).mcpServers)).toEqual(["xcode"]);
  });

  it("keeps the user's key while the service's token comes, changes and goes", async () => {
    const headers = () => data(cursor).mcpServers.wikijs.headers;
    const connectWith = async (...args) => {
      await install(`--wikijs=${wiki.url}`, ...args);
      return run("connect");
    };
    write(cursor, { mcpServers: { wikijs: { url, headers: { authorization: "Bearer mine" } } } });
    write(desktop, {
      mcpServers: {
        wikijs: {
          command: "xcode-mcp-bridge",
          args: ["stdio", "wikijs"],
          env: { WIKIJS_TOKEN: "mine" },
        },
      },
    });
    write("state/config.json", { mcpServers: { wikijs: wiki } });
    await run("connect");
    expect([headers(), mode(cursor)]).toEqual([{ authorization: "Bearer mine" }, 0o644]);

    for (const token of ["first-token", "second-token"]) {
      write("state/token", token);
      expect(await connectWith("--require-token")).not.toContain(token);
      expect(headers()).toEqual({ Authorization: `Bearer ${token}`, "X-Wikijs-Token": "mine" });
    }
    expect(mode(cursor)).toBe(0o600);
    expect(await run("connect", "--print")).not.toContain("second-token");
    expect(text(desktop)).not.toContain("second-token");

    await connectWith();
    expect(headers()).toEqual({ "X-Wikijs-Token": "mine" });
    expect(data(desktop).mcpServers.wikijs.env.WIKIJS_TOKEN).toBe("mine");
  });
});

it("keeps the token out of the entries of a running service that does not require it", async () => {
  const bridge = await startBridge(["--", ...simulatorCommand()], { home: at("state") });
  await run("connect", "cursor", `--port=${bridge.port}`);
  expect(data(cursor).mcpServers.xcode).toEqual({ url: `${bridge.url}/mcp` });
});

describe("with a running service that requires its token", () => {
  const serve = (options) => startBridge(["--require-token", "--", ...simulatorCommand()], options);

  const toolsThrough = async (transport) => {
    const client = new Client({ name: "connected", version: "1.0.0" });
    onTestFinished(() => client.close());
    await client.connect(transport);
    return (await client.listTools()).tools.map(({ name }) => name);
  };

  beforeEach(() => write(cursor, { mcpServers: { xcode: direct } }));

  it("writes entries that reach it, and finds them again without being told the port", async () => {
    const bridge = await serve({ home: at("state") });
    await run("connect", "cursor", "claude-desktop", `--port=${bridge.port}`);
    expect(mode(cursor)).toBe(0o600);

    const { url, headers } = data(cursor).mcpServers.xcode;
    const overHttp = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
    expect(await toolsThrough(overHttp)).toContain("BuildProject");
    const desktopHere =
      process.platform === "darwin" ? desktop : ".config/Claude/claude_desktop_config.json";
    const overStdio = new StdioClientTransport(data(desktopHere).mcpServers.xcode);
    expect(await toolsThrough(overStdio)).toContain("BuildProject");

    await run("disconnect");
    expect(data(cursor).mcpServers).toEqual({ xcode: direct });
    expect(fs.existsSync(at(desktopHere))).toBe(false);
  });

  it("writes nothing when our token is not that service's", async () => {
    write("state/token", "ours");
    const { stderr } = await attempt("connect", `--port=${(await serve()).port}`);
    expect(stderr).toContain("requires a token other than");
    expect(data(cursor).mcpServers).toEqual({ xcode: direct });
  });
});
