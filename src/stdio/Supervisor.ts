/** Keeps one child running, never two, and decides what follows each one's end. */
import * as Context from "effect/Context";
import * as Data from "effect/Data";
import type * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as Schedule from "effect/Schedule";
import * as State from "../contract/State.ts";
import * as AwakeClock from "../platform/AwakeClock.ts";
import * as SystemError from "../platform/SystemError.ts";
import { Availability } from "./Availability.ts";
import type { CannotStart } from "./Child.ts";
import { type Approval, type Launch, Launcher } from "./Launcher.ts";

/** How soon a child that has ended is replaced. */
export interface RestartPolicy {
  /** The delays while children keep ending early. */
  readonly backoff: Schedule.Schedule<unknown>;
  /** A child that took calls for this long did not end early, so the backoff starts over. */
  readonly healthyRunMillis: number;
  readonly delayAfterHealthyRun: Duration.Input;
}

const RestartPolicy = Context.Service<RestartPolicy>("xcode-mcp-bridge/RestartPolicy");

export const layerRestartPolicy = Layer.succeed(RestartPolicy, {
  backoff: Schedule.min([Schedule.exponential("250 millis"), Schedule.spaced("8 seconds")]),
  healthyRunMillis: 10_000,
  delayAfterHealthyRun: "250 millis",
});

/** How a child's life ended. */
export interface Ending {
  /** A sentence or two. */
  readonly cause: string;
  /** We ended it, because what it served is gone. */
  readonly wasObsolete: boolean;
  readonly readyAt: number | undefined;
  /** Present when the child ended while it still needed the user's approval. */
  readonly unapproved: Approval | undefined;
}

class EndedEarly extends Data.TaggedError("EndedEarly") {}

/** Each new child raises a dialog, so a user who keeps refusing is left in peace. */
const refusalsBeforePause = 3;
const refusalPause = "30 seconds";

export const backingOff = ({ cause, readyAt, unapproved, wasObsolete }: Ending): State.State => ({
  name: "backing-off",
  // A child that ended before it took a call will most likely do so again, so no call waits for the next.
  calls: readyAt === undefined && unapproved === undefined && !wasObsolete ? "fail" : "wait",
  cause,
  nextStep: "It restarts by itself; if this repeats, read `xcode-mcp-bridge logs`.",
});

export const run = Effect.fnUntraced(function* <R>(
  runChild: (launch: Launch) => Effect.Effect<Ending, CannotStart, R>,
) {
  const launcher = yield* Launcher;
  const availability = yield* Availability;
  const { backoff, healthyRunMillis, delayAfterHealthyRun } = yield* RestartPolicy;
  let refusals = 0;

  const awaitSecondChance = Effect.fnUntraced(function* (launch: Launch, refused: State.State) {
    yield* availability.set(refused);
    yield* Effect.raceFirst(
      Effect.andThen(Effect.sleep(refusalPause), availability.wanted),
      Effect.map(launch.superseded, () => (refusals = 0)),
    );
    // At once, or the call that asked for this attempt could fail before the child is up.
    yield* availability.set(State.starting);
  });

  /** Fails when the next child has to wait for the schedule. Success starts the schedule over. */
  const attempt = Effect.gen(function* () {
    const launch = yield* launcher.nextLaunch({
      report: availability.set,
      wanted: availability.wanted,
    });
    const ending = yield* runChild(launch).pipe(
      Effect.tapError(({ message: cause, reason }) =>
        availability.set({
          name: "cannot-start",
          calls: "fail",
          cause,
          nextStep: SystemError.isShortage(reason) ? undefined : launch.ifMissing,
        }),
      ),
    );

    refusals = ending.unapproved === undefined || ending.wasObsolete ? 0 : refusals + 1;
    if (ending.wasObsolete) return;
    if (ending.unapproved !== undefined && refusals >= refusalsBeforePause) {
      return yield* awaitSecondChance(launch, ending.unapproved.refused(ending.cause));
    }

    const now = yield* AwakeClock.millis;
    if (now - (ending.readyAt ?? now) < healthyRunMillis) return yield* new EndedEarly();
    yield* Effect.sleep(delayAfterHealthyRun);
  });

  return yield* attempt.pipe(Effect.retry(backoff), Effect.ignore, Effect.forever);
});
