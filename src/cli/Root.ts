import * as Command from "effect/cli/Command";
import * as Product from "../config/Product.ts";
import { serve } from "./Serve.ts";
import { serveFlags, toSettings } from "./ServeFlags.ts";
import { stdio } from "./Stdio.ts";

export const root = Command.make(Product.name, serveFlags, (flags) =>
  serve(toSettings(flags)),
).pipe(
  Command.withDescription(
    "Share one Xcode mcpbridge, or any stdio MCP server, with every MCP client. With no subcommand, runs the service in the foreground.",
  ),
  Command.withSubcommands([stdio]),
);
