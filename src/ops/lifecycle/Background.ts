/** Runs the service as a detached process, where launchd does not. Nothing restarts it. */
import * as Effect from "effect/Effect";
import * as ChildProcess from "effect/process/ChildProcess";
import { closeSync, openSync } from "node:fs";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import { CommandError } from "../../platform/CommandError.ts";
import * as Log from "../../platform/Log.ts";
import * as SystemError from "../../platform/SystemError.ts";
import * as Processes from "../../xcode/discovery/Processes.ts";
import * as Listener from "../control/Listener.ts";
import * as Environment from "./Environment.ts";
import * as Installation from "./Installation.ts";
import * as Startup from "./Startup.ts";

const spawn = Effect.fnUntraced(function* (installation: Installation.Installation) {
  const crashFile = yield* Log.crashFile;
  const output = yield* Effect.acquireRelease(
    Effect.try({
      try: () => openSync(crashFile, "a", 0o600),
      catch: (error) =>
        new CommandError({
          message: `Cannot write ${crashFile}: ${SystemError.explain(error, "Make it writable.")}`,
        }),
    }),
    (descriptor) => Effect.sync(() => closeSync(descriptor)),
  );
  return yield* ChildProcess.make(installation.node, [installation.script, ...installation.args], {
    cwd: installation.folder,
    env: yield* Environment.forHome,
    extendEnv: true,
    detached: true,
    stdin: "ignore",
    stdout: output,
    stderr: output,
    forceKillAfter: "5 seconds",
  });
});

/** If this command fails or is interrupted before the service answers, the new process is ended. */
export const start = Effect.fnUntraced(function* (plan: Installation.Plan) {
  const installation = Installation.make("background", yield* Installation.ownLauncher, plan);
  const { service, child } = yield* Startup.run(installation, spawn(installation), (child) =>
    Effect.map(child.isRunning, (isRunning) => !isRunning),
  );
  // When two commands race for the port, the loser's process is not the one that answers.
  if (service.pid === child.pid) {
    yield* Installation.write({ ...installation, pid: service.pid });
    yield* Effect.asVoid(child.unref);
  }
  return service;
}, Effect.scoped);

/** A pid may have been reused, so also check that it answers as the service or has its arguments. */
export const isRunning = Effect.fnUntraced(function* (installation: Installation.Installation) {
  const { pid, args } = installation;
  const listener = yield* Listener.identify(installation);
  if (listener._tag === "Service" && listener.pid === pid) return true;

  // A hung service does not answer. Match only `--quiet --port=N`, as `ps` may garble the rest.
  const signature = ` ${args.slice(0, 2).join(" ")} `;
  const processes = yield* Processes.ownProcesses;
  return processes.some((each) => each.pid === pid && each.command.includes(signature));
});

const signal = Effect.fnUntraced(function* (
  installation: Installation.Installation,
  name: NodeJS.Signals,
) {
  const { pid } = installation;
  if (pid === undefined) return false;
  // SIGKILL gives the service no chance to end its children, so it goes to the whole group.
  yield* Effect.ignore(Effect.try(() => process.kill(name === "SIGKILL" ? -pid : pid, name)));
  return !(yield* AwakeClock.pollUntil(
    isRunning(installation),
    (running) => !running,
    "6 seconds",
  ));
});

/** Says whether there was anything to stop. */
export const end = Effect.fnUntraced(function* (installation: Installation.Installation) {
  const wasRunning = yield* isRunning(installation);
  const hasEnded =
    !wasRunning ||
    (yield* signal(installation, "SIGTERM")) ||
    (yield* signal(installation, "SIGKILL"));
  if (!hasEnded) {
    return yield* new CommandError({
      message: `The service (pid ${installation.pid}) did not end. Run this as the user who started it.`,
    });
  }
  return wasRunning;
});
