/** The floor: a bare node:http relay that swaps ids and checks nothing. */
import { spawn } from "node:child_process";
import { createServer } from "node:http";

const [port, command, ...args] = process.argv.slice(2);
const child = spawn(command, args, { stdio: ["pipe", "pipe", "ignore"] });
const waiting = new Map();
const streams = [];
let nextId = 0;
let rest = "";

child.stdout.setEncoding("utf8").on("data", (chunk) => {
  const lines = chunk.split("\n");
  lines[0] = rest + lines[0];
  rest = lines.pop();
  for (const line of lines) {
    const reply = JSON.parse(line);
    const { id, deliver } = waiting.get(reply.id);
    waiting.delete(reply.id);
    deliver(JSON.stringify({ ...reply, id }));
  }
});

function relay(message, stream, response) {
  if (stream || message.id === undefined) response.writeHead(202).end();
  if (message.id === undefined) return;

  const deliver = (reply) =>
    stream
      ? stream.write(`event: message\ndata: ${reply}\n\n`)
      : response.writeHead(200, { "content-type": "application/json" }).end(reply);
  waiting.set(++nextId, { id: message.id, deliver });
  child.stdin.write(`${JSON.stringify({ ...message, id: nextId })}\n`);
}

createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
  if (request.method === "GET") {
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(`event: endpoint\ndata: /${streams.push(response) - 1}\n\n`);
    return;
  }
  let body = "";
  request.setEncoding("utf8").on("data", (chunk) => (body += chunk));
  request.on("end", () => relay(JSON.parse(body), streams[request.url.slice(1)], response));
}).listen(Number(port), "127.0.0.1");
