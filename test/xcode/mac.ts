/** A Mac on a test clock: its process table, its developer tools, and the simulator as mcpbridge. */
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import os from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { appOf, developerDirOf, mcpbridgeOf } from "../../src/xcode/discovery/Developer.ts";
import {
  makeInProcessSimulator,
  scratchFolder,
  type SimulatorOptions,
} from "../support/simulator.ts";
import { serverOf, writeVersion } from "../support/xcodeApp.ts";
import { exportAttachments } from "../fixtures/simulator/mac/resultBundle.mjs";
import { profiles } from "../fixtures/simulator/profiles.mjs";
import { makeProcess, printing } from "../stdio/support/processes.ts";
import { serve } from "../stdio/support/serve.ts";
import { makeTime, minutes, seconds } from "../stdio/support/time.ts";

export const weather = { tabIdentifier: "windowtab1" };
export const weatherAgain = { tabIdentifier: "windowtab3" };
export const notes = { tabIdentifier: "windowtab2" };

const toElapsed = (age: number) => `${Math.floor(age / 60)}:${String(age % 60).padStart(2, "0")}`;

/** A change to `options` applies to the children that start afterwards. */
export async function makeMac(options: SimulatorOptions = {}) {
  const time = await makeTime();
  const simulator = makeInProcessSimulator(time, options);
  const root = scratchFolder();
  const xcodes = new Map<number, { path: string; launchedAt: number }>();
  const settings = {
    selected: "/Library/Developer/CommandLineTools",
    headless: undefined,
    psFails: false,
    gigabytes: 32,
    /** How many more runs of `mcp-server status` never end. */
    stalls: 0,
    allowsAutomation: true,
    /** Simulator options for the bridges that have no `MCP_XCODE_PID`. */
    unpinned: {},
  };
  /** The commands of the headless servers that run. */
  const servers = new Set<string>();
  const bridges = [];
  const programsRun: string[] = [];
  const optionsByBridge = new Map<string, SimulatorOptions>();
  let lastPid = 100;
  simulator.quitXcode();

  vi.stubEnv("MCP_XCODE_PID", undefined).stubEnv("DEVELOPER_DIR", undefined);
  const kill = vi.spyOn(process, "kill").mockImplementation((pid) => {
    if (!xcodes.has(pid)) throw new Error("kill ESRCH");
    return true;
  });
  const memory = vi.spyOn(os, "totalmem").mockImplementation(() => settings.gigabytes * 2 ** 30);
  onTestFinished(() => memory.mockRestore());
  onTestFinished(() => (kill.mockRestore(), void vi.unstubAllEnvs()));

  /** As on macOS, both times are cut to whole seconds before they are subtracted. */
  const ageOf = (launchedAt: number) =>
    Math.floor(time.now() / seconds) - Math.floor(launchedAt / seconds);
  const row = ([pid, { path, launchedAt }]) =>
    `${pid} 1 ${toElapsed(ageOf(launchedAt))} ${path}/Contents/MacOS/Xcode\n`;

  const hasServer = (bridge: string) =>
    profiles[optionsByBridge.get(bridge)?.profile ?? options.profile ?? "worst"].headless;

  const programs = {
    ps: () => {
      const serverRows = [...servers].map((command, index) => `${90 + index} 1 59:00 ${command}\n`);
      return settings.psFails
        ? printing("", 1)
        : printing([...serverRows, ...[...xcodes].map(row)].join(""));
    },
    "xcode-select": () => printing(`${settings.selected}\n`),
    open: (args) => {
      const { code, stderr } = simulator.runOpen(args);
      const program = makeProcess();
      program.stderr.write(stderr);
      program.exit({ code });
      return program;
    },
    osascript: ([, , app, path]) => {
      if (!settings.allowsAutomation) return printing("", 1);
      [...xcodes.values()].find((xcode) => xcode.path === app).user.closeWindow(path);
      return printing("");
    },
    xcrun: (_args, { DEVELOPER_DIR = settings.selected }) =>
      settings.headless === undefined || !hasServer(mcpbridgeOf(appOf(DEVELOPER_DIR)))
        ? printing("", 72)
        : printing(JSON.stringify({ permission: { enabled: settings.headless } }), 1),
  };

  function startServer(app: string, name?: string) {
    mkdirSync(dirname(serverOf(app, name)), { recursive: true });
    servers.add(serverOf(app, name));
  }

  function simctl(args: string[]) {
    const { code, stdout, stderr, waitMs } = simulator.simctl(args);
    const program = makeProcess();
    program.stdout.write(stdout);
    program.stderr.write(stderr);
    if (waitMs === 0) program.exit({ code });
    else void time.sleep(waitMs).then(() => program.exit({ code }));
    return program;
  }

  function start({ command, args, env }) {
    if (command === "xcrun" && args[0] === "simctl") return simctl(args.slice(1));
    if (command in programs && args[0] !== "mcpbridge") {
      programsRun.push(command);
      if (args[0] === "xcresulttool") return printing("", exportAttachments(args));
      if (command === "xcrun" && settings.stalls-- > 0) return makeProcess();
      return programs[command](args, env);
    }
    if (command !== "xcrun" && !existsSync(command)) return undefined;
    const isUnpinned = env.MCP_XCODE_PID === undefined;
    // An unpinned bridge starts its app's server, which then stays.
    if (isUnpinned && command !== "xcrun") startServer(appOf(join(command, "../../..")));
    const own = { ...optionsByBridge.get(command), ...(isUnpinned && settings.unpinned) };
    const child = simulator.spawn(env, own);
    bridges.push({ child, command, xcodePid: Number(env.MCP_XCODE_PID), at: time.now() });
    return child;
  }

  /** Any other option is the simulator's, for this app alone. */
  function install(name: string, { hasBridge = true, ...own } = {}) {
    const path = join(root, "My Applications", `${name}.app`);
    mkdirSync(dirname(mcpbridgeOf(path)), { recursive: true });
    if (hasBridge) writeFileSync(mcpbridgeOf(path), "");
    writeVersion(path, own.profile ?? options.profile);
    optionsByBridge.set(mcpbridgeOf(path), own);
    return path;
  }

  /** `windows` are paths to open, in place of the last launch's or the samples. */
  function open(path = install("Xcode"), age = 0, windows?: string[]) {
    const pid = ++lastPid;
    xcodes.set(pid, { path, launchedAt: time.now() - age });
    const profile = optionsByBridge.get(mcpbridgeOf(path))?.profile;
    const user = simulator.launchXcode({ pid, app: path, profile, windows });
    xcodes.get(pid).user = user;
    function quit() {
      xcodes.delete(pid);
      simulator.quitXcode(pid);
      for (const bridge of bridges) if (bridge.xcodePid === pid) bridge.child.xcodeQuit();
    }
    return { pid, path, quit, ...user };
  }

  /** As `mcp-server enable` and `approve` do. */
  function enableServer(app: string) {
    Object.assign(settings, { selected: developerDirOf(app), headless: true });
    simulator.approveAgent();
  }

  return {
    time,
    enableServer,
    simulator,
    options,
    settings,
    bridges,
    programsRun,
    install,
    startServer,
    open,
    serve: ({ path, ...rest } = {}) =>
      serve(time, start, { source: { kind: "xcode", path }, ...rest }),
  };
}

/** An Xcode that has been open for a while, the bridge, and one client. */
export async function serveXcode(options: SimulatorOptions = {}, policy = {}, list = "window") {
  const mac = await makeMac({ ...options });
  const xcode = mac.open(undefined, 10 * minutes);
  if (list === "server") mac.enableServer(xcode.path);
  const service = await mac.serve({ policy });
  return { ...mac, xcode, service, agent: await service.connect() };
}

/** The same, once the user has approved and the client has the tools. */
export async function serveApprovedXcode(
  options: SimulatorOptions = {},
  policy = {},
  list = "window",
) {
  const served = await serveXcode(options, policy, list);
  await served.service.until("ready");
  await served.agent.listTools();
  return served;
}
