/** Decides what to serve, from the command line and the config file. */
import * as Effect from "effect/Effect";
import type { FileSystem } from "effect/FileSystem";
import { join } from "node:path";
import { CommandError } from "../platform/CommandError.ts";
import { Home } from "../platform/Home.ts";
import * as ConfigFile from "./file/ConfigFile.ts";
import type { ServerSet, ServerSpec, Source } from "./ServerSpec.ts";
import type { Settings } from "./Settings.ts";
import * as WikiUrl from "./WikiUrl.ts";

const rootsWarning = ({ name }: ServerSpec) =>
  `${name}: --allow-roots and "allowRoots" have no effect, since a shared server would keep one client's roots for all. List its folders with --root or "roots" instead.`;

const setOf = (
  servers: ReadonlyArray<ServerSpec>,
  defaultName: string,
  warnings: ReadonlyArray<string> = [],
): ServerSet => ({
  servers,
  defaultName,
  warnings: [...warnings, ...servers.filter(({ policy }) => policy.allowRoots).map(rootsWarning)],
});

const alone = (server: ServerSpec) => setOf([server], server.name);

const fromCommandLine = Effect.fnUntraced(function* (settings: Settings) {
  const named = (name: string, source: Source) => ({ name, source, policy: settings.policy });
  const [command, ...args] = settings.command;

  if (settings.wikijsUrl === undefined) {
    if (command === undefined) return undefined;
    return named("default", { kind: "stdio", command, args, env: {}, cwd: undefined });
  }
  if (command !== undefined) {
    return yield* new CommandError({
      message: "Give --wikijs or a command after --, not both. To serve both, use a config file.",
    });
  }
  const url = yield* Effect.fromResult(WikiUrl.parse(settings.wikijsUrl)).pipe(
    Effect.mapError((reason) => new CommandError({ message: `--wikijs: ${reason}` })),
  );
  const { wikijsReadOnly: readOnly, wikijsAllowDelete: allowDelete } = settings;
  return named("wikijs", { kind: "wikijs", url, readOnly, allowDelete });
});

const configPath = (settings: Settings) =>
  Home.useSync(({ state }) => settings.configFile ?? join(state, "config.json"));

export const load = Effect.fnUntraced(function* (
  settings: Settings,
): Effect.fn.Return<ServerSet, CommandError, Home | FileSystem> {
  const given = yield* fromCommandLine(settings);
  if (given !== undefined && settings.configFile === undefined) return alone(given);

  const file = yield* configPath(settings);
  const config = yield* ConfigFile.read(file, settings);
  if (config === undefined) {
    const source: Source = { kind: "xcode", path: settings.xcodePath };
    if (settings.configFile === undefined) {
      return alone({ name: "xcode", source, policy: settings.policy });
    }
    return yield* new CommandError({
      message: `${file} does not exist. Check the path after --config.`,
    });
  }

  const { servers, warnings } = config;
  if (given !== undefined) {
    const { name } = given;
    if (!servers.some((server) => ConfigFile.isSameName(server.name, name))) {
      return setOf([given, ...servers], name, warnings);
    }
    return yield* new CommandError({
      message: `${file} has a server named "${name}", the name of the one on the command line. Rename it in the file.`,
    });
  }

  // Xcode is the default wherever it is listed, so a server added above it does not take over /mcp.
  const first = servers.find(({ source }) => source.kind === "xcode") ?? servers[0];
  if (first !== undefined) return setOf(servers, config.defaultName ?? first.name, warnings);
  const message = `${file} enables no server. Add one under "mcpServers", such as "xcode": { "type": "xcode" }.`;
  return yield* new CommandError({ message: [...warnings, message].join("\n") });
});

/** The variables of this environment that `load` uses, which an installed service needs too. */
export const variables = Effect.fnUntraced(function* (settings: Settings) {
  if (settings.configFile === undefined && (yield* fromCommandLine(settings))) return [];
  const config = yield* ConfigFile.read(yield* configPath(settings), settings);
  return [...new Set(config?.variables)].filter((name) => Object.hasOwn(process.env, name));
});
