/** Starts, stops and restarts the service: through launchd when it is installed, else by itself. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import { originOf, type Settings } from "../../config/Settings.ts";
import { CommandError, explainFileErrors } from "../../platform/CommandError.ts";
import { Home } from "../../platform/Home.ts";
import * as PrivateFile from "../../platform/PrivateFile.ts";
import * as Listener from "../control/Listener.ts";
import * as ServiceApi from "../control/ServiceApi.ts";
import * as LaunchAgent from "../launchd/LaunchAgent.ts";
import * as Background from "./Background.ts";
import * as Installation from "./Installation.ts";
import * as Lock from "./Lock.ts";
import * as StandIn from "./StandIn.ts";
import * as Startup from "./Startup.ts";

const recordedAt = (port: number | undefined) =>
  Effect.map(Installation.read, (installation) =>
    port === undefined || port === installation?.port ? installation : undefined,
  );

/** Fails when a service is already set up with other options than those asked for. */
const requireSameOptions = (installation: Installation.Installation, settings: Settings) => {
  if (Startup.areMetBy(settings, installation.args)) return Effect.void;
  const message =
    installation.manager === "launchd"
      ? `The service is installed at ${originOf(installation)} with other options. To change them, run \`xcode-mcp-bridge install\` with the new ones.`
      : `The service is running at ${originOf(installation)} with other options. Run \`xcode-mcp-bridge stop\` first.`;
  return Effect.fail(new CommandError({ message }));
};

export const start = Effect.fnUntraced(
  function* (settings: Settings) {
    yield* PrivateFile.makeFolder((yield* Home).state);
    yield* Lock.hold;
    const installation = yield* Installation.read;
    const isInstalled = installation?.manager === "launchd";
    if (!installation || !(isInstalled || (yield* Background.isRunning(installation)))) {
      const { plan } = yield* Startup.prepare(settings);
      return { service: yield* Background.start(plan), wasRunning: false };
    }

    const listener = yield* Listener.identify(installation);
    if (!isInstalled && listener._tag !== "Service") {
      return yield* new CommandError({
        message: `The service (pid ${installation.pid}) is running but does not answer. Run \`xcode-mcp-bridge restart\`.`,
      });
    }
    yield* requireSameOptions(installation, settings);
    if (listener._tag === "Service") return { service: listener, wasRunning: true };
    return { service: yield* LaunchAgent.restart(installation), wasRunning: false };
  },
  Effect.scoped,
  explainFileErrors,
);

/** Any program on the port could claim a pid, so we signal only one that we recorded ourselves. */
const refuseUnrecorded = Effect.fnUntraced(function* (port: number | undefined) {
  const listener = yield* Listener.identify(yield* Installation.address(port));
  if (listener._tag !== "Service") return undefined;
  return yield* new CommandError({
    message: `The service at ${listener.origin} (pid ${listener.pid}) was not set up by \`install\` or \`start\`. Press Ctrl-C where it runs, or run \`kill ${listener.pid}\`.`,
  });
});

const stopRecorded = Effect.fnUntraced(function* (installation: Installation.Installation) {
  if (installation.manager === "background") {
    const wasRunning = yield* Background.end(installation);
    // The record goes too, so that the next `start` gets only the options that it is given.
    yield* (yield* FileSystem).remove(yield* Installation.path, { force: true });
    return wasRunning;
  }
  const { isLoaded } = yield* LaunchAgent.job;
  if (isLoaded) yield* LaunchAgent.unload;
  return isLoaded;
});

/** Gives the installation that was stopped, if anything was running. */
export const stop = Effect.fnUntraced(
  function* (port: number | undefined) {
    yield* Lock.hold;
    const installation = yield* recordedAt(port);
    if (installation && (yield* stopRecorded(installation))) return installation;
    return yield* refuseUnrecorded(port);
  },
  Effect.scoped,
  explainFileErrors,
);

/** Before a running service is stopped, checks its files, has it reload its config as a test, and lets its calls finish. */
const prepareRestart = Effect.fnUntraced(
  function* (installation: Installation.Installation, now: boolean) {
    yield* Startup.requirePaths(installation);
    const listener = yield* Listener.identify(installation);
    if (listener._tag !== "Service") return;
    const error = yield* ServiceApi.reloadAndGetConfigError(listener, now);
    if (error) return yield* new CommandError(error);
    if (!now) yield* ServiceApi.drain(listener);
  },
  Effect.mapError(
    ({ message }) => new CommandError({ message: `${message}\nNothing was restarted.` }),
  ),
);

const requireRecorded = Effect.fnUntraced(function* (port: number | undefined) {
  const installation = yield* recordedAt(port);
  if (installation) return installation;
  yield* refuseUnrecorded(port);
  return yield* ServiceApi.notRunning(yield* Installation.address(port));
});

export const restart = Effect.fnUntraced(
  function* (port: number | undefined, now: boolean) {
    yield* prepareRestart(yield* requireRecorded(port), now);
    // Locked only after the wait for running calls, so that `stop` works meanwhile.
    yield* Lock.hold;
    const installation = yield* requireRecorded(port);
    const listener = yield* Listener.identify(installation);
    if (listener._tag === "Service") yield* StandIn.hold(installation);
    if (installation.manager === "launchd") return yield* LaunchAgent.restart(installation);
    yield* Background.end(installation);
    return yield* Background.start(installation);
  },
  Effect.scoped,
  explainFileErrors,
);
