/** Xcode's errors give a file's path on disk, but its tools take the path in the project navigator. */
import * as Effect from "effect/Effect";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import * as Json from "../../protocol/Json.ts";
import { realPath, stat } from "../project/Disk.ts";
import * as Replies from "../Replies.ts";
import type { ToolCall } from "../ToolCall.ts";
import { WorkspaceError } from "../WorkspaceError.ts";
import * as Requests from "./Requests.ts";
import type { Open } from "./Workspace.ts";

const bundle = /\.(xcodeproj|xcworkspace)$/;
/** A lone slash is the navigator's root. */
const onDiskPath = /^(~|file:\/)?\/./;

const isWithin = (path: string, folder: string) => `${path}/`.startsWith(`${folder}/`);

/**
 * Xcode does not say where a file of its navigator lies. So this takes only a path that mirrors the
 * workspace's folder, with or without the project's name before it, as a file that Xcode lists there shows.
 */
const navigatorPathOf = Effect.fnUntraced(function* (given: string, open: Open) {
  if (!isAbsolute(given)) {
    return yield* new WorkspaceError({ _tag: "PathOnDisk", path: given, alike: [] });
  }
  const path = resolve(given);
  const folder = bundle.test(open.path) ? dirname(open.path) : open.path;
  const prefixes = ["", `${basename(open.path).replace(bundle, "")}/`];

  // A file that is yet to be written goes by its folder.
  let existing = path;
  while (existing !== "/" && !(yield* realPath(existing))) existing = dirname(existing);
  const real = (yield* realPath(existing)) ?? existing;
  const isFolder = !(yield* stat(real))?.isFile();
  const pattern = real === folder ? "**/*" : `**/${basename(real)}${isFolder ? "/**/*" : ""}`;
  const { matches = [] } = yield* Requests.ask(open, Replies.glob, { pattern });

  for (const match of isWithin(real, folder) ? matches : []) {
    const onDisk = (prefix: string) => join(folder, match.slice(prefix.length));
    const [prefix, another] = yield* Effect.filter(prefixes, (each) =>
      Effect.map(realPath(onDisk(each)), (found) => match.startsWith(each) && found !== undefined),
    );
    if (prefix !== undefined && another === undefined && isWithin(onDisk(prefix), real)) {
      return prefix + relative(folder, join(real, relative(existing, path)));
    }
  }
  const alike = matches.filter((match) => basename(match) === basename(path)).slice(0, 10);
  return yield* new WorkspaceError({ _tag: "PathOnDisk", path, alike });
});

/** Replaces each path on disk among the arguments, unless the tool's schema says that it takes one. */
export const translate = Effect.fnUntraced(function* (call: ToolCall, open: Open) {
  const args = new Map(Json.members(call.params.get("arguments")));
  const definition = open.bridge.upstream.tools().get(call.tool);
  let { params } = call;
  for (const [name, value] of args) {
    const path = /^path$|Path$/.test(name) ? Json.string(value) : undefined;
    if (path === undefined || !onDiskPath.test(path) || bundle.test(path)) continue;
    const said = Json.at(definition, "inputSchema", "properties", name, "description") ?? "";
    if (/absolute|file ?system path/i.test(said) || !Requests.offers(open, Replies.glob)) continue;
    args.set(name, Json.encode(yield* navigatorPathOf(path, open)));
    params = Json.assign(params, { arguments: Json.fromMembers(args) });
  }
  return { ...call, params };
});
