/** Installs the package outside the checkout, as a user would, and has it do its job. */
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { execFile } from "node:child_process";
import { cpSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { name, version } from "../../package.json";
import { freePort } from "../support/ports.mjs";
import { inRepository } from "../support/service.mjs";
import { makeSimulator, scratchFolder } from "../support/simulator.ts";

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
