/** The service as a launchd job in the user's GUI domain. */
import * as Effect from "effect/Effect";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import { CommandError } from "../../platform/CommandError.ts";
import * as Program from "../../platform/Program.ts";
import type { Installation } from "../lifecycle/Installation.ts";
import * as Startup from "../lifecycle/Startup.ts";
import * as Plist from "./Plist.ts";

const domain = () => `gui/${process.getuid?.()}`;
const target = () => `${domain()}/${Plist.label}`;

/** launchctl exits with this for several reasons. One, a job still unloading, is worth a retry. */
const inputOutputError = 5;
const noGuiLogin = [112, 125];

const launchctl = (...args: ReadonlyArray<string>) =>
  Program.output("launchctl", args).pipe(
    Effect.filterOrFail(
      ({ status }) => status !== undefined,
      () =>
        new CommandError({
          message:
            "Cannot run launchctl. On a Mac, put /bin on PATH. Where there is no launchd, `xcode-mcp-bridge start` runs the service in the background.",
        }),
    ),
  );

/** `lastExitCode` is only a hint: Apple may change what `launchctl print` writes. */
export const job = Effect.gen(function* () {
  const { status, stdout } = yield* launchctl("print", target());
  const code = /^\tlast exit code = (\d+)/m.exec(stdout)?.[1];
  return { isLoaded: status === 0, lastExitCode: code ? Number(code) : undefined };
});

/** `bootout` returns before the job is gone, and its exit code says little, so poll until it is. */
export const unload = Effect.gen(function* () {
  const { stderr } = yield* launchctl("bootout", target());
  const { isLoaded } = yield* AwakeClock.pollUntil(job, (seen) => !seen.isLoaded, "20 seconds");
  if (!isLoaded) return;
  return yield* new CommandError({
    message:
      `launchd did not unload the service. Try \`launchctl bootout ${target()}\`.\n${stderr}`.trim(),
  });
});

export const load = Effect.gen(function* () {
  yield* launchctl("enable", target());
  const { status, stderr } = yield* AwakeClock.pollUntil(
    launchctl("bootstrap", domain(), Plist.path()),
    (result) => result.status !== inputOutputError,
    "15 seconds",
  );
  // On macOS 26 a loaded job can stay pending. Without -k this leaves a running one alone.
  if (status === 0) return yield* Effect.asVoid(launchctl("kickstart", target()));

  const advice = noGuiLogin.some((code) => code === status)
    ? "You have no GUI login, as happens over SSH. Log in at the Mac's screen and try again."
    : "Check that node is allowed in the background under System Settings > General > Login Items.";
  return yield* new CommandError({
    message: `launchd did not load the service (${stderr.trim().split("\n")[0]}). ${advice}`,
  });
});

const hasExited = () => Effect.map(job, (job) => job.lastExitCode !== undefined);

/** Unlike `kickstart -k`, loading afresh rereads the plist and does not wait for launchd's throttle. */
export const restart = Effect.fnUntraced(function* (installation: Installation) {
  yield* unload;
  const { service } = yield* Startup.run(installation, load, hasExited);
  return service;
});
