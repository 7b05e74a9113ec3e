/** The upstream of the benchmark: it answers at once, so what is left is the cost of the relay. */
import { replyText, serve } from "../load/lineServer.mjs";
import { buildLog, toolCount } from "./payloads.mjs";

const tools = Array.from({ length: toolCount }, (_, index) => ({
  name: ["echo", "log"][index] ?? `tool${index}`,
  description: "A tool with about as much to say for itself as one of Xcode's. ".repeat(20),
  inputSchema: { type: "object", properties: { text: { type: "string" } } },
}));

serve(tools, (id, { name, arguments: { text, bytes } }) =>
  replyText(id, name === "log" ? buildLog(bytes) : text),
);
