/** Rewrites content that an older client would reject as text that it can show. */
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Mcp from "../protocol/Mcp.ts";

const mayNeedRewriting = /"(?:resource_link|audio|structuredContent)"/;

const block = (content: Json.Json, revision: Mcp.Revision): Json.Json => {
  const fields = Json.members(content);
  const text = (key: string) => Json.string(fields.get(key));

  if (text("type") === "resource_link") {
    const parts = [text("title") ?? text("name"), text("uri"), text("description")];
    return Mcp.textBlock(`Resource: ${parts.filter((part) => part !== undefined).join(" - ")}`);
  }
  if (text("type") === "audio" && revision < "2025-03-26") {
    return Mcp.textBlock(
      `Audio (${text("mimeType")}) was left out: this client's MCP revision cannot carry it.`,
    );
  }
  return content;
};

const toolResult = (result: Json.Json, revision: Mcp.Revision) => {
  const fields = Json.members(result);
  const blocks = Json.elements(fields.get("content"));
  const hasText = blocks.some((content) => Json.string(Json.at(content, "type")) === "text");
  const structured = fields.get("structuredContent");
  const asText = structured && !hasText ? [Mcp.textBlock(Json.toBytes(structured).toString())] : [];

  const content = Json.array([...blocks.map((content) => block(content, revision)), ...asText]);
  return Json.fromMembers(Json.assign(fields, { content }));
};

const promptResult = (result: Json.Json, revision: Mcp.Revision) => {
  const messages = Json.elements(Json.at(result, "messages")).map((message) => {
    const content = Json.at(message, "content");
    return Json.patch(message, { content: content && block(content, revision) });
  });
  return Json.patch(result, { messages: Json.array(messages) });
};

const rewriters = new Map([
  ["tools/call", toolResult],
  ["prompts/get", promptResult],
]);

export const reply = (
  original: JsonRpc.Reply,
  method: string,
  revision: Mcp.Revision,
): JsonRpc.Reply => {
  const rewrite = revision < "2025-06-18" ? rewriters.get(method) : undefined;
  return rewrite && original._tag === "Result" && mayNeedRewriting.test(original.result)
    ? JsonRpc.result(rewrite(original.result, revision))
    : original;
};
