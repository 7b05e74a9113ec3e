/** JSON-RPC messages as tests write them: without `jsonrpc`, or as text that is sent untouched. */

export const modernRevision = "2026-07-28";
export const legacyRevisions = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];

export const metaKey = (name: string) => `io.modelcontextprotocol/${name}`;

const withVersion = (message) => ({ jsonrpc: "2.0", ...message });

export const toLine = (message: object | string) =>
  typeof message === "string"
    ? message
    : JSON.stringify(Array.isArray(message) ? message.map(withVersion) : withVersion(message));

let requestCount = 0;

export const request = (method: string, params?: object, id: unknown = `r${++requestCount}`) => ({
  id,
  method,
  params,
});

export const call = (name: string, args: object = {}, id?: unknown) =>
  request("tools/call", { name, arguments: args }, id);

export const echo = (message: string, id?: unknown) => call("echo", { message }, id);

export const cancel = (requestId: unknown) => ({
  method: "notifications/cancelled",
  params: { requestId },
});

export const initialize = (protocolVersion = "2025-11-25", capabilities = {}) =>
  request("initialize", {
    protocolVersion,
    capabilities,
    clientInfo: { name: "raw client", version: "1.0.0" },
  });

export const withParams = (message, params: object) => ({
  ...message,
  params: { ...message.params, ...params },
});

export const withMeta = (message, meta: object) =>
  withParams(message, { _meta: { ...message.params?._meta, ...meta } });

export const withProgress = (message, progressToken: unknown = "token") =>
  withMeta(message, { progressToken });

export const modern = (message, { capabilities = {}, logLevel = undefined } = {}) =>
  withMeta(message, {
    [metaKey("protocolVersion")]: modernRevision,
    [metaKey("clientCapabilities")]: capabilities,
    [metaKey("logLevel")]: logLevel,
  });

export const listen = (notifications: object, id?: unknown) =>
  modern(request("subscriptions/listen", { notifications }, id));

/** The params of an `elicitation/create`. */
export const form = (message: string) => ({
  message,
  requestedSchema: { type: "object", properties: { name: { type: "string" } } },
});

/** The params of a `sampling/createMessage`. */
export const sample = (content: object = { type: "text", text: "Hello" }) => ({
  messages: [{ role: "user", content }],
  maxTokens: 10,
});

/** The first text of a response to a tool call. */
export const textIn = (response) => response.result?.content[0].text;
