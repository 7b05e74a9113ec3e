/** Xcode gives a preview's snapshot as a path. This adds the picture, so that the model sees it. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import * as Json from "../../protocol/Json.ts";
import type * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Replies from "../Replies.ts";
import { contentOf, withBlock, withNote } from "./Content.ts";

const ofPreview = {
  /** Claude Desktop refuses a result of over 1 MiB, and base64 adds a third. */
  maxBytes: 750_000,
  /** Claude's API refuses a longer side, and with it every later request of that chat. */
  maxPixels: 8_000,
};

/** The signature, and the start of the header that has the width and the height. */
const pngStart = Buffer.from("\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "latin1");

const isPng = (bytes: Buffer) =>
  bytes.length >= pngStart.length + 8 && bytes.subarray(0, pngStart.length).equals(pngStart);

const longerSideOf = (png: Buffer) =>
  Math.max(png.readUInt32BE(pngStart.length), png.readUInt32BE(pngStart.length + 4));

/** Undefined for a file that is no PNG. */
const imageAt = Effect.fnUntraced(
  function* (path: string, limits: typeof ofPreview) {
    const fs = yield* FileSystem;
    const { type, size } = yield* fs.stat(path);
    if (type !== "File") return undefined;
    if (Number(size) > limits.maxBytes) return "too large";

    const bytes = Buffer.from(yield* fs.readFile(path));
    if (!isPng(bytes)) return undefined;
    if (longerSideOf(bytes) > limits.maxPixels) return "too large";
    return { type: "image", mimeType: "image/png", data: bytes.toString("base64") };
  },
  Effect.orElseSucceed(() => undefined),
);

/** Adds the first of the pictures that fits. */
export const withFirstImage = Effect.fnUntraced(function* (
  reply: JsonRpc.Reply,
  paths: ReadonlyArray<string | undefined>,
  limits = ofPreview,
) {
  let isTooLarge = false;
  for (const path of paths) {
    const image = path === undefined ? path : yield* imageAt(path, limits);
    if (typeof image === "object") return withBlock(reply, Json.encode(image));
    isTooLarge ||= image === "too large";
  }
  return isTooLarge
    ? withNote(reply, "The snapshot is too large to attach, so read it from its path.")
    : reply;
});

export const attachSnapshot = (reply: JsonRpc.Reply) => {
  const { previewSnapshotPath, snapshot } = Replies.preview(contentOf(reply));
  return withFirstImage(reply, [previewSnapshotPath ?? snapshot?.path]);
};
