/** A model that makes the calls that a test tells it to, over the APIs of Anthropic, OpenAI and Google. */
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";

const lastWords = "Done.";

const anthropic = {
  path: /\/messages(\?|$)/,
  toolsIn: ({ tools = [] }) => tools,
  resultsIn: ({ messages }) =>
    messages.flatMap(({ content }) => content).filter(({ type }) => type === "tool_result"),
  events(tool) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const message = { id: "msg_1", type: "message", role: "assistant", model: "scripted", usage };
    const [block, delta] = tool
      ? [
          { type: "tool_use", id: `toolu_${randomUUID()}`, name: tool.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(tool.input ?? {}) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: lastWords },
        ];
    return [
      { type: "message_start", message: { ...message, content: [] } },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: tool ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ];
  },
};

const openAi = {
  path: /\/responses$/,
  toolsIn: ({ tools = [] }) =>
    tools.flatMap((tool) => tool.tools?.map((each) => ({ ...each, namespace: tool.name })) ?? tool),
  resultsIn: ({ input }) => input.filter(({ type }) => type === "function_call_output"),
  events(tool) {
    const { name, namespace } = tool ?? {};
    const item = tool
      ? { type: "function_call", call_id: "call_1", name, namespace, arguments: "{}" }
      : { type: "message", role: "assistant", content: [{ type: "output_text", text: lastWords }] };
    return [
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id: "resp_1" } },
    ];
  },
};

const google = {
  path: /:streamGenerateContent/,
  toolsIn: ({ tools = [] }) => tools.flatMap((tool) => tool.functionDeclarations ?? []),
  resultsIn: ({ contents }) =>
    contents.flatMap(({ parts }) => parts).flatMap((part) => part.functionResponse ?? []),
  events(tool) {
    const part = tool ? { functionCall: { name: tool.name, args: {} } } : { text: lastWords };
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
  },
};

/**
 * Calls `toolName` once, with no arguments; each client puts its own prefix before it. With Anthropic's API,
 * `script` may give another call in its place, or none, from that tool, the request and the results so far.
 */
export async function startModel(
  toolName: string,
  script = (tool, _body, [result]) => (result ? undefined : tool),
) {
  /** The tool's definition and its result, as the client showed them to the model. */
  const seen: { tool?: object; result?: string } = {};

  const server = createServer(async (request, response) => {
    const api = [anthropic, openAi, google].find(({ path }) => path.test(request.url));
    if (api === undefined || request.method !== "POST") return void response.writeHead(404).end();

    const body = await json(request);
    const tool = api.toolsIn(body).find(({ name }) => name?.endsWith(toolName));
    const [result] = api.resultsIn(body);
    seen.tool ??= tool;
    seen.result ??= JSON.stringify(result);

    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of api.events(tool && script(tool, body, api.resultsIn(body)))) {
      if (event.type) response.write(`event: ${event.type}\n`);
      response.write(`data: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, seen };
}
