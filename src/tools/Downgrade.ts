/** Rewrites content that an older client would reject as text that it can show. */
import * as Effect from "effect/Effect";
import type { Upstream } from "../contract/Upstream.ts";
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

/** Only 2025-11-25 lets a message hold several blocks, so each gets a message of its own. */
const messages = (original: Json.Json | undefined, revision: Mcp.Revision) =>
  Json.array(
    Json.elements(original).flatMap((message) => {
      const content = Json.at(message, "content");
      if (content === undefined) return message;
      const blocks = Json.isArray(content) ? Json.elements(content) : [content];
      return blocks.map((each) => Json.patch(message, { content: block(each, revision) }));
    }),
  );

const promptResult = (result: Json.Json, revision: Mcp.Revision) =>
  Json.patch(result, { messages: messages(Json.at(result, "messages"), revision) });

const rewriters = new Map([
  ["tools/call", toolResult],
  ["prompts/get", promptResult],
]);

export const serverRequest = (method: string, params: Json.Members, revision: Mcp.Revision) =>
  method === "sampling/createMessage" && revision < "2025-11-25"
    ? Json.assign(params, { messages: messages(params.get("messages"), revision) })
    : params;

export const downgrade = (next: Upstream): Upstream => ({
  ...next,
  request: (call) => {
    const revision = call.caller?.client.revision ?? Mcp.newestLegacyRevision;
    const rewrite = revision < "2025-06-18" ? rewriters.get(call.method) : undefined;
    if (rewrite === undefined) return next.request(call);

    return Effect.map(next.request(call), (reply) =>
      reply._tag === "Result" && mayNeedRewriting.test(reply.result)
        ? JsonRpc.result(rewrite(reply.result, revision))
        : reply,
    );
  },
});
