/** The options of the service. Each flag also has an environment variable, named after it. */
import * as Effect from "effect/Effect";
import * as Option from "effect/Option";
import * as Argument from "effect/cli/Argument";
import { ValidationError } from "effect/cli/CliError";
import type * as Command from "effect/cli/Command";
import { resolve } from "node:path";
import { defaultPolicy, maxCallTimeoutSeconds } from "../config/ServerSpec.ts";
import { defaultHost, defaultPort, maxPort, originOf, type Settings } from "../config/Settings.ts";
import { integer, type Kind, list, optional, text, toggle, withDefault } from "./OptionFlags.ts";

const host: Kind<string> = {
  metavar: "HOST",
  expected: "an IP address or a host's name",
  parse: (given) =>
    /^[\w.:-]+$/.test(given) && URL.canParse(originOf({ host: given, port: defaultPort }))
      ? given
      : undefined,
};

const origin: Kind<string> = {
  metavar: "ORIGIN",
  expected: "an origin such as http://localhost:6274",
  parse: (given) => /^([a-z][\w+.-]*:\/\/[^/\s*]+)\/?$/.exec(given.toLowerCase())?.[1],
};

const glob = text("GLOB", "a tool's name or a pattern such as 'Xcode*'");

/** Otherwise a mistyped subcommand would be run as a server. */
const requireDashes = (words: ReadonlyArray<string>) => {
  if (words.length === 0 || process.argv.at(-words.length - 1) === "--") {
    return Effect.succeed(words);
  }
  const message = `Unknown subcommand ${JSON.stringify(words[0])}. A server's command goes after --.`;
  return Effect.fail(new ValidationError({ message }));
};

export const serveFlags = {
  port: withDefault("port", integer(0, maxPort), "Port to listen on", defaultPort),
  host: withDefault("host", host, "Address to listen on", defaultHost),
  config: optional("config", text("FILE", "a path"), "File that lists the servers to share"),
  xcode: optional(
    "xcode",
    text("PATH", "a path"),
    "The Xcode.app to prefer when several are running",
  ),
  wikijs: optional("wikijs", text("URL", "a URL"), "Serve this Wiki.js as the default server"),
  wikijsReadOnly: toggle("wikijs-read-only", "Hide the tools that change the wiki"),
  wikijsAllowDelete: toggle("wikijs-allow-delete", "Offer delete_page, which cannot be undone"),
  allowOrigins: list("allow-origin", origin, "Let pages of this origin in"),
  requireToken: toggle("require-token", "Admit only callers that send the bearer token"),
  allowTools: list("allow-tool", glob, "Offer only the tools that match"),
  denyTools: list("deny-tool", glob, "Hide the tools that match, and refuse calls to them"),
  callTimeoutSeconds: withDefault(
    "call-timeout",
    integer(1, maxCallTimeoutSeconds),
    "Seconds a call may take",
    defaultPolicy.callTimeoutSeconds,
  ),
  allowSampling: toggle("allow-sampling", "Let the server ask a client's model"),
  allowElicitation: toggle("allow-elicitation", "Let the server ask a client's user"),
  allowRoots: toggle("allow-roots", "Let the server ask for a client's roots"),
  serial: toggle("serial", "Send one call at a time, so every question has a certain owner"),
  broadcastLogs: toggle("broadcast-logs", "Send log messages with no certain owner to everyone"),
  quiet: toggle("quiet", "Log to the log file only"),
  command: Argument.String("command").pipe(
    Argument.withDescription("After --: a stdio MCP server to share instead of Xcode"),
    Argument.variadic(),
    Argument.mapEffect(requireDashes),
  ),
};

type ServeFlags = Command.Command.Config.Infer<typeof serveFlags>;

const absolute = (path: Option.Option<string>) =>
  Option.getOrUndefined(Option.map(path, (given) => resolve(given)));

export const toSettings = (flags: ServeFlags): Settings => ({
  host: flags.host,
  port: flags.port,
  allowOrigins: flags.allowOrigins,
  requireToken: flags.requireToken,
  quiet: flags.quiet,
  configFile: absolute(flags.config),
  command: flags.command,
  xcodePath: absolute(flags.xcode),
  wikijsUrl: Option.getOrUndefined(flags.wikijs),
  wikijsReadOnly: flags.wikijsReadOnly,
  wikijsAllowDelete: flags.wikijsAllowDelete,
  policy: {
    callTimeoutSeconds: flags.callTimeoutSeconds,
    allowTools: flags.allowTools,
    denyTools: flags.denyTools,
    allowSampling: flags.allowSampling,
    allowElicitation: flags.allowElicitation,
    allowRoots: flags.allowRoots,
    serial: flags.serial,
    broadcastLogs: flags.broadcastLogs,
  },
});
