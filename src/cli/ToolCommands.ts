/** `tools`, `call` and `which`. */
import * as Effect from "effect/Effect";
import * as Argument from "effect/cli/Argument";
import * as Command from "effect/cli/Command";
import { printErrorAsJson } from "../ops/Terminal.ts";
import { json, optionalArgument, optionalText, port, server } from "./Flags.ts";

const loadShell = Effect.promise(() => import("../ops/shell/Shell.ts"));

const toolsFlags = {
  json,
  port,
  server: server("The server to ask (default: the default server)"),
  tool: optionalArgument("tool", "Show this tool's arguments"),
};

export const tools = Command.make("tools", toolsFlags, (flags) =>
  Effect.flatMap(loadShell, (Shell) => Shell.showTools(flags)).pipe(printErrorAsJson(flags.json)),
).pipe(Command.withDescription("List a server's tools, or show one's arguments"));

const callFlags = {
  json,
  port,
  server: server("The server to call (default: the default server)"),
  args: optionalText("args", "JSON", "Arguments as one JSON object, or - to read that from stdin"),
  tool: Argument.String("tool").pipe(Argument.withDescription("A name that `tools` lists")),
  words: Argument.String("name=value").pipe(
    Argument.withDescription("An argument, typed by the tool's schema"),
    Argument.variadic(),
  ),
};

export const call = Command.make("call", callFlags, (flags) =>
  Effect.flatMap(loadShell, (Shell) => Shell.callTool(flags)),
).pipe(
  Command.withShortDescription("Call a tool, such as BuildProject"),
  Command.withDescription(
    "Call a tool. Progress goes to stderr, and Ctrl-C cancels. Exits with 1 if the call, the build or a test failed, with 3 when the service is not running, and with 4 when the call could not be tried. For a Wiki.js server, set WIKIJS_TOKEN to your API key.",
  ),
  Command.withExamples([
    { command: "xcode-mcp-bridge call BuildProject", description: "Build this folder's project" },
    {
      command: "xcode-mcp-bridge call XcodeRead filePath=App/Main.swift limit=40",
      description: "Give arguments",
    },
  ]),
);

const whichFlags = {
  json,
  port,
  server: server("The server to ask (default: the default server)"),
};

export const which = Command.make("which", whichFlags, (flags) =>
  Effect.promise(() => import("../ops/shell/Which.ts")).pipe(
    Effect.flatMap((Which) => Which.show(flags)),
    printErrorAsJson(flags.json),
  ),
).pipe(Command.withDescription("Print which project a call from this folder would reach, and why"));
