/** A cursor means something only to the child that made it, so each is tagged with that child. */
import * as Effect from "effect/Effect";
import { randomBytes } from "node:crypto";
import type { Call } from "../contract/Call.ts";
import type { Upstream } from "../contract/Upstream.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import * as Mcp from "../protocol/Mcp.ts";
import { ProtocolError } from "../protocol/ProtocolError.ts";

const withTag = (reply: JsonRpc.Reply, tag: string): JsonRpc.Reply => {
  if (reply._tag === "Error") return reply;
  const cursor = Json.string(Json.at(reply.result, "nextCursor"));
  if (cursor === undefined) return reply;
  return JsonRpc.result(Json.patch(reply.result, { nextCursor: Json.encode(tag + cursor) }));
};

export const tagCursors = (next: Upstream): Upstream => {
  const thisRun = randomBytes(6).toString("base64url");
  const currentTag = () => `${thisRun}${next.health().restartCount}.`;

  const page = Effect.fnUntraced(function* (call: Call) {
    const cursor = Json.string(call.params.get("cursor"));
    if (cursor === undefined) return withTag(yield* next.request(call), currentTag());

    const tag = currentTag();
    if (cursor.startsWith(tag)) {
      const params = Json.assign(call.params, { cursor: Json.encode(cursor.slice(tag.length)) });
      const reply = yield* next.request({ ...call, params });
      // The child may have been replaced while the request waited.
      if (currentTag() === tag) return withTag(reply, tag);
    }
    return yield* new ProtocolError({ _tag: "StaleCursor" });
  });

  return {
    ...next,
    request: (call) => (Mcp.pagedMethods.has(call.method) ? page(call) : next.request(call)),
  };
};
