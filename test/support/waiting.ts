/** Waiting for a condition. Unlike `expect.poll`, these give back a value and work in hooks. */
import { vi } from "vitest";

const patience = { timeout: 20_000, interval: 10 };

/** The first truthy value of `find`. */
export function until<T>(find: () => T | Promise<T>) {
  const found = vi.waitUntil(find, patience);
  // A test may leave a question unanswered on purpose. Its timeout must not fail a later test.
  found.catch(() => {});
  return found;
}

/** The first value of `attempt` when it does not throw. */
export const eventually = <T>(attempt: () => T | Promise<T>) => vi.waitFor(attempt, patience);
