/** Of a test that crashed, Xcode gives only the signal. This adds the reason and the first frames from the result bundle. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import { basename, join } from "node:path";
import * as Program from "../../platform/Program.ts";
import * as Json from "../../protocol/Json.ts";
import type * as JsonRpc from "../../protocol/JsonRpc.ts";
import { developerDirOf } from "../discovery/Developer.ts";
import * as Replies from "../Replies.ts";
import { contentOf, withFields } from "./Content.ts";

const maxFrames = 8;
const maxCrashes = 5;

/** An `.ips` file is a line of JSON, and then the report. */
const describe = (log: string): string => {
  const report = Replies.crashLog(Json.members(Json.parse(log.slice(log.indexOf("\n")))));
  const { exception, exceptionReason, asi = {}, lastExceptionBacktrace, threads } = report;
  const frames = lastExceptionBacktrace ?? threads?.find(({ triggered }) => triggered)?.frames;
  const lines = [
    [exception?.type, exception?.signal].join(" ").trim(),
    exceptionReason?.composed_message,
    ...Object.values(asi).flat(),
    ...(frames ?? []).slice(0, maxFrames).map(({ symbol, sourceFile, sourceLine }) => {
      return `  at ${symbol ?? "?"}${sourceFile ? ` (${sourceFile}:${sourceLine ?? 0})` : ""}`;
    }),
  ];
  return lines.filter(Boolean).join("\n");
};

const hasCrashed = (test: Json.Json) => /crash/i.test(Json.at(test, "errorMessages") ?? "");

/** `app` is the Xcode that wrote the bundle. Where anything is missing, the reply stays as it is. */
export const attachCrashes = Effect.fnUntraced(
  function* (reply: JsonRpc.Reply, app: string | undefined) {
    const { xcresultBundlePath: bundle } = Replies.testRun(contentOf(reply));
    const results = [...Json.elements(contentOf(reply).get("results"))];
    const crashed = results.filter(hasCrashed).slice(0, maxCrashes);
    if (bundle === undefined || crashed.length === 0) return reply;

    const fs = yield* FileSystem;
    const folder = yield* fs.makeTempDirectoryScoped();
    const args = [
      "xcresulttool",
      "export",
      "attachments",
      "--path",
      bundle,
      "--output-path",
      folder,
    ];
    yield* Program.output("xcrun", args, app ? { DEVELOPER_DIR: developerDirOf(app) } : {});
    const read = (name: string) => fs.readFileString(join(folder, basename(name)));
    const manifest = Json.elements(Json.parse(yield* read("manifest.json")));
    const entries = manifest.map((entry) => Replies.attachments(Json.members(entry)));

    for (const test of crashed) {
      const identifier = Json.string(Json.at(test, "identifier"));
      const log = entries
        .flatMap((entry) => (entry.testIdentifier === identifier && entry.attachments) || [])
        .find(({ exportedFileName }) => exportedFileName.endsWith(".ips"));
      const cause = log && describe(yield* read(log.exportedFileName));
      if (!cause) continue;
      const messages = [...Json.elements(Json.at(test, "errorMessages")), Json.encode(cause)];
      results[results.indexOf(test)] = Json.patch(test, { errorMessages: Json.array(messages) });
    }
    return withFields(reply, { results: Json.array(results) });
  },
  Effect.scoped,
  (attached, reply, _app) => Effect.orElseSucceed(attached, () => reply),
);
