import * as Command from "effect/cli/Command";
import * as Product from "../config/Product.ts";
import { serveFlags } from "./ServeFlags.ts";

export const root = Command.make(Product.name, serveFlags).pipe(
  Command.withDescription("Share one Xcode mcpbridge, or any stdio MCP server, with every client"),
);
