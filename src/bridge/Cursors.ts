/** A cursor means something only to the child that made it, so each is tagged with that child. */
import * as Effect from "effect/Effect";
import { randomBytes } from "node:crypto";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";

export const pagedMethods = new Set(["prompts/list", "resources/list", "resources/templates/list"]);

export const stale = () =>
  JsonRpc.invalidParams(
    "The cursor is unknown, or from before the server restarted. List from the start.",
  );

const newTag = () => `${randomBytes(6).toString("base64url")}.`;

export const make = () => {
  let tag = newTag();

  const open = (params: Json.Members) => {
    const cursor = Json.string(params.get("cursor"));
    if (cursor === undefined) return Effect.succeed(params);
    return cursor.startsWith(tag)
      ? Effect.succeed(Json.assign(params, { cursor: Json.encode(cursor.slice(tag.length)) }))
      : Effect.fail(stale());
  };

  const seal = (reply: JsonRpc.Reply): JsonRpc.Reply => {
    if (reply._tag === "Error") return reply;
    const cursor = Json.string(Json.at(reply.result, "nextCursor"));
    if (cursor === undefined) return reply;
    return JsonRpc.result(Json.patch(reply.result, { nextCursor: Json.encode(tag + cursor) }));
  };

  return { open, seal, invalidate: () => void (tag = newTag()) };
};

export type Cursors = ReturnType<typeof make>;
