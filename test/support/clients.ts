/** The official clients, connected to a running service and closed when the test ends. */
import * as v2 from "@modelcontextprotocol/client";
import { StdioClientTransport as StdioTransportV2 } from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { onTestFinished } from "vitest";
import { bundle, type RunningBridge } from "./bridge.ts";
import { jsonSchemaValidator } from "./validators.ts";

export const transports = ["http", "sse", "stdio"] as const;
export type Transport = (typeof transports)[number];

export interface ClientOptions {
  name?: string;
  capabilities?: object;
  /** A server other than the default one. */
  server?: string;
  tools?: string;
  headers?: Record<string, string>;
  /** For the `stdio` command. */
  env?: Record<string, string>;
}

const stdioCommand = (bridge: RunningBridge, { server, tools, env }: ClientOptions = {}) => ({
  command: process.execPath,
  args: [
    bundle,
    "stdio",
    "--port",
    String(bridge.port),
    ...(server ? ["--server", server] : []),
    ...(tools ? ["--tools", tools] : []),
  ],
  env: { XCODE_MCP_BRIDGE_HOME: bridge.home, ...env },
});

const transportsV1 = {
  http: StreamableHTTPClientTransport,
  sse: SSEClientTransport,
  stdio: StdioClientTransport,
};

const transportsV2 = {
  http: v2.StreamableHTTPClientTransport,
  sse: v2.SSEClientTransport,
  stdio: StdioTransportV2,
};

function open(classes, bridge: RunningBridge, transport: Transport, options: ClientOptions) {
  if (transport === "stdio") return new classes.stdio(stdioCommand(bridge, options));
  const base = options.server ? `${bridge.url}/${options.server}` : bridge.url;
  const url = new URL(`${base}/${transport === "http" ? "mcp" : "sse"}`);
  if (options.tools) url.searchParams.set("tools", options.tools);
  return new classes[transport](url, { requestInit: { headers: options.headers } });
}

/** The 1.x client. */
export async function connect(
  bridge: RunningBridge,
  transport: Transport = "http",
  options: ClientOptions = {},
) {
  const { name = `${transport} client`, capabilities = {} } = options;
  const client = new Client({ name, version: "1.0.0" }, { capabilities, jsonSchemaValidator });
  onTestFinished(() => client.close());
  await client.connect(open(transportsV1, bridge, transport, options));
  return client;
}

export const negotiations = {
  legacy: "legacy",
  auto: "auto",
  pinned: { pin: "2026-07-28" },
} as const;

/** The 2.x client. */
export async function connectV2(
  bridge: RunningBridge,
  transport: Transport,
  mode: keyof typeof negotiations,
  options: ClientOptions = {},
) {
  const { name = `${mode} ${transport} client`, capabilities = {} } = options;
  const versionNegotiation = { mode: negotiations[mode] };
  const client = new v2.Client({ name, version: "1.0.0" }, { capabilities, versionNegotiation });
  onTestFinished(() => client.close());
  await client.connect(open(transportsV2, bridge, transport, options));
  return client;
}

/** The first text of a tool's result. */
export const textOf = (result) => result.content.find((block) => block.type === "text")?.text;
