/** Sends requests with any headers at all. As a program, it does so as another user. */
import { once } from "node:events";
import { request } from "node:http";

/** Each request has its own connection, and ends with the response's headers. */
export async function visit(port, { method = "GET", path, headers, body }) {
  const outgoing = request({ host: "127.0.0.1", port, method, path, headers, agent: false });
  const [response] = await once(outgoing.end(body), "response");
  let text = "";
  if (response.statusCode >= 400) for await (const chunk of response) text += chunk;
  outgoing.destroy();
  return { status: response.statusCode, headers: response.headers, text };
}

/** In order, since some routes change what the next would find. */
export async function visitAll(port, requests) {
  const responses = [];
  for (const each of requests) responses.push(await visit(port, each));
  return responses;
}

if (process.send !== undefined && process.argv[2] === "--as") {
  process.setuid(Number(process.argv[3]));
  const [{ port, requests }] = await once(process, "message");
  process.send(await visitAll(port, requests), () => process.disconnect());
}
