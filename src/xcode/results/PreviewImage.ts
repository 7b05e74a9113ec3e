/** Xcode gives a preview's snapshot as a path. This adds the picture, so that the model sees it. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import * as Json from "../../protocol/Json.ts";
import type * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Replies from "../Replies.ts";
import { contentOf, withBlock, withNote } from "./Content.ts";

/** Claude Desktop refuses a result of over 1 MiB, and base64 adds a third. */
const maxBytes = 750_000;
/** Claude's API refuses a longer side, and with it every later request of that chat. */
const maxPixels = 8_000;

/** The signature, and the start of the header that has the width and the height. */
const pngStart = Buffer.from("\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "latin1");

const isPng = (bytes: Buffer) =>
  bytes.length >= pngStart.length + 8 && bytes.subarray(0, pngStart.length).equals(pngStart);

const longerSideOf = (png: Buffer) =>
  Math.max(png.readUInt32BE(pngStart.length), png.readUInt32BE(pngStart.length + 4));

const tooLarge = "The snapshot is too large to attach, so read it from its path.";

export const attachSnapshot = Effect.fnUntraced(
  function* (reply: JsonRpc.Reply) {
    const { previewSnapshotPath, snapshot } = Replies.preview(contentOf(reply));
    const path = previewSnapshotPath ?? snapshot?.path;
    if (path === undefined) return reply;

    const fs = yield* FileSystem;
    const { type, size } = yield* fs.stat(path);
    if (type !== "File") return reply;
    if (Number(size) > maxBytes) return withNote(reply, tooLarge);

    const bytes = Buffer.from(yield* fs.readFile(path));
    if (!isPng(bytes)) return reply;
    if (longerSideOf(bytes) > maxPixels) return withNote(reply, tooLarge);
    const image = { type: "image", mimeType: "image/png", data: bytes.toString("base64") };
    return withBlock(reply, Json.encode(image));
  },
  (attached, reply) => Effect.orElseSucceed(attached, () => reply),
);
