/** The record of what `install`, or a `start` in the background, set up, and the paths that it runs. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import * as Schema from "effect/Schema";
import { join } from "node:path";
import { type Address, defaultHost, defaultPort } from "../../config/Settings.ts";
import * as Chunks from "../../platform/Chunks.ts";
import { Home } from "../../platform/Home.ts";
import * as PrivateFile from "../../platform/PrivateFile.ts";
import * as Product from "../../platform/Product.ts";
import { pathExists } from "../../platform/TextFile.ts";

/** The absolute paths that run this program where there is no shell and no useful PATH. */
export interface Launcher {
  readonly node: string;
  readonly script: string;
}

/** Homebrew removes `Cellar/FORMULA/VERSION` on an upgrade, and repoints `opt/FORMULA`. */
export const stableNode = Effect.fnUntraced(function* (executable: string) {
  const linked = executable.replace(/\/Cellar\/([^/]+)\/[^/]+\//, "/opt/$1/");
  return (yield* pathExists(linked)) ? linked : executable;
});

export const ownLauncher = Effect.map(
  Effect.suspend(() => stableNode(process.execPath)),
  (node): Launcher => ({ node, script: Chunks.entry() }),
);

export const Installation = Schema.Struct({
  format: Schema.Literal(1),
  /** What keeps the service running. */
  manager: Schema.Literals(["launchd", "background"]),
  version: Schema.String,
  host: Schema.String,
  port: Schema.Int,
  node: Schema.String,
  script: Schema.String,
  args: Schema.Array(Schema.String),
  folder: Schema.String,
  /** Of a service in the background. It may have ended since. */
  pid: Schema.optionalKey(Schema.Int.check(Schema.isGreaterThan(1))),
});
export type Installation = typeof Installation.Type;

/** The fields that the service's options decide. */
export type Plan = Pick<Installation, "host" | "port" | "args" | "folder">;

export const make = (manager: Installation["manager"], launcher: Launcher, plan: Plan) =>
  Installation.make({ ...plan, ...launcher, format: 1, manager, version: Product.version });

const Stored = Schema.fromJsonString(Installation);

export const path = Home.useSync((home) => join(home.state, "installation.json"));

/** A record that is damaged, or of another format, counts as none. `install` replaces it. */
export const read = Effect.gen(function* () {
  const fs = yield* FileSystem;
  const text = yield* fs.readFileString(yield* path);
  return yield* Schema.decodeEffect(Stored)(text);
}).pipe(Effect.orElseSucceed(() => undefined));

export const toText = (installation: Installation) => `${JSON.stringify(installation, null, 2)}\n`;

export const write = (installation: Installation) =>
  Effect.flatMap(path, (file) => PrivateFile.write(file, toText(installation)));

/** Where the service is, or would be. A port that was asked for wins. */
export const address = Effect.fnUntraced(function* (port?: number) {
  const recorded = yield* read;
  const wanted = port ?? recorded?.port ?? defaultPort;
  return {
    host: recorded?.port === wanted ? recorded.host : defaultHost,
    port: wanted,
  } satisfies Address;
});

/** How a client's config can run this program: the installed copy, else the running script. */
export const launcher = Effect.gen(function* () {
  const recorded = yield* read;
  if (recorded?.manager !== "launchd") return yield* ownLauncher;

  const { node, script } = recorded;
  const intact = (yield* pathExists(node)) && (yield* pathExists(script));
  return intact ? { node, script } : yield* ownLauncher;
});
