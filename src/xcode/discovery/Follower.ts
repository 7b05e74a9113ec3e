/** Starts one Xcode's mcpbridge when that Xcode is there, and ends it when it is gone. */
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as Stream from "effect/Stream";
import * as SubscriptionRef from "effect/SubscriptionRef";
import * as Process from "../../platform/Process.ts";
import type { State } from "../../contract/State.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import { type Launch, Launcher, type Waiting } from "../../stdio/Launcher.ts";
import * as Developer from "./Developer.ts";
import * as States from "./States.ts";
import { isHeadless, type Target } from "./Survey.ts";

/** What to connect to, or why there is nothing. */
export type Assignment = Target | State;

export const isTarget = (assignment: Assignment): assignment is Target => "path" in assignment;

const shortestLookInterval = "200 millis";

const make = (
  assigned: SubscriptionRef.SubscriptionRef<Assignment>,
  lookAgain: Effect.Effect<void>,
  untilHung: Effect.Effect<void>,
) => {
  const untilOtherThan = (assignment: Assignment) =>
    Stream.runForEachWhile(SubscriptionRef.changes(assigned), (now) =>
      Effect.succeed(now === assignment),
    );

  const pinnedTo = (target: Target, pid: number): Launch => {
    const quit = Effect.delay(Process.isAlive(pid), "1 second").pipe(
      Effect.repeat({ while: (isAlive) => isAlive }),
    );
    const gone = Effect.raceFirst(Effect.asVoid(quit), untilOtherThan(target));
    return {
      command: Developer.mcpbridgeOf(target.path),
      args: [],
      env: { MCP_XCODE_PID: String(pid) },
      secrets: [],
      ifMissing: States.ifMissing,
      obsolete: Effect.as(gone, { _tag: "Obsolete", because: "Xcode quit" }),
      superseded: gone,
    };
  };

  const unpinned = Effect.fnUntraced(function* (target: Target) {
    const { path } = target;
    const ownBridge = {
      command: Developer.mcpbridgeOf(path),
      args: [],
      env: { MCP_XCODE_PID: undefined, DEVELOPER_DIR: Developer.developerDirOf(path) },
    };
    // Only the selected developer folder is tried without one, and `xcrun` knows where its own is.
    const selectedBridge = {
      command: "xcrun",
      args: ["mcpbridge"],
      env: { MCP_XCODE_PID: undefined },
    };
    const launch: Launch = {
      ...((yield* Developer.hasMcpbridge(path)) ? ownBridge : selectedBridge),
      secrets: [],
      ifMissing: States.ifMissing,
      obsolete: Effect.as(Effect.raceFirst(untilOtherThan(target), untilHung), {
        _tag: "Obsolete",
        because: "Xcode's headless server is off or does not answer",
      }),
      superseded: untilOtherThan(target),
    };
    return launch;
  });

  const nextLaunch = Effect.fnUntraced(function* ({ report, wanted }: Waiting) {
    yield* lookAgain;
    while (true) {
      const assignment = yield* SubscriptionRef.get(assigned);
      if (!isTarget(assignment)) {
        yield* report(assignment);
        const lookForCall = Effect.all([wanted, Effect.sleep(shortestLookInterval)], {
          concurrency: "unbounded",
        }).pipe(Effect.andThen(lookAgain));
        yield* Effect.raceFirst(untilOtherThan(assignment), lookForCall);
        continue;
      }

      const { pid, usableAt } = assignment;
      if (pid === undefined) return yield* unpinned(assignment);
      const wait = usableAt - (yield* AwakeClock.millis);
      if (wait <= 0) return pinnedTo(assignment, pid);
      yield* report(States.launching);
      yield* Effect.sleep(wait);
      // By now it may be gone again.
      yield* lookAgain;
    }
  });

  const approval = () => {
    const assignment = SubscriptionRef.getUnsafe(assigned);
    return isTarget(assignment) && isHeadless(assignment) ? States.headlessStart : States.approval;
  };

  // The newest revision that mcpbridge is on record as speaking.
  return Launcher.of({ revision: "2025-06-18", nextLaunch, needsApproval: () => true, approval });
};

/** `lookAgain` brings `assigned` up to date. */
export const layer = (...args: Parameters<typeof make>) => Layer.succeed(Launcher, make(...args));
