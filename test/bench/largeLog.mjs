/** Calls itself Xcode, and has a build log of 10 MB. */
import { createInterface } from "node:readline";

const entry = (file) => ({
  buildTask: `Compile Forecast${file}View.swift (arm64)`,
  emittedIssues: Array.from({ length: 5 }, (_, line) => ({
    severity: (file + line) % 50 === 0 ? "error" : "warning",
    message: `Variable 'forecast${file}${line}' was never mutated; consider changing to 'let' constant`,
    path: `/Users/me/Weather/Features/Forecast${file}View.swift`,
    line,
  })),
});

function log({ pattern }) {
  const buildLogEntries = Array.from({ length: pattern ? 100 : 10_100 }, (_, file) => entry(file));
  const structuredContent = { buildResult: "The build failed", buildLogEntries };
  return {
    content: [{ type: "text", text: JSON.stringify(structuredContent) }],
    structuredContent,
  };
}

const windows = { message: "* tabIdentifier: windowtab1, workspacePath: /Weather.xcodeproj" };
const tool = (name, properties) => ({
  name,
  inputSchema: { type: "object", properties },
  outputSchema: { type: "object" },
});

const results = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "xcode-tools", version: "24952" },
  }),
  "tools/list": () => ({
    tools: [tool("XcodeListWindows", {}), tool("GetBuildLog", { tabIdentifier: {}, pattern: {} })],
  }),
  "tools/call": ({ name, arguments: args }) =>
    name === "GetBuildLog" ? log(args) : { content: [], structuredContent: windows },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method]?.(params) ?? {} }));
}
