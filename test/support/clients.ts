/** The official 1.x client, connected to a running service and closed when the test ends. */
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { onTestFinished } from "vitest";
import { bundle, type RunningBridge } from "./bridge.ts";

export const transports = ["http", "sse", "stdio"] as const;
export type Transport = (typeof transports)[number];

export interface ClientOptions {
  name?: string;
  capabilities?: object;
  /** A server other than the default one. */
  server?: string;
  headers?: Record<string, string>;
  /** For the `stdio` command. */
  env?: Record<string, string>;
}

export const stdioCommand = (bridge: RunningBridge, { server, env }: ClientOptions = {}) => ({
  command: process.execPath,
  args: [bundle, "stdio", "--port", String(bridge.port), ...(server ? ["--server", server] : [])],
  env: { XCODE_MCP_BRIDGE_HOME: bridge.home, ...env },
});

function open(bridge: RunningBridge, transport: Transport, options: ClientOptions) {
  if (transport === "stdio") return new StdioClientTransport(stdioCommand(bridge, options));
  const base = options.server ? `${bridge.url}/${options.server}` : bridge.url;
  const requestInit = { headers: options.headers };
  return transport === "http"
    ? new StreamableHTTPClientTransport(new URL(`${base}/mcp`), { requestInit })
    : new SSEClientTransport(new URL(`${base}/sse`), { requestInit });
}

export async function connect(
  bridge: RunningBridge,
  transport: Transport = "http",
  options: ClientOptions = {},
) {
  const { name = `${transport} client`, capabilities = {} } = options;
  const client = new Client({ name, version: "1.0.0" }, { capabilities });
  onTestFinished(() => client.close());
  await client.connect(open(bridge, transport, options));
  return client;
}

/** The first text of a tool's result. */
export const textOf = (result) => result.content.find((block) => block.type === "text")?.text;
