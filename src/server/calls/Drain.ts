/** Lets a server's running calls finish before its child is ended. */
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import { count } from "../../platform/Plural.ts";
import { type Calls, cancel } from "./Calls.ts";

/** The server refuses new calls until the scope closes. With `now`, nothing is waited for. */
export const drain = Effect.fnUntraced(function* (calls: Calls, now: boolean) {
  yield* Effect.acquireRelease(
    Effect.sync(() => calls.drains++),
    () => Effect.sync(() => calls.drains--),
  );

  const active = [...calls.active.values()];
  const running = active.filter(({ sentAt }) => sentAt !== undefined);
  // With none running, a call that waits for approval may as well wait for the next child.
  if (running.length === 0) return;
  for (const call of active) if (call.sentAt === undefined) cancel(call, "Stopping");
  if (now) return;

  yield* Effect.logInfo(`Waiting for ${count(running.length, "running call")} to finish.`);
  yield* Fiber.awaitAll(active.map(({ fiber }) => fiber));
});
