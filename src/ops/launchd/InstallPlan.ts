/** The files of an installation, as one value that can be planned, compared, written and put back. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import * as Record from "effect/Record";
import { delimiter, dirname, join, resolve } from "node:path";
import type { Settings } from "../../config/Settings.ts";
import { CommandError } from "../../platform/CommandError.ts";
import { Home } from "../../platform/Home.ts";
import * as Log from "../../platform/Log.ts";
import * as PrivateFile from "../../platform/PrivateFile.ts";
import { pathExists } from "../../platform/TextFile.ts";
import * as Environment from "../lifecycle/Environment.ts";
import * as Installation from "../lifecycle/Installation.ts";
import * as Startup from "../lifecycle/Startup.ts";
import * as Plist from "./Plist.ts";

/** The text of each file that exists. */
export type Files = {
  readonly [Name in "script" | "secrets" | "record" | "plist"]?: string | undefined;
};

/** In the order of writing. The plist is last, so that it never names a file that is missing. */
export const filePaths = Effect.gen(function* () {
  const { state } = yield* Home;
  return {
    // With no package.json beside it, only the extension marks the entry as a module.
    script: join(state, "xcode-mcp-bridge.mjs"),
    secrets: join(state, "environment.cjs"),
    record: yield* Installation.path,
    plist: Plist.path(),
  } satisfies Files;
});

export const readFiles = Effect.gen(function* () {
  const fs = yield* FileSystem;
  const readIfThere = (path: string) =>
    fs
      .readFileString(path)
      .pipe(Effect.catchReason("PlatformError", "NotFound", () => Effect.undefined));
  return yield* Effect.all(Record.map(yield* filePaths, readIfThere));
});

export const writeFiles = Effect.fnUntraced(function* (files: Files) {
  const fs = yield* FileSystem;
  const current = yield* readFiles;
  for (const [name, path] of Record.toEntries(yield* filePaths)) {
    const text = files[name];
    if (text === current[name]) continue;
    yield* text === undefined ? fs.remove(path) : PrivateFile.write(path, text);
  }
}, Effect.uninterruptible);

/** Catches a mistyped command here, since the service would start all the same and the install would pass. */
const requireProgram = Effect.fnUntraced(function* (
  [program]: Settings["command"],
  path: string,
  folder: string,
) {
  if (program === undefined) return;
  const candidates = program.includes("/")
    ? [resolve(folder, program)]
    : path.split(delimiter).map((each) => join(each, program));
  if ((yield* Effect.filter(candidates, pathExists)).length > 0) return;
  return yield* new CommandError({
    message: `The service would not find "${program}". Check the command, or give its full path.`,
  });
});

export interface Wanted {
  readonly settings: Settings;
  /** The names after `--env`. */
  readonly variables: ReadonlyArray<string>;
  /** This and `logLevel` are by default this command's own. */
  readonly folder?: string | undefined;
  readonly logLevel?: string | undefined;
}

/** What an installation with these settings would consist of. It changes nothing. */
export const make = Effect.fnUntraced(function* ({ settings, variables, ...kept }: Wanted) {
  const fs = yield* FileSystem;
  const paths = yield* filePaths;
  const { node, script } = yield* Installation.ownLauncher;
  const { servers, plan } = yield* Startup.prepare(settings, kept);
  const environment = yield* Environment.carryOver({
    settings,
    servers,
    names: variables,
    nodeFolder: dirname(node),
  });
  yield* requireProgram(settings.command, environment.plain.PATH, plan.folder);

  const hasSecrets = Object.keys(environment.secret).length > 0;
  const preload = hasSecrets ? ["--require", paths.secrets] : [];

  const installation = Installation.make("launchd", { node, script: paths.script }, plan);
  const files: Files = {
    script: yield* fs.readFileString(script),
    secrets: hasSecrets ? Environment.toPreload(environment.secret) : undefined,
    record: Installation.toText(installation),
    plist: yield* Plist.render({
      command: [node, ...preload, paths.script, ...plan.args],
      environment: environment.plain,
      folder: plan.folder,
      output: yield* Log.crashFile,
    }),
  };
  const runsCommands = servers.some(({ source }) => source.kind === "stdio");
  return { settings, installation, files, environment, runsCommands };
});
