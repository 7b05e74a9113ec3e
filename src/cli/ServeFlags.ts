/** The options of the service. Each flag also has an environment variable, named after it. */
import * as Config from "effect/Config";
import * as Effect from "effect/Effect";
import * as Option from "effect/Option";
import * as Schema from "effect/Schema";
import * as Argument from "effect/cli/Argument";
import type * as Command from "effect/cli/Command";
import * as Flag from "effect/cli/Flag";
import { resolve } from "node:path";
import { defaultPolicy } from "../config/ServerSpec.ts";
import { defaultHost, defaultPort, type Settings } from "../config/Settings.ts";

const variableFor = (flag: string) => `XCODE_MCP_BRIDGE_${flag.toUpperCase().replaceAll("-", "_")}`;

const toggle = (name: string, description: string) =>
  Flag.Boolean(name).pipe(
    Flag.withDescription(description),
    Flag.withFallbackConfig(Config.Boolean(variableFor(name))),
    Flag.withDefault(false),
  );

const text = (name: string, metavar: string, description: string) =>
  Flag.String(name).pipe(
    Flag.withMetavar(metavar),
    Flag.withDescription(description),
    Flag.withFallbackConfig(Config.NonEmptyString(variableFor(name))),
  );

const integer = (name: string, description: string, minimum: number, maximum: number) =>
  Flag.Int(name).pipe(
    Flag.withMetavar("N"),
    Flag.withDescription(description),
    Flag.withFallbackConfig(Config.Int(variableFor(name))),
    Flag.withSchema(Schema.Int.check(Schema.isBetween({ minimum, maximum }))),
  );

const splitAtCommas = (value: string) => value.split(",").flatMap((item) => item.trim() || []);

const list = (name: string, metavar: string, description: string) =>
  Flag.String(name).pipe(
    Flag.withMetavar(metavar),
    Flag.withDescription(`${description}; may be repeated`),
    Flag.atLeast(0),
    Flag.mapEffect((given) =>
      Config.String(variableFor(name)).pipe(
        Config.withDefault(""),
        Config.map((inherited) => (given.length > 0 ? given : splitAtCommas(inherited))),
        Effect.orDie,
      ),
    ),
  );

/** For commands that talk to a running service. */
export const port = integer(
  "port",
  "The service's port (default: the installed one)",
  1,
  65_535,
).pipe(Flag.optional);

export const serveFlags = {
  port: integer("port", `Port to listen on (default ${defaultPort})`, 0, 65_535).pipe(
    Flag.withDefault(defaultPort),
  ),
  host: text("host", "HOST", "Address to listen on").pipe(Flag.withDefault(defaultHost)),
  config: Flag.optional(text("config", "FILE", "File that lists the servers to share")),
  xcode: Flag.optional(text("xcode", "PATH", "The Xcode.app to prefer when several are running")),
  wikijs: Flag.optional(text("wikijs", "URL", "Serve this Wiki.js as the default server")),
  wikijsReadOnly: toggle("wikijs-read-only", "Hide the tools that change the wiki"),
  wikijsAllowDelete: toggle("wikijs-allow-delete", "Offer delete_page, which cannot be undone"),
  allowOrigins: list("allow-origin", "ORIGIN", "Let pages of this origin in").pipe(
    Flag.map((origins) => origins.map((origin) => origin.toLowerCase().replace(/\/$/, ""))),
    Flag.filter(
      (origins) => origins.every((origin) => /^[a-z][\w+.-]*:\/\/[^/\s*]+$/.test(origin)),
      () => "an origin such as http://localhost:6274",
    ),
  ),
  requireToken: toggle("require-token", "Admit only callers that send the bearer token"),
  allowTools: list("allow-tool", "GLOB", "Offer only the tools that match"),
  denyTools: list("deny-tool", "GLOB", "Hide the tools that match, and refuse calls to them"),
  callTimeoutSeconds: integer(
    "call-timeout",
    "Seconds a call may take (default 1800)",
    1,
    604_800,
  ).pipe(Flag.withDefault(defaultPolicy.callTimeoutSeconds)),
  allowSampling: toggle("allow-sampling", "Let the server ask a client's model"),
  allowElicitation: toggle("allow-elicitation", "Let the server ask a client's user"),
  allowRoots: toggle("allow-roots", "Let the server ask for a client's roots"),
  serial: toggle("serial", "Send one call at a time, so every question has a certain owner"),
  broadcastLogs: toggle("broadcast-logs", "Send log messages with no certain owner to everyone"),
  quiet: toggle("quiet", "Log to the log file only"),
  command: Argument.String("command").pipe(
    Argument.withDescription("After --: a stdio MCP server to share instead of Xcode"),
    Argument.variadic(),
    // Otherwise a mistyped subcommand would be run as a server.
    Argument.filter(
      (words) => words.length === 0 || process.argv.at(-words.length - 1) === "--",
      () => "one of the subcommands, or -- before a server's command",
    ),
  ),
};

export type ServeFlags = Command.Command.Config.Infer<typeof serveFlags>;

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
