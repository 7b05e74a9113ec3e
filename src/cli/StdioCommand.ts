import * as Effect from "effect/Effect";
import * as Command from "effect/cli/Command";
import { untilStopped } from "../ops/Terminal.ts";
import { optionalArgument, port, server, tools } from "./Flags.ts";

const loadRelay = Effect.promise(() => import("../ops/relay/StdioRelay.ts"));

const flags = {
  port,
  tools,
  server: server("The server to reach (default: the default server)"),
  name: optionalArgument("server", "The same as --server"),
};

export const stdio = Command.make("stdio", flags, ({ port, server, name, tools }) =>
  Effect.flatMap(loadRelay, (StdioRelay) => StdioRelay.run(port, server ?? name, tools)).pipe(
    untilStopped,
  ),
).pipe(
  Command.withShortDescription(
    "Speak MCP on stdin and stdout, for clients that only launch commands",
  ),
  Command.withDescription(
    "Speak MCP on stdin and stdout, for clients that only launch commands. It connects to the running service and never starts a server itself. For a Wiki.js server, set WIKIJS_TOKEN to your API key.",
  ),
);
