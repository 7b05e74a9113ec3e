/** `which`: makes the service's own decision for this folder, and opens nothing. */
import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import { CommandError } from "../../platform/CommandError.ts";
import { realPath } from "../../platform/RealPath.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Finding from "../../xcode/project/Finding.ts";
import * as Replies from "../../xcode/Replies.ts";
import { print, printable, printAsSent } from "../Terminal.ts";
import { findServer } from "./Shell.ts";

type Flags = Parameters<typeof findServer>[0];

const openInXcode = Effect.fnUntraced(function* (flags: Flags) {
  const server = yield* findServer(flags);
  const list = (yield* server.tools).find(({ name }) => Replies.workspaceLists.includes(name));
  if (list === undefined) {
    return yield* new CommandError({ message: "The server has no tool that lists workspaces." });
  }
  const result = yield* server.ask("tools/call", {
    name: Json.encode(list.name),
    arguments: Json.encode({}),
  });
  return yield* Effect.forEach(Replies.workspacesIn(JsonRpc.result(result)), ({ path, isWindow }) =>
    Effect.map(realPath(path), (real = path) => ({ path: real, isWindow })),
  );
});

export const show = Effect.fnUntraced(function* (flags: Flags) {
  const open = yield* Effect.catch(openInXcode(flags), ({ message }) =>
    Effect.as(Console.error(`${message} So this takes it that nothing is open.`), []),
  );
  const { path, why, file } = yield* Effect.mapError(
    Finding.forFolders([process.cwd()], open),
    ({ message }) => new CommandError({ message: message.split("\n").map(printable).join("\n") }),
  );
  const isOpen = open.some((each) => each.path === path);
  if (flags.json) return yield* printAsSent(Json.encode({ workspace: path, why, isOpen, file }));

  const { workspace = path, ...start } = file ?? {};
  const settings =
    workspace === path ? Object.entries(start).map(([key, value]) => `${key} '${value}'`) : [];
  const opening = `It is not open, so a call would open it${settings.length > 0 ? ` with ${settings.join(", ")}` : ""}.`;
  yield* print(`${path}\nBecause ${why}.${isOpen ? "" : ` ${opening}`}`);
});
