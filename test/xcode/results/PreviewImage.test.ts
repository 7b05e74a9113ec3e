import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem";
import * as Effect from "effect/Effect";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import * as Json from "../../../src/protocol/Json.ts";
import { resultOf } from "../../../src/xcode/results/Content.ts";
import { attachSnapshot } from "../../../src/xcode/results/PreviewImage.ts";
import { png } from "../../fixtures/simulator/mac/png.mjs";
import { scratchFolder } from "../../support/simulator.ts";
import { serveProject } from "./support.ts";

async function render(options) {
  const { call, project } = await serveProject(options);
  project.write("Weather/Card.swift", "#Preview { Card() }\n");
  return call("RenderPreview", { sourceFilePath: "Weather/Card.swift" });
}

/** The result of a preview whose path names these bytes, or nothing. */
async function resultFor(bytes?: Buffer) {
  const previewSnapshotPath = join(scratchFolder(), "snapshot.png");
  if (bytes) writeFileSync(previewSnapshotPath, bytes);
  const { result } = await attachSnapshot(resultOf(Json.encode({ previewSnapshotPath }))).pipe(
    Effect.provide(NodeFileSystem.layer),
    Effect.runPromise,
  );
  return Json.decode(result);
}

it.each(["26.3", "27.2"])("adds the snapshot as an image on %s", async (profile) => {
  const { content, structuredContent } = await render({ profile });
  const path = structuredContent.previewSnapshotPath ?? structuredContent.snapshot.path;
  expect(content).toEqual([
    { type: "text", text: expect.stringContaining("Snapshot") },
    { type: "image", mimeType: "image/png", data: readFileSync(path, "base64") },
  ]);
});

it("says so when the snapshot has too many bytes or pixels", async () => {
  const tall = png(4);
  tall.writeUInt32BE(8_001, 20);
  for (const result of [await render({ previewPixels: 520 }), await resultFor(tall)]) {
    expect(result.content).toHaveLength(1);
    expect(result.structuredContent.note).toContain("too large");
  }
});

it("attaches no file that is missing or is not a PNG", async () => {
  for (const bytes of [undefined, Buffer.from("text ".repeat(20)), png(4).subarray(0, 18)]) {
    expect((await resultFor(bytes)).content).toHaveLength(1);
  }
  expect((await resultFor(png(4))).content).toHaveLength(2);
});
