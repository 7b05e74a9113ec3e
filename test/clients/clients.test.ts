/** Each real client takes the entry that `connect` writes, and builds the project of its own folder. */
import { execFile, execFileSync } from "node:child_process";
import { appendFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, describe, expect, it } from "vitest";
import { writeWithFolders } from "../fixtures/simulator/mac/template.mjs";
import { bundle, startBridge } from "../support/bridge.ts";
import { scratchFolder } from "../support/simulator.ts";
import { makeMac, writeAccounts } from "../support/xcodeApp.ts";
import { startModel } from "./model.ts";
import { installFolder, programs } from "./programs.mjs";

const minutes = 60_000;
const PATH = join(installFolder, "node_modules/.bin") + delimiter + process.env.PATH;

beforeAll(() => {
  expect(Object.keys(networkInterfaces()), "Run `npm run test:clients`").toEqual(["lo"]);
});

/** The client's own worktree is open between two others. Each build's error names its worktree. */
async function startXcode(profile: string, flags: string[]) {
  const { bin, env, simulator, installXcode } = makeMac();
  const projects = ["before", "own", "after"].map((name) => {
    const project = simulator.addProject(name, { git: "none" });
    project.breakCode({ message: `This is the ${name} worktree` });
    execFileSync("git", ["init", "--quiet", project.folder]);
    return project;
  });
  // Slow enough for the reply to come as a stream, as a real build's does.
  await installXcode("Xcode", { profile, buildMs: 3_000 }).launchWith(
    projects.map(({ path }) => path),
  );
  return { simulator, bridge: await startBridge(flags, { env }), projects, bin };
}

/** `startIn` is the worktree that the client is started in, and `args` follow its command. */
async function expectOwnBuild(
  id: string,
  {
    profile = "26.6",
    flags = [],
    startIn = "own",
    args = [],
    script,
    prepare,
    accounts = [],
    meanwhile,
    afterwards,
  },
) {
  const { simulator, bridge, projects, bin } = await startXcode(profile, flags);
  writeAccounts(bin, ...accounts);
  const ownConfig = prepare?.(simulator, projects[1])?.codexConfig;
  const model = await startModel("BuildProject", script);
  const { command, env, files = {} } = programs[id].setUp(model.url);

  const home = scratchFolder();
  for (const [file, text] of Object.entries(files)) writeWithFolders(join(home, file), text);
  if (ownConfig) appendFileSync(join(home, ".codex/config.toml"), ownConfig);
  const run = ([program, ...words]: string[], variables: object) => {
    const running = promisify(execFile)(program, words, {
      cwd: join(projects[0].folder, "..", startIn),
      env: { PATH, HOME: home, TMPDIR: home, DO_NOT_TRACK: "1", ...variables },
      timeout: 4 * minutes,
    });
    running.child.stdin.end();
    return running;
  };

  const connect = [process.execPath, bundle, "connect", id, `--port=${bridge.port}`];
  await run(connect, { XCODE_MCP_BRIDGE_HOME: bridge.home, PATH: bin + delimiter + PATH });
  const [{ stdout, stderr }] = await Promise.all([
    run([...command, ...args], env),
    meanwhile?.(simulator, bridge),
  ]);

  expect(model.seen.tool, stdout + stderr).toBeDefined();
  if (script === undefined) expect(model.seen.result).toContain("This is the own worktree");
  expect(simulator.calls("BuildProject")).toHaveLength(meanwhile ? 2 : 1);
  await afterwards?.(run, home);
  return simulator.calls("BuildProject")[0].workspace;
}

describe("builds its own worktree", { timeout: 5 * minutes }, () => {
  const ids = Object.keys(programs);

  it.each(ids)("%s, on Xcode 26.6", (id) => expectOwnBuild(id, {}));

  it.each(ids)("%s, on Xcode 27 and with the token", (id) =>
    expectOwnBuild(id, { profile: "27.0", flags: ["--require-token"] }),
  );

  it("codex, in a subfolder with a project of its own", async () => {
    const prepare = (simulator, { folder }) =>
      simulator
        .addProject(join(folder, "apps/watch"), { git: "none", name: "Watch" })
        .breakCode({ message: "This is the own worktree" });
    const built = await expectOwnBuild("codex", { startIn: "own/apps/watch", prepare });
    expect(built).toMatch(/apps\/watch\/Watch.xcodeproj$/);
  });

  it("a subagent of claude-code, which calls through its parent's process", async () => {
    const prompt = "Build your worktree.";
    const prepare = (_, { folder }) => {
      const git = (...words) => execFileSync("git", ["-C", folder, ...words]);
      git("add", ".");
      git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Start");
    };
    /** The subagent builds, and when that is refused takes the last path of the refusal. */
    function script(tool, { messages }, [result, another]) {
      if (!JSON.stringify(messages[0]).includes(prompt)) {
        const input = {
          description: "Build",
          prompt,
          isolation: "worktree",
          run_in_background: false,
        };
        return result ? undefined : { name: "Agent", input };
      }
      const path = JSON.stringify(result ?? "")
        .match(/\/[^\s"\\]+\.xcodeproj/g)
        ?.at(-1);
      return another ? undefined : { ...tool, input: { tabIdentifier: path } };
    }
    const built = await expectOwnBuild("claude-code", { prepare, script });
    expect(built).toMatch(/own\/\.claude\/worktrees\/[^/]+\/Shop.xcodeproj$/);
  });

  it.each(ids)("%s, through stdio on a machine with other accounts", (id) =>
    expectOwnBuild(id, { accounts: [38_111], flags: ["--require-token"] }),
  );

  it("codex, beside another project whose own entry runs mcpbridge, where it still starts", async () => {
    let other;
    const trust = () => `[projects."${other}"]\ntrust_level = "trusted"\n`;
    function prepare(simulator) {
      other = simulator.addProject("other", { git: "none" }).folder;
      const entry = '[mcp_servers.xcode]\ncommand = "xcrun"\nargs = ["mcpbridge"]\n';
      writeWithFolders(join(other, ".codex/config.toml"), entry);
      return { codexConfig: trust() };
    }
    async function afterwards(run, home) {
      const list = () => run(["sh", "-c", 'cd "$0" && codex mcp list', other]);
      expect((await list()).stdout).toContain("mcpbridge");

      // With a URL in its place, this Codex does fail.
      writeWithFolders(
        join(home, ".codex/config.toml"),
        `${trust()}[mcp_servers.xcode]\nurl = "http://127.0.0.1:1/mcp"`,
      );
      await expect(list()).rejects.toThrow("url is not supported for stdio");
    }
    await expectOwnBuild("codex", { prepare, afterwards });
  });

  it("copilot, again after the service was killed during its build", async () => {
    let last = "";
    /** Builds until the result is Xcode's. */
    function script(tool, _body, results) {
      last = JSON.stringify(results.at(-1) ?? "");
      return last.includes("own worktree") || results.length > 10 ? undefined : tool;
    }
    async function meanwhile(simulator, bridge) {
      await expect
        .poll(() => simulator.calls("BuildProject"), { timeout: minutes })
        .toHaveLength(1);
      await bridge.restart("SIGKILL");
    }
    await expectOwnBuild("copilot", { script, meanwhile });
    expect(last).toContain("This is the own worktree");
  });

  it("codex, whose process stays where it was started under --cd", () =>
    expectOwnBuild("codex", { startIn: "before", args: ["--cd", "../own"] }));
});
