/** Installs the launch agent, upgrades it with a way back, and removes it. */
import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import * as Equal from "effect/Equal";
import { homedir } from "node:os";
import * as Chunks from "../../platform/Chunks.ts";
import { CommandError, explainFileErrors } from "../../platform/CommandError.ts";
import * as GuardedRead from "../../platform/GuardedRead.ts";
import { realPath } from "../../platform/RealPath.ts";
import * as Listener from "../control/Listener.ts";
import * as ServiceApi from "../control/ServiceApi.ts";
import * as Background from "../lifecycle/Background.ts";
import * as Installation from "../lifecycle/Installation.ts";
import * as Lock from "../lifecycle/Lock.ts";
import * as InstallPlan from "./InstallPlan.ts";
import * as KeptOptions from "./KeptOptions.ts";
import * as LaunchAgent from "./LaunchAgent.ts";
import * as Plist from "./Plist.ts";

/** `folder` must be a real path, as `process.cwd()` gives. */
const protectedFolderWarning = Effect.fnUntraced(function* (folder: string) {
  const home = (yield* realPath(homedir())) ?? homedir();
  const parent = GuardedRead.protectedFolderOf(folder, home);
  return (
    parent &&
    `The command will run in ${folder}, and macOS protects ${parent}: the service may hang until you let node in, under ${GuardedRead.permissionSetting}. To avoid that, run \`install\` from a folder outside it.`
  );
});

/** What is installed and running, before anything is changed. */
const currentState = Effect.gen(function* () {
  const { isLoaded } = yield* LaunchAgent.job;
  const installation = yield* Installation.read;
  const inBackground =
    installation?.manager === "background" && (yield* Background.isRunning(installation));
  return { installation, files: yield* InstallPlan.readFiles, isLoaded, inBackground };
});
type Plan = Effect.Success<ReturnType<typeof InstallPlan.make>>;
type CurrentState = Effect.Success<typeof currentState>;

/** A restart makes Xcode ask for approval again, so ignore a changed PATH unless a server uses it. */
const changesNothing = (next: Plan, now: CurrentState) => {
  const relevant = (files: InstallPlan.Files) =>
    next.runsCommands ? files : { ...files, plist: files.plist && Plist.withoutPath(files.plist) };
  return now.isLoaded && Equal.equals(relevant(next.files), relevant(now.files));
};

/** Whether the port may be held by our own service. With no record of its port, assume so. */
const mayHoldPort = ({ installation, isLoaded, inBackground }: CurrentState, port: number) =>
  (isLoaded || inBackground) && (installation?.port ?? port) === port;

/** Restores the previous installation, and gives a sentence on how that went. */
const rollBack = Effect.fnUntraced(
  function* ({ installation, files, isLoaded, inBackground }: CurrentState) {
    yield* LaunchAgent.unload;
    yield* InstallPlan.writeFiles(files);
    if (!isLoaded && !inBackground) return "Nothing was changed.";
    if (!installation) {
      return yield* Effect.as(LaunchAgent.load, "The previous job is loaded again.");
    }

    const service = yield* inBackground
      ? Background.start(installation)
      : LaunchAgent.restart(installation);
    return `The previous service (${service.version}) is running again at ${service.origin}.`;
  },
  explainFileErrors,
  Effect.catch((error) => Effect.succeed(`Going back failed too. ${error.message}`)),
);

const switchOver = Effect.fnUntraced(function* (before: CurrentState, next: Plan) {
  if (before.installation && before.inBackground) yield* Background.end(before.installation);
  return yield* LaunchAgent.restart(next.installation);
}, explainFileErrors);

/** The old service keeps running until every file is in place. */
const replace = Effect.fnUntraced(function* (before: CurrentState, next: Plan) {
  yield* InstallPlan.writeFiles(next.files).pipe(
    Effect.onError(() => Effect.ignore(InstallPlan.writeFiles(before.files))),
  );
  return yield* switchOver(before, next).pipe(
    Effect.onInterrupt(() => Effect.flatMap(rollBack(before), Console.error)),
    Effect.catch(({ message }) =>
      Effect.flatMap(
        rollBack(before),
        (state) => new CommandError({ message: `${message}\n${state}` }),
      ),
    ),
  );
});

export const install = Effect.fnUntraced(
  function* (given: InstallPlan.Wanted, { now, reset }: { now: boolean; reset: boolean }) {
    if (process.getuid?.() === 0) {
      return yield* new CommandError({
        message:
          "Run `xcode-mcp-bridge install` as the user who runs Xcode, not as root or with sudo. The service belongs to that user's login.",
      });
    }
    const next = yield* InstallPlan.make(reset ? given : yield* KeptOptions.addTo(given));
    const { settings } = next;
    const before = yield* currentState;

    // Said first, because it may be why the service then fails to start.
    const warning = yield* protectedFolderWarning(next.installation.folder);
    if (warning && settings.command.length > 0) yield* Console.error(warning);

    // The previous build's chunks are removed last, since a rollback needs them.
    yield* Effect.addFinalizer(() => Chunks.pruneBeside(next.installation.script));
    yield* Chunks.copyBeside(next.installation.script);

    const listener = yield* Listener.identify(next.installation);
    if (listener._tag === "Service" && changesNothing(next, before)) {
      return { ...next, service: listener, outcome: "unchanged" as const };
    }
    if (!mayHoldPort(before, settings.port)) yield* Listener.requireFree(next.installation);

    const previous = yield* Listener.identify(before.installation ?? next.installation);
    if (previous._tag === "Service" && !now) yield* ServiceApi.drain(previous);

    yield* Lock.hold;
    const service = yield* replace(before, next);
    return { ...next, service, outcome: before.files.plist ? "updated" : "installed" } as const;
  },
  Effect.scoped,
  explainFileErrors,
);

/** Says whether there was anything to remove. The config file, the token and the logs stay. */
export const uninstall = Effect.gen(function* () {
  const installation = yield* Installation.read;
  if (installation?.manager === "background") yield* Background.end(installation);

  // A job is unloaded even when its files are gone. With no launchctl, there is no job.
  const isLoaded = yield* LaunchAgent.job.pipe(
    Effect.map((job) => job.isLoaded),
    Effect.catch((error) =>
      installation?.manager === "launchd" ? Effect.fail(error) : Effect.succeed(false),
    ),
  );
  if (isLoaded) yield* LaunchAgent.unload;

  const hadFiles = Object.values(yield* InstallPlan.readFiles).some((text) => text !== undefined);
  yield* InstallPlan.writeFiles({});
  yield* Chunks.pruneBeside((yield* InstallPlan.filePaths).script);
  return isLoaded || hadFiles || installation !== undefined;
}).pipe(explainFileErrors);
