/**
 * The clock that every command runs on. Its sleeps and its monotonic time count only time awake,
 * so a closed lid, a stopped process or a change of the date uses up no timeout.
 */
import * as Clock from "effect/Clock";
import * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import type * as Exit from "effect/Exit";
import * as Layer from "effect/Layer";

const tickMillis = 1_000;
/** The clock is read at every tick, so a longer gap between readings means that we were not running. */
const longestGapMillis = 2 * tickMillis;
/** Node fires a longer timer at once. */
const longestTimerMillis = 2 ** 31 - 1;

/** `performance.now` reads the same clock, but loading it takes 0.7 MB. */
const systemMillis = () => process.uptime() * 1_000;

const make = Effect.gen(function* () {
  const system = yield* Clock.Clock;
  let lastReading = systemMillis();
  let awake = 0;

  const read = () => {
    const reading = systemMillis();
    const gap = reading - lastReading;
    if (gap <= longestGapMillis) awake += gap;
    lastReading = reading;
    return awake;
  };
  yield* Effect.acquireRelease(
    Effect.sync(() => setInterval(read, tickMillis).unref()),
    (ticker) => Effect.sync(() => clearInterval(ticker)),
  );

  const sleep = (millis: number) =>
    Effect.callback<void>((resume) => {
      const due = read() + millis;
      const wait = (left: number) => setTimeout(check, Math.min(left, longestTimerMillis));
      const check = () => {
        const left = due - read();
        if (left > 0) timer = wait(Math.ceil(left));
        else resume(Effect.void);
      };
      let timer = wait(millis);
      return Effect.sync(() => clearTimeout(timer));
    });

  const monotonicTimeNanosUnsafe = () => BigInt(Math.round(read() * 1e6));

  return Clock.Clock.of({
    currentTimeMillisUnsafe: () => system.currentTimeMillisUnsafe(),
    currentTimeMillis: system.currentTimeMillis,
    currentTimeNanosUnsafe: () => system.currentTimeNanosUnsafe(),
    currentTimeNanos: system.currentTimeNanos,
    monotonicTimeNanosUnsafe,
    monotonicTimeNanos: Effect.sync(monotonicTimeNanosUnsafe),
    sleep: (duration) => {
      const millis = Duration.toMillis(duration);
      return millis > 0 && millis < Infinity ? sleep(millis) : system.sleep(duration);
    },
  });
});

export const layer = Layer.effect(Clock.Clock, make);

const millisOn = (clock: Clock.Clock) => Number(clock.monotonicTimeNanosUnsafe()) / 1e6;

/** Milliseconds awake since an arbitrary start. Subtract two readings to measure a duration. */
export const millis = Clock.clockWith((clock) => Effect.succeed(millisOn(clock)));

/** Gives a function that reads `millis`, for code outside an Effect. */
export const reader = Clock.clockWith((clock) => Effect.succeed(() => millisOn(clock)));

/** `Effect.cachedWithTTL` goes by the wall clock, so a step back would keep a stale value for that long. */
export const cached = Effect.fnUntraced(function* <A, E, R>(
  effect: Effect.Effect<A, E, R>,
  timeToLive: (exit: Exit.Exit<A, E>) => Duration.Input,
) {
  const now = yield* reader;
  let expiresAt = Infinity;
  const renew = (exit: Exit.Exit<A, E>) =>
    Effect.sync(() => void (expiresAt = now() + Duration.toMillis(timeToLive(exit))));
  const [get, invalidate] = yield* Effect.cachedInvalidateWithTTL(
    Effect.onExit(effect, renew),
    Duration.infinity,
  );
  return Effect.suspend(() => {
    if (now() < expiresAt) return get;
    expiresAt = Infinity;
    return Effect.andThen(invalidate, get);
  });
});

/** Repeats `look` pollUntil `isDone` or the time is up, and gives the last thing seen either way. */
export const pollUntil = Effect.fnUntraced(function* <A, E, R>(
  look: Effect.Effect<A, E, R>,
  isDone: (seen: A) => boolean,
  timeout: Duration.Input,
) {
  const deadline = (yield* millis) + Duration.toMillis(timeout);
  while (true) {
    const seen = yield* look;
    if (isDone(seen) || (yield* millis) >= deadline) return seen;
    yield* Effect.sleep("100 millis");
  }
});
