/** `install`, `uninstall`, `start`, `stop` and `restart`. */
import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import * as Command from "effect/cli/Command";
import * as Flag from "effect/cli/Flag";
import { textFlag } from "../config/Option.ts";
import type * as Listener from "../ops/control/Listener.ts";
import * as ServiceApi from "../ops/control/ServiceApi.ts";
import * as StatusText from "../ops/control/StatusText.ts";
import { printable } from "../ops/Terminal.ts";
import { Home } from "../platform/Home.ts";
import * as Shellwords from "../platform/Shellwords.ts";
import { now, port, serveFlags, toggle } from "./Flags.ts";

const loadInstaller = Effect.promise(() => import("../ops/launchd/Installer.ts"));
const loadDeviceRecord = Effect.promise(() => import("../xcode/devices/DeviceRecord.ts"));
const loadLifecycle = Effect.promise(() => import("../ops/lifecycle/Lifecycle.ts"));

/** Prints what was done to the service, then each server's URL and state. */
const announce = Effect.fnUntraced(function* (verb: string, service: Listener.Service) {
  yield* Console.log(`${verb} xcode-mcp-bridge ${service.version} (pid ${service.pid}).`);
  const status = yield* ServiceApi.settledStatus(service, "1500 millis");
  yield* Console.log(StatusText.summary(status).join("\n"));
});

const variables = Flag.atLeast(
  textFlag("env", "NAME", "Give the service this variable of your shell; may be repeated"),
  0,
);

const reset = toggle("reset", "Forget the options and variables of the installed service");

const verbs = { installed: "Installed", updated: "Updated", unchanged: "Already installed:" };

export const install = Command.make(
  "install",
  { variables, now, reset, settings: serveFlags },
  Effect.fnUntraced(function* ({ now, reset, ...given }) {
    const Installer = yield* loadInstaller;
    const result = yield* Installer.install(given, { now, reset });
    const { service, outcome, settings, installation, environment } = result;
    // Nothing was restarted, so reload in case the config file has changed.
    if (outcome === "unchanged") yield* ServiceApi.reload(service, now);
    yield* announce(verbs[outcome], service);

    const options = [
      ...Object.keys(environment.secret).map((name) => `--env=${name}`),
      // The first is --quiet, which every installation has.
      ...installation.args.slice(1),
    ];
    yield* Console.log(`\nOptions: ${printable(Shellwords.join(options))}`);
    yield* Console.log("The next `install` keeps them, and `install --reset` starts afresh.");

    if (settings.command.length > 0) {
      const names = Object.keys({ ...environment.plain, ...environment.secret }).join(", ");
      yield* Console.log(`\nThe command runs in ${installation.folder}, so keep that folder.`);
      yield* Console.log(`Of your variables it gets ${names}. Add others with --env NAME.`);
    } else if (settings.wikijsUrl === undefined) {
      yield* Console.log(
        "\nIf a project lies in Documents, Desktop, Downloads, iCloud or on another volume, macOS will ask whether node may read it, at an agent's first call and after an upgrade of Node. Click Allow.",
      );
    }
    yield* Console.log("\nNext, add it to your MCP clients: xcode-mcp-bridge connect");
  }),
).pipe(
  Command.withShortDescription("Run the service now and at every login, under launchd"),
  Command.withDescription(
    "Run the service now and at every login, under launchd. Run it again to upgrade, or to change an option: the others stay. If nothing changed, nothing restarts; if the new service fails to start, the old one comes back.",
  ),
  Command.withExamples([
    { command: "xcode-mcp-bridge install", description: "Share Xcode on port 3811" },
    {
      command: "xcode-mcp-bridge install --env API_KEY -- node server.js",
      description: "Share another server, with a variable that it needs",
    },
  ]),
);

export const uninstall = Command.make(
  "uninstall",
  {},
  Effect.fnUntraced(function* () {
    const Installer = yield* loadInstaller;
    // Loaded first, since uninstalling may remove this very program.
    const { removeAll } = yield* loadDeviceRecord;
    const wasInstalled = yield* Installer.uninstall;
    for (const line of yield* removeAll) yield* Console.log(printable(line));
    if (!wasInstalled) return yield* Console.log("The service is not installed.");
    const { state, logs } = yield* Home;
    yield* Console.log(
      [
        "Uninstalled. To take it out of your MCP clients: xcode-mcp-bridge disconnect",
        `  Config and token kept in ${state}`,
        `  Logs kept in ${logs}`,
      ].join("\n"),
    );
  }),
).pipe(Command.withDescription("Stop the service, and remove it and the simulators that it made"));

export const start = Command.make(
  "start",
  serveFlags,
  Effect.fnUntraced(function* (settings) {
    const Lifecycle = yield* loadLifecycle;
    const { service, wasRunning } = yield* Lifecycle.start(settings);
    yield* announce(wasRunning ? "Already running:" : "Started", service);
  }),
).pipe(
  Command.withShortDescription("Start the installed service, or run one in the background"),
  Command.withDescription(
    "Start the installed service. If none is installed, run one in the background with these options.",
  ),
);

const stopMessages = {
  launchd: "Stopped until your next login, or `xcode-mcp-bridge start`.",
  background: "Stopped.",
};

export const stop = Command.make(
  "stop",
  { port },
  Effect.fnUntraced(function* (flags) {
    const Lifecycle = yield* loadLifecycle;
    const stopped = yield* Lifecycle.stop(flags.port);
    yield* Console.log(stopped ? stopMessages[stopped.manager] : "The service is not running.");
  }),
).pipe(Command.withDescription("Stop the service"));

export const restart = Command.make(
  "restart",
  { port, now },
  Effect.fnUntraced(function* (flags) {
    const Lifecycle = yield* loadLifecycle;
    yield* announce("Restarted", yield* Lifecycle.restart(flags.port, flags.now));
  }),
).pipe(Command.withDescription("Restart the service with the same options; Xcode will ask again"));
