/**
 * Xcode gives a result twice: as `structuredContent`, and as that object's JSON in a text block.
 * Clients differ in which they show their model, so every change is made to both.
 */
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Mcp from "../../protocol/Mcp.ts";

const textOf = (content: Json.Json) => Json.toBytes(content).toString();

/** What a successful result holds. Empty for an error. */
export const contentOf = (reply: JsonRpc.Reply): Json.Members => {
  if (reply._tag === "Error" || Mcp.isToolError(reply)) return Json.noMembers;
  const result = Json.members(reply.result);
  const structured = result.get("structuredContent");
  return Json.members(
    Json.isObject(structured) ? structured : Json.parse(Mcp.firstText(result.get("content")) ?? ""),
  );
};

/** Xcode's words for a failure. Undefined for a success. */
export const errorOf = (reply: JsonRpc.Reply): string | undefined => {
  if (reply._tag === "Error") return JsonRpc.errorMessage(reply.error);
  if (!Mcp.isToolError(reply)) return undefined;
  const text = Mcp.firstText(Json.at(reply.result, "content")) ?? "";
  return Json.string(Json.at(Json.parse(text), "data")) ?? text;
};

/** A result of our own, in Xcode's form. */
export const resultOf = (content: Json.Json): JsonRpc.Reply =>
  JsonRpc.result(
    Json.object({
      content: Json.array([Mcp.textBlock(textOf(content))]),
      structuredContent: content,
    }),
  );

/** The block with `fields` added, if its text is a JSON object. */
const patchBlock = (block: Json.Json | undefined, fields: Json.Fields) => {
  const inText = Json.parse(Json.string(Json.at(block, "text")) ?? "");
  return Json.isObject(inText) ? Mcp.textBlock(textOf(Json.patch(inText, fields))) : undefined;
};

const patchBlocks = (blocks: ReadonlyArray<Json.Json>, isError: boolean, fields: Json.Fields) => {
  const first = isError ? undefined : patchBlock(blocks[0], fields);
  if (first !== undefined) return blocks.with(0, first);
  const added = blocks.length > 1 ? patchBlock(blocks.at(-1), fields) : undefined;
  return added ? blocks.with(-1, added) : [...blocks, Mcp.textBlock(textOf(Json.object(fields)))];
};

/** Puts `fields` into both copies. An error, or text that is no JSON object, gets all such fields in one further block. */
export const withFields = (reply: JsonRpc.Reply, fields: Json.Fields): JsonRpc.Reply => {
  if (reply._tag === "Error") return reply;
  const result = Json.members(reply.result);
  const structured = result.get("structuredContent");
  const isError = Json.isTrue(result.get("isError"));
  const blocks = patchBlocks(Json.elements(result.get("content")), isError, fields);
  const changes = {
    content: Json.array(blocks),
    structuredContent: Json.isObject(structured) ? Json.patch(structured, fields) : structured,
  };
  return JsonRpc.result(Json.fromMembers(Json.assign(result, changes)));
};

const mapBlocks = (
  reply: JsonRpc.Reply,
  change: (blocks: ReadonlyArray<Json.Json>) => ReadonlyArray<Json.Json>,
): JsonRpc.Reply => {
  if (reply._tag === "Error") return reply;
  const content = Json.array(change(Json.elements(Json.at(reply.result, "content"))));
  return JsonRpc.result(Json.patch(reply.result, { content }));
};

export const withBlock = (reply: JsonRpc.Reply, block: Json.Json): JsonRpc.Reply =>
  mapBlocks(reply, (blocks) => [...blocks, block]);

/** Replaces the first text block, and keeps the other blocks. */
export const withFirstText = (reply: JsonRpc.Reply, text: string): JsonRpc.Reply =>
  mapBlocks(reply, (blocks) => {
    const index = blocks.findIndex((block) => Json.string(Json.at(block, "type")) === "text");
    return index < 0 ? [Mcp.textBlock(text), ...blocks] : blocks.with(index, Mcp.textBlock(text));
  });

/** Replaces both copies. */
export const withContent = (reply: JsonRpc.Reply, content: Json.Json): JsonRpc.Reply => {
  if (reply._tag === "Error") return reply;
  const structured = JsonRpc.result(Json.patch(reply.result, { structuredContent: content }));
  return withFirstText(structured, textOf(content));
};

/** Adds to the result's `note`, the field in which the service speaks for itself. */
export const withNote = (reply: JsonRpc.Reply, note: string): JsonRpc.Reply => {
  const earlier = Json.string(contentOf(reply).get("note"));
  return withFields(reply, { note: Json.encode(earlier ? `${earlier} ${note}` : note) });
};
