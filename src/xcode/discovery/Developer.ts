/** What Apple's developer tools, and an Xcode's own files, say about this machine. */
import * as Effect from "effect/Effect";
import * as Option from "effect/Option";
import * as Schema from "effect/Schema";
import type { ChildProcessSpawner } from "effect/process/ChildProcessSpawner";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import * as GuardedRead from "../../platform/GuardedRead.ts";
import * as Program from "../../platform/Program.ts";
import { realPath } from "../../platform/RealPath.ts";

export const developerDirOf = (appPath: string) => join(appPath, "Contents", "Developer");

export const mcpbridgeOf = (appPath: string) =>
  join(developerDirOf(appPath), "usr", "bin", "mcpbridge");

/** The `.app` folder, from that or its developer folder. */
export const appOf = (path: string) => resolve(path).replace(/\/Contents\/Developer$/, "");

export const hasMcpbridge = (appPath: string) =>
  Effect.map(realPath(mcpbridgeOf(appPath)), (path) => path !== undefined);

const shortVersion = /<key>CFBundleShortVersionString<\/key>\s*<string>([\d.]+)<\/string>/;

/** Such as "26.3". Undefined when neither property list gives it as text. */
export const versionOf = Effect.fnUntraced(function* (appPath: string) {
  for (const name of ["version.plist", "Info.plist"]) {
    const file = join(appPath, "Contents", name);
    const reading = GuardedRead.read(file, () => readFile(file, "utf8"));
    const version = shortVersion.exec(yield* Effect.orElseSucceed(reading, () => ""))?.[1];
    if (version !== undefined) return version;
  }
  return undefined;
});

/** `DEVELOPER_DIR`, or else what `xcode-select` prints. */
export const selectedDeveloperDir = Effect.gen(function* () {
  if (process.env.DEVELOPER_DIR) return process.env.DEVELOPER_DIR;
  const selected = yield* Program.output("xcode-select", ["-p"]);
  return selected.status === 0 ? selected.stdout.trim() : undefined;
});

const decodeServerStatus = Schema.decodeUnknownOption(
  Schema.fromJsonString(Schema.Struct({ permission: Schema.Struct({ enabled: Schema.Boolean }) })),
);

export type HeadlessStatus = "enabled" | "disabled" | "absent" | "unknown";

/** The command asks the live server, so it stalls when that does. */
const statusWait = "10 seconds";

/** Of this Xcode's headless server, which came with 27. The command can fail and still print its status. */
export const headlessStatus = Effect.fnUntraced(function* (
  appPath: string,
): Effect.fn.Return<HeadlessStatus, never, ChildProcessSpawner> {
  const release = Number.parseInt((yield* versionOf(appPath)) ?? "");
  if (release < 27) return "absent";
  const env = (yield* hasMcpbridge(appPath)) ? { DEVELOPER_DIR: developerDirOf(appPath) } : {};
  const asking = Program.output("xcrun", ["mcp-server", "status", "--format", "json"], env);
  const output = yield* Effect.timeoutOption(asking, statusWait);
  if (Option.isNone(output)) return "unknown";

  const { stdout, stderr } = output.value;
  const status = decodeServerStatus(stdout);
  if (Option.isSome(status)) return status.value.permission.enabled ? "enabled" : "disabled";
  return /did not answer/.test(stdout + stderr) ? "unknown" : "absent";
});
