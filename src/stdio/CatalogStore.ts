/** A server's handshake and tools on disk, so that clients get them before the server is up. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { Home } from "../platform/Home.ts";
import * as PrivateFile from "../platform/PrivateFile.ts";
import * as SystemError from "../platform/SystemError.ts";
import * as Json from "../protocol/Json.ts";
import { isTool } from "./ToolLister.ts";

/** As the server sent them, before any repair. */
export interface Stored {
  readonly handshake: Json.Json;
  readonly tools: ReadonlyArray<Json.Json>;
}

const format = Json.encode(1);
const keptCatalogs = 100;

const decode = (bytes: Uint8Array): Stored | undefined => {
  const file = Json.members(Json.parse(Buffer.from(bytes)));
  const handshake = file.get("handshake");
  const tools = Json.elements(file.get("tools"));
  const isWhole = Json.isObject(Json.at(handshake, "capabilities")) && tools.every(isTool);
  return isWhole && handshake && file.get("format") === format ? { handshake, tools } : undefined;
};

const catalogFolder = Home.useSync(({ state }) => join(state, "catalogs"));

const read = (fs: FileSystem, path: string) =>
  fs.readFile(path).pipe(
    Effect.map(decode),
    Effect.orElseSucceed(() => undefined),
  );

/** Of every server and build. */
export const all = Effect.gen(function* () {
  const fs = yield* FileSystem;
  const folder = yield* catalogFolder;
  const names = yield* Effect.orElseSucceed(fs.readDirectory(folder), () => []);
  const catalogs = yield* Effect.forEach(names, (name) => read(fs, join(folder, name)));
  return catalogs.filter((stored) => stored !== undefined);
});

/** `identity` is whatever decides which tools the server offers. A `build` has a file of its own. */
export const open = Effect.fnUntraced(function* (identity: object) {
  const fs = yield* FileSystem;
  const folder = yield* catalogFolder;

  const pathOf = (build: string | undefined) => {
    const digest = createHash("sha256")
      .update(JSON.stringify({ ...identity, build }))
      .digest("hex");
    return join(folder, `${digest.slice(0, 32)}.json`);
  };

  const load = (build?: string) => read(fs, pathOf(build));

  const save = ({ handshake, tools }: Stored, build?: string) =>
    PrivateFile.write(
      pathOf(build),
      Json.toBytes(Json.object({ format, handshake, tools: Json.array(tools) })),
    ).pipe(
      Effect.andThen(PrivateFile.keepNewest(folder, keptCatalogs)),
      Effect.catch((error) =>
        Effect.logWarning(`Cannot store the tool list: ${SystemError.explain(error)}`),
      ),
      Effect.provideService(FileSystem, fs),
    );

  return { load, save };
});
