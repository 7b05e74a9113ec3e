import { readFileSync } from "node:fs";
import { resolve } from "node:path";

const shared = resolve(import.meta.dirname, "../..", process.env.SHARED_DIR ?? "../shared");

export const readShared = (path: string) => JSON.parse(readFileSync(resolve(shared, path), "utf8"));
