/** Counts of one server's calls. Labels come from its tool list, never from what a client sends. */
import * as Effect from "effect/Effect";
import * as Metric from "effect/Metric";
import type { Outcome } from "./Status.ts";

const maxNames = 200;

const calls = Metric.counter("mcp_bridge_calls_total", {
  description: "Calls that have ended",
  incremental: true,
});

const durations = Metric.histogram("mcp_bridge_call_duration_seconds", {
  description: "Time from a call's arrival to its end",
  boundaries: [0.005, 0.025, 0.1, 0.5, 2, 10, 30, 120, 600],
});

export const make = Effect.fnUntraced(function* (
  server: string,
  isKnown: (name: string) => boolean,
) {
  const context = yield* Effect.context();

  const seriesFor = (name: string) => {
    const ended = (outcome: Outcome) => Metric.withAttributes(calls, { server, name, outcome });
    return {
      duration: Metric.withAttributes(durations, { server, name }),
      ok: ended("ok"),
      "tool-error": ended("tool-error"),
      error: ended("error"),
      cancelled: ended("cancelled"),
      "timed-out": ended("timed-out"),
    };
  };
  const byName = new Map<string, ReturnType<typeof seriesFor>>();
  const others = seriesFor("other");

  const record = (name: string, outcome: Outcome, millis: number) => {
    if (!byName.has(name) && byName.size < maxNames && isKnown(name))
      byName.set(name, seriesFor(name));
    const series = byName.get(name) ?? others;
    series[outcome].updateUnsafe(1, context);
    series.duration.updateUnsafe(millis / 1_000, context);
  };

  return { record };
});

export type Metrics = Effect.Success<ReturnType<typeof make>>;
