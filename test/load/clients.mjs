/** Lean MCP clients, so that the load generator is not what gets measured. */
import { Agent, request } from "node:http";
import { inRepository } from "../support/service.mjs";
import { homes, startMeasured } from "./measured.mjs";

const clientInfo = { name: "load", version: "1.0.0" };

export function onLines(stream, onLine) {
  let rest = "";
  stream.setEncoding("utf8").on("data", (chunk) => {
    const lines = chunk.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    lines.forEach(onLine);
  });
}

const onData = (stream, handle) =>
  onLines(stream, (line) => line.startsWith("data: ") && line.length > 6 && handle(line.slice(6)));

function makeHttp(port) {
  const agent = new Agent({ keepAlive: true });
  const send = (method, path, headers, body) =>
    new Promise((resolve, reject) => {
      const all = {
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
        ...headers,
      };
      request({ host: "127.0.0.1", port, agent, method, path, headers: all }, resolve)
        .on("error", reject)
        .end(body && JSON.stringify(body));
    });
  return { send, destroy: () => agent.destroy() };
}

function readMessages(response, receive) {
  let body = "";
  if (response.headers["content-type"]?.startsWith("text/event-stream")) {
    onData(response, (data) => receive(JSON.parse(data)));
  } else {
    response.setEncoding("utf8").on("data", (chunk) => (body += chunk));
    response.on("end", () => response.statusCode !== 202 && receive(JSON.parse(body)));
  }
}

async function openSession(port, receive) {
  const http = makeHttp(port);
  const headers = {};
  async function send(message) {
    const response = await http.send("POST", "/mcp", headers, message);
    const id = response.headers["mcp-session-id"];
    if (id) Object.assign(headers, { "mcp-session-id": id, "mcp-protocol-version": "2025-06-18" });
    readMessages(response, receive);
  }
  async function end() {
    const fresh = makeHttp(port);
    (await fresh.send("DELETE", "/mcp", headers)).resume();
    fresh.destroy();
  }
  const listen = async () => readMessages(await http.send("GET", "/mcp", headers), receive);
  return { send, listen, end, destroy: http.destroy };
}

async function openStateless(port, receive) {
  const http = makeHttp(port);
  const revision = "2026-07-28";
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": revision,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  async function send({ params = {}, ...message }) {
    const headers = {
      "mcp-protocol-version": revision,
      "mcp-method": message.method,
      "mcp-name": params.name ?? "",
    };
    const body = { ...message, params: { ...params, _meta: { ...params._meta, ..._meta } } };
    readMessages(await http.send("POST", "/mcp", headers, body), receive);
  }
  return { send, destroy: http.destroy };
}

async function openSse(port, receive) {
  const http = makeHttp(port);
  const stream = await http.send("GET", "/sse");
  const endpoint = await new Promise((resolve) =>
    onData(stream, (data) => (data.startsWith("{") ? receive(JSON.parse(data)) : resolve(data))),
  );
  const send = async (message) =>
    readMessages(await http.send("POST", endpoint, {}, message), receive);
  return { send, stream, destroy: http.destroy };
}

/** Starts Node with `args`, as a stdio server. */
async function openProgram(args, receive, home) {
  const { child, usage, stop } = startMeasured(args, { stdio: "pipe", home });
  onLines(child.stdout, (line) => receive(JSON.parse(line)));
  child.stdin.on("error", () => {});
  const send = async (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  return { send, stream: child.stdout, usage, destroy: stop };
}

const openStdio = (port, receive) =>
  openProgram(
    [inRepository("dist/main.js"), "stdio", "--port", String(port)],
    receive,
    homes.get(port),
  );

const openers = {
  mcp: openSession,
  stateless: openStateless,
  sse: openSse,
  stdio: openStdio,
  direct: openProgram,
};

/** `target` is the service's port, or a server's arguments for `direct`. `onOther` gets each message that is not the first reply to a request of this client. */
export async function connect(transport, target, onOther = () => {}) {
  const waiting = new Map();
  let nextId = 0;

  const link = await openers[transport](target, (message) => {
    const resolve = message.method === undefined && waiting.get(message.id);
    if (!resolve) return onOther(message);
    waiting.delete(message.id);
    resolve(message);
  });

  function start(method, params) {
    const id = nextId++;
    const reply = new Promise((resolve, reject) => {
      waiting.set(id, resolve);
      link.send({ jsonrpc: "2.0", id, method, params }).catch(reject);
    });
    return { id, reply };
  }
  const ask = (method, params) => start(method, params).reply;
  const notify = (method, params) => link.send({ jsonrpc: "2.0", method, params });

  if (transport !== "stateless") {
    await ask("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
    await notify("notifications/initialized");
  }
  return { ...link, start, ask, notify };
}
