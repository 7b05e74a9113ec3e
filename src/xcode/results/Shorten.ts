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
import type { ToolCall } from "../ToolCall.ts";
import { contentOf, errorOf, withContent, withFirstText } from "./Content.ts";
import * as Fitting from "./Fitting.ts";
import type { List } from "./Items.ts";

const maxFiles = 100;
const maxTotalBytes = 64 * Limits.MiB;
const maxAgeMillis = 24 * 60 * 60 * 1_000;

/** Leaves room for the further block in which an error gets its workspace's fields. */
const maxErrorCharacters = Fitting.maxCharacters - 2_000;

const chunkBytes = 100_000;
/** No string can hold this: its closing quote would have a letter after it. */
const betweenItems = /\},\{(?="\w)/g;

/** An item to a line, because agents search a file and read it by lines. In chunks, which spares a copy of it all. */
function* toLines(content: Json.Members) {
  for (const [index, [name, value]] of [...content].entries()) {
    let text = `${index === 0 ? "{" : ","}\n${Json.encode(name)}: `;
    for (let at = 0; at < value.length; at += chunkBytes, text = "") {
      yield Json.toBytes(text + value.slice(at, at + chunkBytes).replace(betweenItems, "},\n{"));
    }
  }
  yield Json.toBytes("\n}\n");
}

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

  const save = (path: string, content: string | Iterable<Buffer>) =>
    Effect.andThen(PrivateFile.write(path, content), tidy);

  const fit = Effect.fnUntraced(function* (tool: string, reply: JsonRpc.Reply, list: List) {
    const error = errorOf(reply);
    const file = join(folder, `${tool}-${randomUUID()}.${error === undefined ? "json" : "txt"}`);
    if (error !== undefined) {
      if (error.length <= maxErrorCharacters) return reply;
      yield* save(file, error);
      return withFirstText(reply, Fitting.shortenedText(error, maxErrorCharacters, file));
    }
    const whole = contentOf(reply);
    if (whole.size === 0) return reply;
    const { isWhole, content } = Fitting.fit(list, whole, file);
    if (!isWhole) yield* save(file, toLines(whole));
    const isAsItCame = isWhole && Json.fromMembers(content) === Json.fromMembers(whole);
    return isAsItCame ? reply : withContent(reply, content);
  });

  return Effect.fnUntraced(function* ({ tool, traits: { list } }: ToolCall, reply: JsonRpc.Reply) {
    if (list === undefined || (yield* currentPolicy).fullResults) return reply;
    // Nothing is left out unless a file has it.
    return yield* Effect.catch(fit(tool, reply, list), ({ message }) =>
      Effect.as(Effect.logWarning(`Cannot store a result, so it goes whole: ${message}`), reply),
    );
  });
});
