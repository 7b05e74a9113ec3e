/** Flags and arguments that several commands share. */
import * as Effect from "effect/Effect";
import * as Argument from "effect/cli/Argument";
import { ValidationError } from "effect/cli/CliError";
import * as Flag from "effect/cli/Flag";
import { column, integer, optional, textFlag } from "../config/Option.ts";
import { policyOptions } from "../config/Policy.ts";
import { maxPort, serviceOptions } from "../config/Settings.ts";

export const optionalText = (name: string, metavar: string, help: string) =>
  Flag.withDefault(textFlag(name, metavar, help), undefined);

export const optionalArgument = (name: string, help: string) =>
  Argument.String(name).pipe(Argument.withDescription(help), Argument.withDefault(undefined));

export const toggle = (name: string, help: string) =>
  Flag.Boolean(name).pipe(Flag.withDescription(help), Flag.withDefault(false));

const portHelp = "The service's port (default: the installed one)";
export const port = optional("port", integer(1, maxPort), portHelp).flag;

export const server = (help: string) => optionalText("server", "NAME", help);

export const tools = Flag.Literals("tools", ["core", "all"]).pipe(
  Flag.withDescription("With core, list only Xcode's everyday tools, in a quarter of the tokens"),
  Flag.withDefault(undefined),
);

export const now = toggle("now", "End running calls instead of waiting for them");

export const json = toggle("json", "Print JSON instead of text");

/** Without this check, a mistyped subcommand would be run as a server. */
const requireDashes = (words: ReadonlyArray<string>) => {
  if (words.length === 0 || process.argv.at(-words.length - 1) === "--") {
    return Effect.succeed(words);
  }
  const message = `Unknown subcommand ${JSON.stringify(words[0])}. A server's command goes after --.`;
  return Effect.fail(new ValidationError({ message }));
};

/** The command line of the service, which parses to its `Settings`. */
export const serveFlags = {
  ...column(serviceOptions, "flag"),
  policy: column(policyOptions, "flag"),
  command: Argument.String("command").pipe(
    Argument.withDescription("After --: a stdio MCP server to share instead of Xcode"),
    Argument.variadic(),
    Argument.mapEffect(requireDashes),
  ),
};
