/**
 * Xcode gives a result twice: as `structuredContent`, and as that object's JSON in a text block.
 * Clients differ in which they show their model, so every change is made to both.
 */
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Mcp from "../../protocol/Mcp.ts";

const textOf = (content: Json.Json) => Json.toBytes(content).toString();

interface Parts {
  readonly result: Json.Members;
  readonly content: Json.Members;
  readonly blocks: () => ReadonlyArray<Json.Members>;
}

/** Several steps read each reply, and one may be megabytes, so it is taken apart once. */
const taken = new WeakMap<JsonRpc.Reply, Parts>();

const isError = ({ result }: Pick<Parts, "result">) => Json.isTrue(result.get("isError"));
const isText = (block: Json.Members) => block.get("type") === '"text"';

const takeApart = (reply: JsonRpc.Reply): Parts => {
  const result = JsonRpc.membersOf(reply);
  let found: ReadonlyArray<Json.Members> | undefined;
  const blocks = () => (found ??= Json.elements(result.get("content")).map(Json.members));
  if (isError({ result })) return { result, blocks, content: Json.noMembers };

  const structured = result.get("structuredContent");
  const inText = () => Json.parse(Json.string(blocks().find(isText)?.get("text")) ?? "");
  return {
    result,
    blocks,
    content: Json.members(Json.isObject(structured) ? structured : inText()),
  };
};

const partsOf = (reply: JsonRpc.Reply): Parts => {
  const parts = taken.get(reply) ?? takeApart(reply);
  taken.set(reply, parts);
  return parts;
};

/** What a successful result holds. Empty for an error. */
export const contentOf = (reply: JsonRpc.Reply): Json.Members => partsOf(reply).content;

/** Xcode's words for a failure. Undefined for a success. */
export const errorOf = (reply: JsonRpc.Reply): string | undefined => {
  if (reply._tag === "Error") return JsonRpc.errorMessage(reply.error);
  const parts = partsOf(reply);
  if (!isError(parts)) return undefined;
  const text = Json.string(parts.blocks().find(isText)?.get("text")) ?? "";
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

const withBlocks = (result: Json.Members, blocks: ReadonlyArray<Json.Members>) =>
  Json.fromMembers(Json.assign(result, { content: Json.array(blocks.map(Json.fromMembers)) }));

const textBlock = (text: string) => Json.members(Mcp.textBlock(text));

const withText = (blocks: ReadonlyArray<Json.Members>, text: string) => {
  const index = blocks.findIndex(isText);
  return index < 0 ? [textBlock(text), ...blocks] : blocks.with(index, textBlock(text));
};

const change = (reply: JsonRpc.Reply, write: (parts: Parts) => Json.Json): JsonRpc.Reply =>
  reply._tag === "Error" ? reply : JsonRpc.result(write(takeApart(reply)));

export const withBlock = (reply: JsonRpc.Reply, block: Json.Json): JsonRpc.Reply =>
  change(reply, ({ result, blocks }) => withBlocks(result, [...blocks(), Json.members(block)]));

/** Replaces the first text block, and keeps the other blocks. */
export const withFirstText = (reply: JsonRpc.Reply, text: string): JsonRpc.Reply =>
  change(reply, ({ result, blocks }) => withBlocks(result, withText(blocks(), text)));

/** Replaces both copies. They are written only when they are read, since a later step may shorten them. */
export const withContent = (reply: JsonRpc.Reply, content: Json.Members): JsonRpc.Reply => {
  if (reply._tag === "Error") return reply;
  const parts = { ...partsOf(reply), content };
  let written: Json.Json | undefined;
  const changed: JsonRpc.Reply = {
    _tag: "Result",
    get result() {
      return (written ??= write(parts));
    },
  };
  taken.set(changed, parts);
  return changed;
};

const write = ({ result, content, blocks }: Parts) => {
  const json = Json.fromMembers(content);
  const structuredContent = result.has("structuredContent") ? json : undefined;
  return withBlocks(Json.assign(result, { structuredContent }), withText(blocks(), textOf(json)));
};

/** Puts `fields` into both copies. An error, or text that is no JSON object, gets all such fields in one further block. */
export const withFields = (reply: JsonRpc.Reply, fields: Json.Fields): JsonRpc.Reply => {
  const { result, content, blocks } = partsOf(reply);
  const holdsObject = (block?: Json.Members) => block?.get("text")?.startsWith('"{');
  if (content.size > 0 && holdsObject(blocks()[0])) {
    return withContent(reply, Json.assign(content, fields));
  }

  const last = blocks().length > 1 || !isError({ result }) ? blocks().at(-1) : undefined;
  const earlier = holdsObject(last) ? Json.parse(Json.string(last?.get("text")) ?? "") : undefined;
  const added = textBlock(textOf(Json.patch(earlier, fields)));
  const structured = result.get("structuredContent");
  const structuredContent = Json.isObject(structured) ? Json.patch(structured, fields) : structured;
  const all = earlier ? blocks().with(-1, added) : [...blocks(), added];
  return change(reply, () => withBlocks(Json.assign(result, { structuredContent }), all));
};

/** Adds to the result's `note`, the field in which the service speaks for itself. */
export const withNote = (reply: JsonRpc.Reply, note: string): JsonRpc.Reply => {
  const earlier = Json.string(contentOf(reply).get("note"));
  return withFields(reply, { note: Json.encode(earlier ? `${earlier} ${note}` : note) });
};
