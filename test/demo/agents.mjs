/** Scripted clients that work on the simulated project, so that the status page has something to show. */
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { setTimeout as sleep } from "node:timers/promises";

const view = "Weather/ContentView.swift";

const agents = [
  {
    name: "Feature agent",
    transport: (url, options) => new StreamableHTTPClientTransport(new URL("/mcp", url), options),
    steps: [
      ["XcodeRead", { filePath: view }],
      ["XcodeWrite", { filePath: "Weather/Forecast.swift", content: "struct Forecast {}\n" }],
      ["XcodeRefreshCodeIssuesInFile", { filePath: "Weather/Forecast.swift" }],
      ["BuildProject"],
      ["GetBuildLog"],
    ],
  },
  {
    name: "Test agent",
    transport: (url, options) => new SSEClientTransport(new URL("/sse", url), options),
    steps: [
      ["XcodeListWindows"],
      ["XcodeGrep", { pattern: "func test" }],
      ["XcodeRead", { filePath: "WeatherTests/WeatherTests.swift" }],
      ["XcodeRead", { filePath: "WeatherTests/Missing.swift" }],
      ["RunAllTests"],
    ],
  },
  {
    name: "Review agent",
    transport: (url, options) => new StreamableHTTPClientTransport(new URL("/mcp", url), options),
    steps: [
      ["DocumentationSearch", { query: "WindowGroup" }],
      ["XcodeGrep", { pattern: "View" }],
      ["XcodeRead", { filePath: view }],
      ["XcodeRefreshCodeIssuesInFile", { filePath: view }],
    ],
  },
];

async function work({ name, transport, steps }, url, headers, signal) {
  const client = new Client({ name, version: "1.0.0" });
  signal.addEventListener("abort", () => client.close());
  await client.connect(transport(url, { requestInit: { headers } }));

  while (!signal.aborted) {
    for (const [tool, args] of steps) {
      await sleep(400 + Math.random() * 1_600, undefined, { signal });
      const call = { name: tool, arguments: { tabIdentifier: "windowtab1", ...args } };
      // The user may cancel a call or reconnect from the page, and an agent then moves on.
      await client.callTool(call, undefined, { onprogress() {} }).catch(() => {});
    }
  }
}

/** They work until `signal` aborts. */
export function startAgents(url, token, signal) {
  for (const agent of agents) {
    work(agent, url, { authorization: `Bearer ${token}` }, signal).catch((error) => {
      if (!signal.aborted) console.error(`${agent.name} stopped: ${error.message}`);
    });
  }
}
