/** The folders that macOS guards with a privacy prompt, on which a launchd job can hang unseen. */
import * as Effect from "effect/Effect";
import { homedir } from "node:os";
import { join } from "node:path";
import { realPath } from "../../platform/RealPath.ts";

const inHome = [
  "Desktop",
  "Documents",
  "Downloads",
  "Library/Mobile Documents",
  "Library/CloudStorage",
];

/** A Mac's disk ignores case. */
const isWithin = (folder: string, parent: string) =>
  `${folder}/`.toLowerCase().startsWith(`${parent}/`.toLowerCase());

/** `folder` has no symlinks in it, as a working folder has none. */
export const warningFor = Effect.fnUntraced(function* (folder: string) {
  const home = (yield* realPath(homedir())) ?? homedir();
  const guarded = [...inHome.map((name) => join(home, name)), "/Volumes"];
  const parent = guarded.find((each) => isWithin(folder, each));
  return (
    parent &&
    `The command will run in ${folder}, and macOS protects ${parent}: the service may hang until you let node in, under System Settings > Privacy & Security > Files & Folders. To avoid that, run \`install\` from a folder outside it.`
  );
});
