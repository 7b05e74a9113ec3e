import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem";
import { expect, it } from "@effect/vitest";
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import * as PlatformError from "effect/PlatformError";
import * as Schema from "effect/Schema";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as RecordStore from "../../src/platform/RecordStore.ts";
import { scratchFolder } from "../support/simulator.ts";

const open = (folder) =>
  RecordStore.open(folder, Schema.Struct({ count: Schema.Int }), {
    empty: { count: 0 },
    damaged: { count: -1 },
  });

const stored = Effect.gen(function* () {
  const folder = scratchFolder();
  const record = yield* (yield* open(folder))("key");
  yield* record.update({ count: 3 });
  return folder;
});

it.live("tells a damaged file from a missing one", () =>
  Effect.gen(function* () {
    const folder = yield* stored;
    writeFileSync(join(folder, readdirSync(folder)[0]), '{"count":');
    const find = yield* open(folder);
    expect((yield* find("key")).get()).toEqual({ count: -1 });
    expect((yield* find("other")).get()).toEqual({ count: 0 });
  }).pipe(Effect.provide(NodeFileSystem.layer)),
);

it.live("fails while a file cannot be read, and has the record whole afterwards", () =>
  Effect.gen(function* () {
    const folder = yield* stored;
    const fs = yield* FileSystem;
    const failures = [
      PlatformError.systemError({ _tag: "Unknown", module: "FileSystem", method: "readFile" }),
    ];
    const readFileString = (path) =>
      failures.length > 0 ? Effect.fail(failures.pop()) : fs.readFileString(path);
    const find = yield* Effect.provideService(open(folder), FileSystem, { ...fs, readFileString });

    expect(yield* Effect.isFailure(find("key"))).toBe(true);
    expect((yield* find("key")).get()).toEqual({ count: 3 });
  }).pipe(Effect.provide(NodeFileSystem.layer)),
);
