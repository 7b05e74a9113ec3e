import { readFileSync } from "node:fs";
import { resolve } from "node:path";

const shared = resolve(import.meta.dirname, "../..", process.env.SHARED_DIR ?? "../shared");

export const recorded = (name: string) =>
  JSON.parse(readFileSync(resolve(shared, "wikijs", name), "utf8"));
