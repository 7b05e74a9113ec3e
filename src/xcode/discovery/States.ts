/** What we tell the user in each state that is particular to Xcode. */
import type { Approval } from "../../stdio/Launcher.ts";
import type { State } from "../../contract/State.ts";
import * as GuardedRead from "../../platform/GuardedRead.ts";

const setting = "external agents are allowed under Xcode > Settings > Intelligence";

/** Just after Xcode quit it is likely being restarted, so a call may as well wait. */
export const noXcode = (hasJustQuit: boolean, path: string | undefined): State => ({
  name: "waiting-for-xcode",
  calls: hasJustQuit ? "wait" : "fail",
  cause: path === undefined ? "Xcode is not running." : `Xcode is not running from ${path}.`,
  nextStep: `Open your project in ${path === undefined ? "" : "that "}Xcode; the bridge connects by itself.`,
});

export const ifMissing = "mcpbridge comes with Xcode 26.3 and later: open such an Xcode.";

export const noMcpbridge = (paths: ReadonlyArray<string>): State => ({
  name: "cannot-start",
  calls: "fail",
  cause: `mcpbridge was not found in ${paths.join(" or ")}.`,
  nextStep: ifMissing,
});

export const noSuchApp = (path: string): State => ({
  name: "cannot-start",
  calls: "fail",
  cause: `There is no Xcode with an mcpbridge at ${path}.`,
  nextStep:
    "Correct `--xcode`, or `path` in the config file. Leave it out to use every running Xcode.",
});

export const launching: State = {
  name: "starting",
  calls: "wait",
  cause: "Xcode is launching.",
  nextStep: "Wait a few seconds.",
};

export const approval: Approval = {
  pending: {
    name: "waiting-for-approval",
    calls: "wait",
    cause: "Waiting for approval in Xcode.",
    // Xcode never answers a connection that it has turned away, whatever the user changes later.
    nextStep: `Click Allow in Xcode's dialog. If there is none, make sure that ${setting} and that a project is open, then run \`xcode-mcp-bridge reconnect\` to have Xcode ask again.`,
  },
  refused: (lastEnd) => ({
    name: "refused",
    calls: "fail",
    cause: `Xcode keeps closing the connection before approval. ${lastEnd}`,
    nextStep: `Open a project window, check that ${setting}, then call a tool again in 30 seconds and click Allow.`,
  }),
};

const checkServer = "check `xcrun mcp-server status`, or open your project in Xcode";

/** The headless server lists its tools for anyone, so its silence is no dialog. */
export const headlessStart: Approval = {
  pending: {
    name: "starting",
    calls: "wait",
    cause: "Xcode's headless server has not listed its tools yet.",
    nextStep: `If this lasts, ${checkServer}.`,
  },
  refused: (lastEnd) => ({
    name: "refused",
    calls: "fail",
    cause: `Xcode's headless server keeps closing the connection. ${lastEnd}`,
    nextStep: `Call a tool again in 30 seconds. If that fails, ${checkServer}.`,
  }),
};

export const checkingApproval: State = {
  name: "starting",
  calls: "send",
  cause: "Asking Xcode's headless server whether it has approved the service.",
  nextStep: "Wait a few seconds.",
};

/** Calls are sent all the same, since it takes one to raise the dialog. */
export const notApproved: State = {
  name: "waiting-for-approval",
  calls: "send",
  cause: "Xcode lists its tools, but has not approved the service to use them.",
  nextStep:
    "Have an agent open its project, or run `xcode-mcp-bridge call XcodeOpenWorkspace path=PROJECT`, and click Allow in Xcode's dialog.",
};

/** Other projects may go on working, and only repeating the call shows that the user has approved. */
export const requestPending: State = {
  name: "waiting-for-approval",
  calls: "send",
  cause: "Xcode is waiting for you to approve the service, or a project's folder.",
  nextStep:
    "Approve the request from Xcode's MCP icon in the menu bar, then repeat the call. `sudo xcrun mcp-server allow-folder PARENT --always` allows every project and worktree in a folder.",
};

const silent = (nextStep: string): State => ({
  name: "unresponsive",
  calls: "send",
  cause: "Xcode lists its tools, but answers no call.",
  nextStep: `Answer any alert that Xcode shows, and let a running build end. If this lasts, ${nextStep}.`,
});

export const silentWindow = silent("run `xcode-mcp-bridge reconnect`, or restart Xcode");
export const silentServer = silent("quit Xcode and run `xcrun mcp-server stop`");

export const serverUnknown: State = {
  name: "starting",
  calls: "wait",
  cause: "`xcrun mcp-server status` does not answer, so the headless server's state is unknown.",
  nextStep: "It is asked again by itself. If this lasts, open your project in Xcode.",
};

/** Undefined unless a read is blocked. Anyone may ask for the state, so it names no project. */
export const ofBlockedRead = (calls: State["calls"]): State | undefined => {
  const blocked = GuardedRead.blocked();
  const { nextStep } = GuardedRead;
  return blocked && { name: "waiting-for-approval", calls, cause: blocked.summary, nextStep };
};
