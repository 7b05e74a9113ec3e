/** A checkout's `.xcode-mcp-bridge.json`. It is someone else's text, so it runs nothing and names nothing outside the checkout. */
import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import { basename, dirname, extname, join, resolve } from "node:path";
import * as Jsonc from "../../config/file/Jsonc.ts";
import { WorkspaceError } from "../WorkspaceError.ts";
import * as Disk from "./Disk.ts";

const keys = ["workspace", "scheme", "destination", "testPlan"] as const;

/** `workspace` is absolute. */
export type ProjectFile = { [Key in (typeof keys)[number]]?: string };

const maxBytes = 64 * 1024;

const read = Effect.fnUntraced(function* (file: string, real: string, root: string) {
  const bad = (cause: string, line = 1) =>
    new WorkspaceError({ _tag: "BadProjectFile", file, line, cause });
  if (!Disk.isInside(real, root)) return yield* bad("it is a link to a file outside the checkout");
  const text = yield* Disk.text(real, maxBytes);
  if (text === undefined) return yield* bad(`it is not a file of at most ${maxBytes / 1024} KB`);
  if (text.includes("\0")) return yield* bad("it is not UTF-8 text; save it as UTF-8");

  const tree = Jsonc.parse(text);
  if (Result.isFailure(tree)) return yield* bad(tree.failure.reason, tree.failure.line);
  if (tree.success && tree.success.type !== "object") {
    return yield* bad("one { } goes around all of it");
  }

  const settings: ProjectFile = {};
  for (const { key: written, property, value } of Jsonc.members(tree.success)) {
    const line = Jsonc.lineAt(text, property.offset);
    const key = keys.find((each) => each === written);
    if (written === "$schema" || value.type === "null") continue;
    if (key === undefined) return yield* bad(`the keys are ${keys.join(", ")}`, line);
    if (key in settings) return yield* bad(`"${key}" is given twice`, line);
    const given = value.type === "string" ? String(value.value).trim() : "";
    if (given === "") return yield* bad(`"${key}" takes text in double quotes`, line);
    settings[key] = given;
    if (key !== "workspace") continue;

    const path = resolve(dirname(file), given).replace(/\/Package\.swift$/, "");
    settings.workspace = (Disk.isInside(path, root) && (yield* Disk.realPath(path))) || path;
    if (!Disk.isInside(settings.workspace, root)) {
      return yield* bad('"workspace" leads outside the checkout', line);
    }
    // It may be yet to be generated, with Expo even its folder, but not if that has others of its kind.
    const siblings = (yield* Disk.entries(dirname(path)))?.map(({ name }) => name);
    const isMistyped =
      (!siblings && basename(dirname(path)) !== "ios") ||
      (siblings !== undefined &&
        !siblings.includes(basename(path)) &&
        siblings.some((name) => extname(name) === extname(path)));
    if (path !== root && isMistyped) return yield* bad('"workspace" does not exist', line);
  }
  return settings;
});

/** `levels` ends at the checkout's root. */
export const nearest = Effect.fnUntraced(function* (levels: ReadonlyArray<string>) {
  for (const folder of levels) {
    const file = join(folder, ".xcode-mcp-bridge.json");
    const real = yield* Disk.realPath(file);
    if (real !== undefined) return yield* read(file, real, levels.at(-1) ?? folder);
  }
  return undefined;
});
