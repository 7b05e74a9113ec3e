/** One fiber watches all of a server's calls for deadlines and silence, so that no call needs a timer. */
import * as Effect from "effect/Effect";
import * as Ref from "effect/Ref";
import * as Latch from "effect/Latch";
import type { Policy } from "../../config/Policy.ts";
import { describeCall } from "../../contract/Call.ts";
import type { Reason } from "../../contract/CallError.ts";
import * as State from "../../contract/State.ts";
import type { Upstream } from "../../contract/Upstream.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import type { TransientMap } from "../../platform/TransientMap.ts";
import * as Abort from "./Abort.ts";
import type { TrackedCall } from "./TrackedCall.ts";

const tick = "500 millis";
/** Clients give up on a silent call; some after a minute. */
const heartbeatMillis = 10_000;
/** How long a call may wait to be sent, in call timeouts: enough for several builds that each use theirs up. */
const timeoutsToWait = 5;

export const watch = Effect.fnUntraced(function* (
  calls: TransientMap<number, TrackedCall>,
  policy: Ref.Ref<Policy>,
  upstream: Upstream,
) {
  const awakeMillis = yield* AwakeClock.reader;
  const hasCalls = yield* Latch.make();

  /** The server's state, when that may be what holds up a call. */
  const trouble = () => {
    const { state } = upstream.health();
    return state.name === "ready" ? undefined : state;
  };

  const describe = ({ behind, awake }: TrackedCall, now: number) => {
    if (behind !== undefined) return `Waiting for ${describeCall(behind)} to finish.`;
    if (awake.sentAt === undefined) return "Not sent yet.";
    return `Still running after ${Math.round((now - awake.sentAt) / 1_000)} s.`;
  };

  const report = (call: TrackedCall) => {
    call.awake.reportedAt = awakeMillis();
    call.progress?.say(describe(call, call.awake.reportedAt) + State.asAside(trouble()));
  };

  const overdue = ({ behind, awake }: TrackedCall, now: number): Reason | undefined => {
    const isSent = awake.sentAt !== undefined;
    const seconds = Ref.getUnsafe(policy).callTimeoutSeconds;
    const limit = isSent ? seconds : seconds * timeoutsToWait;
    if (now - (awake.sentAt ?? awake.startedAt) < limit * 1_000) return undefined;
    return isSent
      ? { _tag: "TimedOut", seconds: limit, state: trouble() }
      : {
          _tag: "WaitedTooLong",
          seconds: limit,
          state: trouble(),
          behind: behind && describeCall(behind),
        };
  };

  const check = Effect.sync(() => {
    const now = awakeMillis();
    for (const call of calls.values()) {
      const reason = overdue(call, now);
      if (reason !== undefined) Abort.abort(call.fiber, reason);
      else if (now - call.awake.reportedAt >= heartbeatMillis) {
        report(call);
      }
    }
    if (calls.size === 0) hasCalls.closeUnsafe();
  });
  yield* check.pipe(Effect.delay(tick), hasCalls.whenOpen, Effect.forever, Effect.forkScoped);

  return { report, wake: () => hasCalls.openUnsafe() };
});
