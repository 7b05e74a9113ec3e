/** Installs the package outside the checkout, as a user would, and has it do its job. */
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { execFile } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { name, version } from "../../package.json";
import { freePort } from "../support/ports.mjs";
import { inRepository } from "../support/service.mjs";
import { makeSimulator, scratchFolder } from "../support/simulator.ts";
import { makeUser } from "../support/user.ts";

const timeout = 600_000;

async function run(cwd: string, command: string, args: string[], env = {}) {
  const options = { cwd, env: { ...process.env, ...env } };
  return (await promisify(execFile)(command, args, options)).stdout;
}

async function expectToShareAServer(bin: string) {
  const home = scratchFolder();
  const bridge = (...args: string[]) => run(home, bin, args, { XCODE_MCP_BRIDGE_HOME: home });
  expect(await bridge("--version")).toContain(version);

  const simulator = makeSimulator();
  const port = await freePort();
  onTestFinished(async () => void (await bridge("stop", `--port=${port}`)));
  await bridge("start", `--port=${port}`, "--", ...simulator.command);

  for (const clientName of ["first", "second"]) {
    const client = new Client({ name: clientName, version: "1.0.0" });
    await client.connect(
      new StreamableHTTPClientTransport(new URL(`http://127.0.0.1:${port}/mcp`)),
    );
    const { content } = await client.callTool({ name: "XcodeListWindows", arguments: {} });
    expect(content[0].text).toContain("tabIdentifier");
    await client.close();
  }
  expect(simulator.children()).toHaveLength(1);
}

test("the tarball installs with nothing to download, and works", { timeout }, async () => {
  const folder = scratchFolder();
  await run(inRepository(""), "npm", ["pack", "--pack-destination", folder]);

  const offline = ["--offline", "--cache", join(folder, "empty-cache")];
  const tarball = `./${name}-${version}.tgz`;
  await run(folder, "npm", ["install", "--global", "--prefix", folder, ...offline, tarball]);

  expect(readdirSync(join(folder, "lib/node_modules", name))).not.toContain("node_modules");
  await expectToShareAServer(join(folder, "bin/xcode-mcp-bridge"));
});

/** A repository of the working tree as it is now, committed or not. */
async function snapshot() {
  const repository = scratchFolder();
  const listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
  const files = (await run(inRepository(""), "git", listing)).split("\0");
  for (const file of files.filter((each) => each && existsSync(inRepository(each)))) {
    cpSync(inRepository(file), join(repository, file));
  }
  const author = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
  await run(repository, "git", ["init"]);
  await run(repository, "git", ["add", "."]);
  await run(repository, "git", [...author, "commit", "--no-gpg-sign", "--message", "Snapshot"]);
  return repository;
}

test("a git URL builds as it installs, and works", { timeout }, async () => {
  const url = `git+${pathToFileURL(await snapshot())}`;
  const folder = scratchFolder();
  writeFileSync(join(folder, "package.json"), "{}");
  await run(folder, "npm", ["install", "--no-audit", "--prefer-offline", url]);

  await expectToShareAServer(join(folder, "node_modules/.bin/xcode-mcp-bridge"));
});

test(
  "a git URL installs globally with --install-links, and says so without",
  { timeout },
  async () => {
    const url = `git+${pathToFileURL(await snapshot())}`;
    const install = (folder: string, ...flags: string[]) =>
      run(folder, "npm", [
        "install",
        "--global",
        "--prefix",
        folder,
        "--prefer-offline",
        ...flags,
        url,
      ]);
    await expect(install(scratchFolder())).rejects.toThrow("npm install -g --install-links");

    const folder = scratchFolder();
    await install(folder, "--install-links");
    await expectToShareAServer(join(folder, "bin/xcode-mcp-bridge"));
  },
);

const release = { version: "0.2.0", commit: "ede65b8" };

/** Builds the previous release from this repository's history, and gives its entry script. */
async function buildRelease(folder: string) {
  mkdirSync(folder);
  const archive = join(folder, "source.tar");
  await run(inRepository(""), "git", ["archive", "--output", archive, release.commit]);
  await run(folder, "tar", ["-xf", archive]);
  symlinkSync(inRepository("node_modules"), join(folder, "node_modules"));
  await run(folder, process.execPath, ["scripts/build.mjs"]);
  return join(folder, "dist/main.js");
}

const sources = {
  async tarball() {
    const folder = scratchFolder();
    await run(inRepository(""), "npm", ["pack", "--pack-destination", folder]);
    return join(folder, `${name}-${version}.tgz`);
  },
  "git URL": async () => `git+${pathToFileURL(await snapshot())}`,
};

test.each(Object.keys(sources))(
  `a %s installs over a running ${release.version}, and nothing is lost`,
  { timeout },
  async (source) => {
    const user = await makeUser();
    const prefix = join(user.home, "npm");
    const flags = ["--global", "--prefix", prefix, "--prefer-offline", "--install-links"];
    await run(user.home, "npm", ["install", ...flags, await sources[source]()]);

    user.script = await buildRelease(join(user.home, "release"));
    const server = ["node", "simulator/main.mjs", "--build-ms=4000"];
    const options = ["--require-token", "--deny-tool", "XcodeRM", "--env", "KEY", "--", ...server];
    const first = await user.runWith({ KEY: "s3cret" }, "install", "--port", user.port, ...options);
    expect(first.stdout).toContain(`Installed xcode-mcp-bridge ${release.version}`);
    await user.run("connect", "cursor", "claude-desktop");
    const plist = user.plist();

    const entryIn = (...paths: string[]) => {
      const file = paths.map((path) => join(user.home, path)).find(existsSync);
      return JSON.parse(readFileSync(file, "utf8")).mcpServers.xcode;
    };
    const { url, headers } = entryIn(".cursor/mcp.json");
    const desktop = "Claude/claude_desktop_config.json";
    const program = entryIn(`.config/${desktop}`, `Library/Application Support/${desktop}`);
    const clients = [];
    for (const transport of [
      new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }),
      new StdioClientTransport(program),
    ]) {
      const client = new Client({ name: "before", version: "1.0.0" });
      onTestFinished(() => client.close());
      await client.connect(transport);
      clients.push(client);
    }
    const build = clients[0].callTool({
      name: "BuildProject",
      arguments: { tabIdentifier: "windowtab1" },
    });
    await expect.poll(async () => (await user.status()).servers[0].active[0]?.sentAt).toBeDefined();

    user.script = join(prefix, "bin/xcode-mcp-bridge");
    const upgrade = await user.run("install");
    expect(upgrade.stdout, upgrade.stderr).toContain(`Updated xcode-mcp-bridge ${version}`);
    expect(JSON.stringify(await build)).toContain("built successfully");
    expect(user.plist()).toEqual(plist);
    expect(readFileSync(join(user.state, "environment.cjs"), "utf8")).toContain("s3cret");
    for (const client of clients) {
      expect((await client.callTool({ name: "XcodeListWindows" })).isError).not.toBe(true);
      expect((await client.listTools()).tools.map((tool) => tool.name)).not.toContain("XcodeRM");
    }
    expect((await user.run("disconnect")).stdout).toMatch(
      /Claude Desktop: removed.*Cursor: removed/s,
    );
  },
);
