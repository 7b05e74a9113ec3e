/** What starting the service takes, whether launchd runs it or it runs in the background. */
import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import * as References from "effect/References";
import * as ConfiguredServers from "../../config/ConfiguredServers.ts";
import * as Option from "../../config/Option.ts";
import { policyOptions } from "../../config/Policy.ts";
import { defaultHost, defaultPort, serviceOptions, type Settings } from "../../config/Settings.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import { CommandError } from "../../platform/CommandError.ts";
import { Home } from "../../platform/Home.ts";
import * as Log from "../../platform/Log.ts";
import * as PrivateFile from "../../platform/PrivateFile.ts";
import { pathExists } from "../../platform/TextFile.ts";
import * as Listener from "../control/Listener.ts";
import type { Installation } from "./Installation.ts";

/** The arguments for whatever differs from its default. */
const nonDefault = (settings: Settings) => [
  ...Option.toArguments(serviceOptions, settings),
  ...Option.toArguments(policyOptions, settings.policy),
  ...(settings.command.length > 0 ? ["--", ...settings.command] : []),
];

/** Always begins with `--quiet --port=N`, by which `Background` recognises the process. */
export const toArguments = (settings: Settings, logLevel = "Info"): ReadonlyArray<string> => [
  "--quiet",
  `--port=${settings.port}`,
  `--host=${settings.host}`,
  ...(logLevel === "Info" ? [] : [`--log-level=${logLevel.toLowerCase()}`]),
  ...nonDefault({ ...settings, quiet: false, port: defaultPort, host: defaultHost }),
];

export const fromArguments = (args: ReadonlyArray<string>): Settings => ({
  ...Option.fromArguments(serviceOptions, args),
  policy: Option.fromArguments(policyOptions, args),
  command: args.includes("--") ? args.slice(args.indexOf("--") + 1) : [],
});

/** Whether a service that runs with `args` has every option that the settings ask for. */
export const areMetBy = (settings: Settings, args: ReadonlyArray<string>): boolean =>
  nonDefault(settings).every((option) => args.includes(option));

/** Refuses bad options before anything is changed, and works out how the service is to run. */
export const prepare = Effect.fnUntraced(function* (
  settings: Settings,
  kept: { readonly folder?: string | undefined; readonly logLevel?: string | undefined } = {},
) {
  if (settings.port === 0) {
    return yield* new CommandError({
      message: "Clients cannot find a service whose port changes. Give --port a number above 0.",
    });
  }
  const { servers, warnings } = yield* ConfiguredServers.load(settings);
  for (const warning of warnings) yield* Console.error(warning);
  const { state } = yield* Home;
  // Any word of a command may be a relative path. Nothing else depends on the current folder.
  const folder = settings.command.length > 0 ? (kept.folder ?? process.cwd()) : state;
  const { host, port } = settings;
  const args = toArguments(settings, kept.logLevel ?? (yield* References.MinimumLogLevel));
  return { servers, plan: { host, port, folder, args } };
});

const timeoutSeconds = 20;
const linesShown = 12;

export const missingPaths = ({ node, script, folder }: Installation) =>
  Effect.filter([node, script, folder], (path) => Effect.map(pathExists(path), (is) => !is));

export const requirePaths = Effect.fnUntraced(function* (installation: Installation) {
  const [missing] = yield* missingPaths(installation);
  if (missing === undefined) return;
  const remedy = installation.manager === "launchd" ? "install" : "start";
  return yield* new CommandError({
    message: `The service needs ${missing}, which is gone. Run \`xcode-mcp-bridge ${remedy}\` again with your options.`,
  });
});

/** Launches the service and waits until it answers. A failure quotes the end of its log. */
export const run = Effect.fnUntraced(function* <Child, E1, R1, E2, R2>(
  installation: Installation,
  launch: Effect.Effect<Child, E1, R1>,
  hasExited: (child: Child) => Effect.Effect<boolean, E2, R2>,
) {
  const home = yield* Home;
  yield* PrivateFile.makeFolder(home.state);
  yield* PrivateFile.makeFolder(home.logs);
  yield* requirePaths(installation);
  yield* Listener.requireFree(installation);

  yield* Log.rotateCrashFile;
  const logEnds = yield* Effect.forEach([home.logFile, yield* Log.crashFile], Log.end);
  const child = yield* launch;
  const { listener, exited } = yield* AwakeClock.pollUntil(
    Effect.all({ exited: hasExited(child), listener: Listener.identify(installation) }),
    (seen) => seen.exited || seen.listener._tag === "Service",
    `${timeoutSeconds} seconds`,
  );
  if (listener._tag === "Service") return { service: listener, child };

  const written = (yield* Effect.forEach(logEnds, Log.since)).flatMap(({ chunks }) => chunks);
  const lines = Log.lastLines(written, linesShown).map((line) => `  ${line.slice(0, 500)}`);
  const failure = exited ? "exited as it started" : `did not answer within ${timeoutSeconds} s`;
  const evidence = lines.length > 0 ? "It wrote:" : `It wrote nothing to ${home.logs}.`;
  return yield* new CommandError({
    message: [`The service ${failure}. ${evidence}`, ...lines].join("\n"),
  });
});
