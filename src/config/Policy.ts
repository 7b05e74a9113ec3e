/** How a server is shared. Each row gives an option's key in the config file, its flag and its help. */
import { integer, list, path, retired, text, toggle, type Values, withDefault } from "./Option.ts";

export const maxCallTimeoutSeconds = 7 * 24 * 60 * 60;

const glob = text("GLOB", "a tool's name or a pattern such as 'Xcode*'");
const seconds = integer(1, maxCallTimeoutSeconds);

export const policyOptions = {
  allowTools: list("allow-tool", glob, "Offer only the tools that match"),
  denyTools: list("deny-tool", glob, "Hide the tools that match, and refuse calls to them"),
  callTimeoutSeconds: withDefault(
    "call-timeout",
    seconds,
    "Seconds a call may take once it is sent",
    30 * 60,
  ),
  allowSampling: toggle("allow-sampling", "Let the server ask a client's model"),
  allowElicitation: toggle("allow-elicitation", "Let the server ask a client's user"),
  roots: list("root", path("FOLDER"), "Give the server this folder when it asks for roots"),
  allowRoots: retired(toggle("allow-roots", "Has no effect; use --root")),
  legacy: toggle("legacy", "Never speak 2026-07-28 to the server"),
  serial: toggle("serial", "Send one call at a time, so every question has a certain owner"),
  broadcastLogs: toggle("broadcast-logs", "Send log messages with no certain owner to everyone"),
  sharedSimulators: toggle(
    "shared-simulators",
    "Make no simulators: let worktrees take turns on yours",
  ),
  fullResults: toggle("full-results", "Do not shorten Xcode's builds, logs and test runs"),
};

export type Policy = Values<typeof policyOptions>;
