/** Checks of Xcode, its settings and its other users. */
import * as Effect from "effect/Effect";
import { basename } from "node:path";
import { describeXcode } from "../../contract/Activity.ts";
import type { XcodeStatus } from "../../contract/Status.ts";
import * as Program from "../../platform/Program.ts";
import * as Developer from "../../xcode/discovery/Developer.ts";
import * as Processes from "../../xcode/discovery/Processes.ts";
import * as Check from "./Check.ts";

const othersShown = 10;

const describeApp = (path: string, pid: number | undefined) =>
  Effect.map(Developer.versionOf(path), (version) => describeXcode({ path, version, pid }));

const application = Effect.fnUntraced(function* (
  running: ReadonlyArray<Processes.RunningXcode>,
  headlessApp: string | undefined,
) {
  const check = Check.named("Xcode");
  const usable = yield* Effect.filter(running, ({ path }) => Developer.hasMcpbridge(path));
  const names = yield* Effect.forEach(usable, ({ path, pid }) => describeApp(path, pid));

  if (names.length > 0) return check.ok(`Running, with an mcpbridge: ${names.join(", ")}.`);
  if (headlessApp !== undefined) {
    return check.ok(`Switched on: ${yield* describeApp(headlessApp, undefined)}.`);
  }
  const paths = running.map(({ path }) => path).join(" or ");
  return running.length > 0
    ? check.fail(`There is no mcpbridge in ${paths}.`, "Open Xcode 26.3 or later.")
    : check.warn("Not running.", "Open your project in Xcode 26.3 or later.");
});

/** The server counts as ready when any one Xcode is, so each gets a check of its own. */
const connection = (xcode: XcodeStatus) => {
  const check = Check.named("connection");
  const { name, cause, nextStep = "Wait a moment, then run this again." } = xcode.state;
  return name === "ready"
    ? check.ok(`${describeXcode(xcode)} is answering.`)
    : check.warn(`${describeXcode(xcode)}: ${cause}`, nextStep);
};

/** The headless server trusts a signed program for good, and any other for a day. */
const signature = Effect.fnUntraced(function* (node: string) {
  const check = Check.named("node's signature");
  const { status, stderr } = yield* Program.output("codesign", ["--display", "--verbose=2", node]);
  if (/^Authority=/m.test(stderr)) return check.ok("Signed, so Xcode can approve it for good.");
  return status !== undefined && /^Signature=adhoc|not signed at all/m.test(stderr)
    ? check.warn(
        `${node} has no developer's signature, so Xcode's headless server will ask again every day.`,
        "Install Node from nodejs.org, whose builds are signed, and run `xcode-mcp-bridge install` with that Node.",
      )
    : check.skip("It cannot be read here.");
});

/** A warning only, since the service runs the mcpbridge of whichever Xcode is open. */
const developerTools = Effect.gen(function* () {
  const check = Check.named("developer tools");
  const selected = yield* Developer.selectedDeveloperDir;
  const fix = process.env.DEVELOPER_DIR
    ? "Point DEVELOPER_DIR at Xcode 26.3 or later, or unset it."
    : "Run `sudo xcode-select -s /Applications/Xcode.app`, with the path of your Xcode.";

  if (selected === undefined) return check.warn("xcode-select has nothing selected.", fix);
  if (selected.includes("/CommandLineTools")) {
    return check.warn("The Command Line Tools are selected, and they have no mcpbridge.", fix);
  }
  const app = Developer.appOf(selected);
  return (yield* Developer.hasMcpbridge(app))
    ? check.ok(`${app} is selected.`)
    : check.warn(`${app} is selected, and it has no mcpbridge.`, fix);
});

const externalAgents = Effect.fnUntraced(function* (isConnected: boolean, isHeadless: boolean) {
  const check = Check.named("external agents");
  if (isConnected) return check.ok("Xcode has let the service in.");
  if (isHeadless) return check.skip("The headless server has permissions of its own.");

  const key = ["com.apple.dt.Xcode", "IDEAllowUnauthenticatedAgents"];
  const { status, stdout } = yield* Program.output("defaults", ["read", ...key]);
  const fix = "Allow external agents under Xcode > Settings > Intelligence.";
  if (status === undefined) return check.skip("Xcode's settings cannot be read here.");
  if (status !== 0) return check.warn("Xcode has no record of their being allowed.", fix);
  return stdout.trim() === "0"
    ? check.fail("Xcode does not allow them.", fix)
    : check.ok("Xcode allows them.");
});

// A path may have spaces, but " /" begins an argument, as in `lldb /…/mcpbridge`.
const mcpbridgeCommand = /^(\/((?! \/).)*\/usr\/bin\/|(\S*\/)?xcrun )?mcpbridge( |$)/;

export const isMcpbridge = (command: string) => mcpbridgeCommand.test(command);

/** The name alone, since arguments may hold secrets. */
const programName = (pid: number) =>
  Effect.map(
    Program.output("ps", ["-o", "comm=", "-p", String(pid)]),
    ({ stdout }) => basename(stdout.trim()) || "a process that has ended",
  );

const otherBridges = Effect.fnUntraced(function* (servicePid: number | undefined) {
  const check = Check.named("other mcpbridges");
  const others = (yield* Processes.ownProcesses).filter(
    ({ command, parentPid }) => isMcpbridge(command) && parentPid !== servicePid,
  );
  if (others.length === 0) return check.ok("None is running.");

  const described = yield* Effect.forEach(others.slice(0, othersShown), ({ pid, parentPid }) =>
    Effect.map(programName(parentPid), (name) => `pid ${pid} under ${name} (pid ${parentPid})`),
  );
  return check.warn(
    `${others.length} outside the service, each with its own dialog: ${described.join(", ")}.`,
    "Run `xcode-mcp-bridge connect`, then restart the programs that started them.",
  );
});

const findHeadlessApp = Effect.fnUntraced(function* (
  running: ReadonlyArray<Processes.RunningXcode>,
) {
  const selected = yield* Developer.selectedDeveloperDir;
  const apps = [
    ...running.map(({ path }) => path),
    ...(selected ? [Developer.appOf(selected)] : []),
  ];
  for (const app of new Set(apps)) {
    if ((yield* Developer.headlessStatus(app)) === "enabled") return app;
  }
  return undefined;
});

/** `node` is the one that runs the service, and `served` the Xcodes that it reports. */
export const run = Effect.fnUntraced(function* (
  servicePid: number | undefined,
  node: string,
  served: ReadonlyArray<XcodeStatus>,
) {
  const processes = yield* Processes.runningXcodes;
  const headlessApp =
    served.find(({ pid }) => pid === undefined)?.path ?? (yield* findHeadlessApp(processes));
  const isHeadless = headlessApp !== undefined;
  const isConnected = served.some(({ state }) => state.name === "ready");
  return [
    yield* application(
      processes.filter(({ isServer }) => !isServer),
      headlessApp,
    ),
    ...served.map(connection),
    yield* developerTools,
    yield* externalAgents(isConnected, isHeadless),
    ...(isHeadless ? [yield* signature(node)] : []),
    yield* otherBridges(servicePid),
  ];
});
