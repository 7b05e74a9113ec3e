/** Makes a build, a log or a test run fit an agent's context, and keeps the whole of it in a private folder that stays small. */
import * as Clock from "effect/Clock";
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import * as Option from "effect/Option";
import * as Schedule from "effect/Schedule";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { currentPolicy } from "../../config/ServerSpec.ts";
import { Home } from "../../platform/Home.ts";
import * as PrivateFile from "../../platform/PrivateFile.ts";
import * as Json from "../../protocol/Json.ts";
import type * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Limits from "../../protocol/Limits.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import type { ToolCall } from "../ToolCall.ts";
import { contentOf, errorOf, withContent, withFirstText } from "./Content.ts";
import * as Fitting from "./Fitting.ts";
import type { List } from "./Items.ts";

const maxFiles = 100;
const maxTotalBytes = 64 * Limits.MiB;
const maxAgeMillis = 24 * 60 * 60 * 1_000;

/** Leaves room for the further block in which an error gets its workspace's fields. */
const maxErrorCharacters = Fitting.maxCharacters - 2_000;

/** An item to a line, because agents search a file and read it by lines. */
const toLines = (content: Json.Json): string => {
  const fields = Array.from(Json.members(content), ([name, value]) => {
    const lines = Json.isArray(value) ? `[\n${Json.elements(value).join(",\n")}\n]` : value;
    return `${Json.encode(name)}: ${lines}`;
  });
  return Json.toBytes(`{\n${fields.join(",\n")}\n}\n`).toString();
};

export const make = Effect.gen(function* () {
  const fs = yield* FileSystem;
  const folder = join((yield* Home).state, "results");

  const describe = (name: string) =>
    Effect.map(fs.stat(join(folder, name)), ({ size, mtime }) => ({
      path: join(folder, name),
      bytes: Number(size),
      writtenAt: Number(Option.getOrElse(mtime, () => 0)),
    }));

  /** A file outlives the service, so its age is by the wall clock. The newest may be of any size. */
  const tidy = Effect.gen(function* () {
    const now = yield* Clock.currentTimeMillis;
    const names = yield* fs.readDirectory(folder);
    const found = yield* Effect.forEach(names, (name) => Effect.option(describe(name)));
    const files = found.flatMap(Option.toArray).sort((a, b) => b.writtenAt - a.writtenAt);

    let totalBytes = 0;
    for (const [index, { path, bytes, writtenAt }] of files.entries()) {
      totalBytes += bytes;
      const isSurplus = index >= maxFiles || (index > 0 && totalBytes > maxTotalBytes);
      if (isSurplus || now - writtenAt > maxAgeMillis) yield* Effect.ignore(fs.remove(path));
    }
  }).pipe(Effect.ignore);

  yield* Effect.forkScoped(Effect.repeat(tidy, Schedule.spaced("1 hour")));

  /** Gives the file's path. */
  const save = Effect.fnUntraced(function* (tool: string, extension: string, content: string) {
    const path = join(folder, `${tool}-${randomUUID()}.${extension}`);
    yield* PrivateFile.write(path, content);
    yield* tidy;
    return path;
  });

  const fitError = Effect.fnUntraced(function* (tool: string, reply: JsonRpc.Reply) {
    const text = errorOf(reply) ?? "";
    if (text.length <= maxErrorCharacters) return reply;
    const file = yield* save(tool, "txt", text);
    return withFirstText(reply, Fitting.shortenedText(text, maxErrorCharacters, file));
  });

  const fitContent = Effect.fnUntraced(function* (tool: string, reply: JsonRpc.Reply, list: List) {
    const content = contentOf(reply);
    const whole = Fitting.ordered(list, content);
    if (Fitting.lengthOf(whole) <= Fitting.maxCharacters) {
      return whole === Json.fromMembers(content) ? reply : withContent(reply, whole);
    }
    const file = yield* save(tool, "json", toLines(whole));
    return withContent(reply, Fitting.shortened(list, content, file));
  });

  return Effect.fnUntraced(function* ({ tool, traits: { list } }: ToolCall, reply: JsonRpc.Reply) {
    if (list === undefined || (yield* currentPolicy).fullResults) return reply;
    const fitted = Mcp.isToolError(reply) ? fitError(tool, reply) : fitContent(tool, reply, list);
    // Nothing is left out unless a file has it.
    return yield* Effect.catch(fitted, ({ message }) =>
      Effect.as(Effect.logWarning(`Cannot store a result, so it goes whole: ${message}`), reply),
    );
  });
});
