import { readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { gunzipSync } from "node:zlib";

const shared = resolve(import.meta.dirname, "../..", process.env.SHARED_DIR ?? "../shared");

export const readSharedText = (path: string) => readFileSync(resolve(shared, path), "utf8");

export const readShared = (path: string) => JSON.parse(readSharedText(path));

export const readSharedGzip = (path: string) =>
  JSON.parse(gunzipSync(readFileSync(resolve(shared, path))).toString());

/** Each `tools/list` result captured from a real Xcode. */
export const xcodeToolLists = () =>
  ["xcode/tools-list", "xcode/later-tools-lists"].flatMap((folder) =>
    readdirSync(resolve(shared, folder)).map((name) => {
      const file = resolve(shared, folder, name);
      return { name, file, tools: readShared(file).tools };
    }),
  );
