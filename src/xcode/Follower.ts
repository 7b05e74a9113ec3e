/** Finds the Xcode to serve, and notices when it is gone. */
import * as Clock from "effect/Clock";
import * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import type { ChildProcessSpawner } from "effect/process/ChildProcessSpawner";
import type { XcodeSource } from "../config/ServerSpec.ts";
import type { Launch, Waiting } from "../upstream/Rules.ts";
import * as Developer from "./Developer.ts";
import * as Processes from "./Processes.ts";
import * as States from "./States.ts";

/** Xcode invalidates a bridge that connects sooner after its launch. */
const settleSeconds = 5;
/** Shorter than that, so looking this seldom delays nothing. */
const lookInterval = "4 seconds";
const shortestLookInterval = "200 millis";
const headlessCheckInterval = "30 seconds";
const restartWindowMillis = 45_000;

const ifMissing =
  "mcpbridge comes with Xcode 26.3 and later: open such an Xcode, and quit this one.";

/** The Xcode that the user pointed to, or else the one launched last. */
const choose = Effect.fnUntraced(function* (
  xcodes: ReadonlyArray<Processes.RunningXcode>,
  source: XcodeSource,
) {
  const pinned = xcodes.find(({ pid }) => String(pid) === process.env.MCP_XCODE_PID);
  if (pinned !== undefined || xcodes.length <= 1) return pinned ?? xcodes[0];

  const fs = yield* FileSystem;
  const real = (path: string) => Effect.orElseSucceed(fs.realPath(path), () => path);
  const newestFirst = xcodes.toSorted((a, b) => a.ageSeconds - b.ageSeconds || b.pid - a.pid);

  for (const preferred of [source.path, yield* Developer.selectedDeveloperDir]) {
    if (preferred === undefined) continue;
    const inside = `${yield* real(preferred)}/`;
    for (const xcode of newestFirst) {
      if (inside.startsWith(`${yield* real(xcode.path)}/`)) return xcode;
    }
  }
  return newestFirst[0];
});

export const make = Effect.fnUntraced(function* (source: XcodeSource) {
  const services = yield* Effect.context<FileSystem | ChildProcessSpawner>();
  const runningXcodes = Effect.provide(Processes.runningXcodes, services);
  const headlessEnabled = yield* Effect.cachedWithTTL(
    Developer.headlessEnabled,
    headlessCheckInterval,
  );
  let hasAttached = false;

  const untilAnotherOpens = (known: ReadonlyArray<Processes.RunningXcode>) =>
    Effect.delay(runningXcodes, lookInterval).pipe(
      Effect.repeat({
        until: (xcodes) => xcodes.some(({ pid }) => known.every((old) => old.pid !== pid)),
      }),
      Effect.asVoid,
    );

  const attachTo = (
    xcode: Processes.RunningXcode,
    known: ReadonlyArray<Processes.RunningXcode>,
  ) => {
    const quit = Effect.delay(Processes.isAlive(xcode.pid), "1 second").pipe(
      Effect.repeat({ while: (isAlive) => isAlive }),
    );
    return {
      command: Developer.mcpbridgeOf(xcode.path),
      args: [],
      env: { MCP_XCODE_PID: String(xcode.pid) },
      secrets: [],
      ifMissing,
      obsolete: Effect.as(quit, "was stopped because Xcode quit"),
      superseded: Effect.raceFirst(Effect.asVoid(quit), untilAnotherOpens(known)),
    } satisfies Launch;
  };

  const headless: Launch = {
    command: "xcrun",
    args: ["mcpbridge"],
    env: { MCP_XCODE_PID: undefined },
    secrets: [],
    ifMissing,
    obsolete: Effect.never,
    superseded: untilAnotherOpens([]),
  };

  const nextLaunch = Effect.fnUntraced(function* ({ report, wanted }: Waiting) {
    const waitingSince = yield* Clock.currentTimeMillis;
    while (true) {
      const xcodes = yield* runningXcodes;
      const xcode = yield* choose(xcodes, source);

      if (xcode !== undefined && xcode.ageSeconds >= settleSeconds) {
        hasAttached = true;
        return attachTo(xcode, xcodes);
      }
      if (xcode !== undefined) {
        yield* report(States.launching);
        yield* Effect.sleep(Duration.seconds(settleSeconds - xcode.ageSeconds));
        continue;
      }
      if (yield* headlessEnabled) return headless;

      const waited = (yield* Clock.currentTimeMillis) - waitingSince;
      yield* report(States.noXcode(hasAttached && waited < restartWindowMillis));
      yield* Effect.all(
        [Effect.timeoutOption(wanted, lookInterval), Effect.sleep(shortestLookInterval)],
        {
          concurrency: "unbounded",
        },
      );
    }
  }, Effect.provide(services));

  return { nextLaunch };
});
