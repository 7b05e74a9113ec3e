/** A stand-in Mac: Xcode bundles that really run, and the programs that the bridge asks about them. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { profiles } from "../fixtures/simulator/profiles.mjs";
import { folderState } from "../fixtures/simulator/state.mjs";
import { inRepository } from "./service.mjs";
import { makeSimulator, simulatorCommand, type SimulatorOptions } from "./simulator.ts";
import type { Launch } from "./xcodeUser.ts";

const xcrunProgram = inRepository("test/fixtures/simulator/xcrun.mjs");
const openProgram = inRepository("test/fixtures/simulator/open.mjs");

const quote = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;
export const exec = (command: string[]) => `exec ${command.map(quote).join(" ")}`;

export function writeScript(path: string, body: string) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
}

/** Makes the programs that list a machine's accounts give only the system's own, and these ids. */
export function writeAccounts(bin: string, ...ids: number[]) {
  const printing = (lines: string[]) => `printf '%s\\n' ${lines.map(quote).join(" ")}`;
  const passwd = ids.map((id) => `u${id}:x:${id}:${id}::/home/u${id}:/bin/sh`);
  const nobody = "nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin";
  writeScript(join(bin, "getent"), printing(["root:x:0:0:root:/root:/bin/sh", nobody, ...passwd]));
  const dscl = ids.map((id) => `u${id}   ${id}`);
  writeScript(join(bin, "dscl"), printing(["_www   70", "nobody   -2", "root   0", ...dscl]));
}

type Simulator = ReturnType<typeof makeSimulator>;

/** A shell under Xcode's name. It waits on its stdin, so it cannot outlive the test run. */
async function launch(executable: string, args: string[], simulator: Simulator, xcode: Launch) {
  const shellArgs = args.length > 0 ? ["-s", "--", ...args] : [];
  const child = spawn(executable, shellArgs, { stdio: ["pipe", "ignore", "ignore"] });
  const exited = once(child, "exit");
  await once(child, "spawn");
  const windows = simulator.launchXcode({ ...xcode, pid: child.pid });
  folderState(simulator.folder).record({ event: "xcodeLaunched", pid: child.pid, at: Date.now() });

  async function quit() {
    child.kill();
    await exited;
    simulator.quitXcode(child.pid);
  }
  onTestFinished(quit);
  return { pid: child.pid as number, quit, ...windows };
}

/** Gives the app the version that its profile stands for. */
export function writeVersion(app: string, profile = "worst") {
  const version = profiles[profile].release.toFixed(1);
  const entry = `<key>CFBundleShortVersionString</key>\n\t<string>${version}</string>`;
  writeFileSync(
    join(app, "Contents/version.plist"),
    `<plist><dict>\n\t${entry}\n</dict></plist>\n`,
  );
}

/** Where Xcode 27 keeps its headless server. The betas wrote the name without the space. */
export const serverOf = (app: string, name = "Xcode Service") =>
  join(app, `Contents/Developer/Library/Xcode/Agents/${name}.app/Contents/MacOS`, name);

async function launchServer(app: string) {
  mkdirSync(dirname(serverOf(app)), { recursive: true });
  symlinkSync("/bin/sh", serverOf(app));
  const child = spawn(serverOf(app), { stdio: ["pipe", "ignore", "ignore"] });
  onTestFinished(() => void child.kill());
  await once(child, "spawn");
}

/** `path` ends in `.app`. Its mcpbridge is the simulator. */
function makeXcodeApp(path: string, simulator: Simulator, options: SimulatorOptions = {}) {
  const executable = join(path, "Contents/MacOS/Xcode");
  const developerDir = join(path, "Contents/Developer");
  const mcpbridge = join(developerDir, "usr/bin/mcpbridge");
  mkdirSync(dirname(executable), { recursive: true });
  symlinkSync("/bin/sh", executable);
  writeVersion(path, options.profile as string | undefined);

  // The variable puts the bundle in the journal, to show whose mcpbridge was run.
  const command = simulatorCommand({ ...options, state: simulator.folder });
  writeScript(mcpbridge, `export MCP_XCODE_SIMULATED_APP=${quote(path)}\n${exec(command)}`);

  const xcode = { app: path, profile: options.profile as string | undefined };
  return {
    path,
    executable,
    developerDir,
    mcpbridge,
    launch: (...args: string[]) => launch(executable, args, simulator, xcode),
    launchServer: () => launchServer(path),
    /** With a window for each of these paths, and no other. */
    launchWith: (windows: string[]) => launch(executable, [], simulator, { ...xcode, windows }),
  };
}

/** The real `ps`, less any Xcode outside `root`: other tests' stand-ins, or the developer's own. */
const psScript = (root: string) => `listing=$(/bin/ps "$@")
status=$?
[ -n "$listing" ] && printf '%s\\n' "$listing" | while IFS= read -r line; do
  case $line in
    *${quote(`${root}/`)}*) ;;
    *.app/Contents/MacOS/Xcode* | *[Cc]laude*) continue ;;
  esac
  printf '%s\\n' "$line"
done
exit $status`;

const missingUtility = `echo "xcrun: error: unable to find utility \\"$1\\", not a developer tool or in PATH" >&2
exit 72`;

const noXcodeRunning = `echo 'mcpbridge/MCPBridge.swift:125: Fatal error: MCP_XCODE_PID environment variable not set and no running Xcode processes found' >&2
exit 133`;

function xcrunScript(enabled: boolean, command: string[], statusExitCode: number) {
  const status = JSON.stringify({
    permission: { enabled, unsafeAlwaysAllowAllAgents: false },
    running: false,
    openWorkspaces: [],
    permittedAgents: [],
    permittedFolders: [],
  });
  return `case "$*" in
  'mcp-server status --format json') echo ${quote(status)}; exit ${statusExitCode} ;;
  mcpbridge) ${enabled ? exec(command) : noXcodeRunning} ;;
esac
${missingUtility}`;
}

/** Starts with only the Command Line Tools. Run the bridge with `env`. */
export function makeMac() {
  const simulator = makeSimulator();
  const root = simulator.folder;
  const bin = join(root, "bin");
  const simctl = `[ "$1" = simctl ] && ${exec([process.execPath, xcrunProgram, root])} "$@"\n`;

  function select(developerDir: string) {
    const script = `selected=${quote(developerDir)}\necho "\${DEVELOPER_DIR:-$selected}"`;
    writeScript(join(bin, "xcode-select"), script);
  }

  /** Gives `xcrun` Xcode 27's `mcp-server`, whose status can exit non-zero and still be valid. */
  function setHeadless(enabled: boolean, options: SimulatorOptions = {}, statusExitCode = 0) {
    const command = simulatorCommand({ profile: "27-headless", ...options, state: root });
    writeScript(join(bin, "xcrun"), simctl + xcrunScript(enabled, command, statusExitCode));
  }

  simulator.quitXcode();
  writeScript(join(bin, "open"), `${exec([process.execPath, openProgram, root])} "$@"`);
  writeScript(join(bin, "ps"), psScript(root));
  writeScript(join(bin, "xcrun"), simctl + missingUtility);
  writeAccounts(bin);
  select("/Library/Developer/CommandLineTools");

  return {
    bin,
    env: { PATH: `${bin}${delimiter}${process.env.PATH}` },
    simulator,
    installXcode: (name = "Xcode Stand-in", options: SimulatorOptions = {}) =>
      makeXcodeApp(join(root, "My Applications", `${name}.app`), simulator, options),
    select,
    setHeadless,
  };
}
