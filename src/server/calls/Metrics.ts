/** What `/metrics` reports. Labels come from the config and tool lists, never from what a client sends. */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Metric from "effect/Metric";
import * as PrometheusMetrics from "effect/observability/PrometheusMetrics";
import { stateNames } from "../../contract/State.ts";
import type { Outcome, ServerStatus } from "../../contract/Status.ts";
import * as Mcp from "../../protocol/Mcp.ts";

type Labels = { server: string; name: string; outcome?: Outcome };

const maxNames = 200;

const isCountedMethod = (name: string) =>
  Mcp.pagedMethods.has(name) ||
  ["prompts/get", "resources/read", "completion/complete"].includes(name);

const calls = (attributes: Labels) =>
  Metric.counter("mcp_bridge_calls_total", {
    description: "Calls that have ended",
    incremental: true,
    attributes,
  });

const durations = (attributes: Labels) =>
  Metric.histogram("mcp_bridge_call_duration_seconds", {
    description: "Time from a call's arrival to its end",
    boundaries: [0.005, 0.025, 0.1, 0.5, 2, 10, 30, 120, 600],
    attributes,
  });

/** The series of one tool or method. */
interface Series {
  readonly durations: Metric.Histogram<number>;
  readonly calls: Partial<Record<Outcome, Metric.Counter<number>>>;
}

/** Counts one server's calls. Its series go when it does, so reloads leave none behind. */
export const make = Effect.fnUntraced(function* (
  server: string,
  isTool: (name: string) => boolean,
) {
  const context = yield* Effect.context();

  const byName = new Map<string, Series>();
  let isOpen = true;

  yield* Effect.addFinalizer(() => {
    isOpen = false;
    const all = [...byName.values()].flatMap((each) => [
      each.durations,
      ...Object.values(each.calls),
    ]);
    return Effect.forEach(all, Metric.remove<number, unknown>, { discard: true });
  });

  const labelOf = (called: string) => {
    if (byName.has(called)) return called;
    const nameCount = byName.size - Number(byName.has("other"));
    return nameCount < maxNames && (isCountedMethod(called) || isTool(called)) ? called : "other";
  };

  const record = (called: string, outcome: Outcome, millis: number) => {
    if (!isOpen) return;
    const name = labelOf(called);
    const series = byName.get(name) ?? { durations: durations({ server, name }), calls: {} };
    byName.set(name, series);
    series.calls[outcome] ??= calls({ server, name, outcome });
    series.calls[outcome].updateUnsafe(1, context);
    series.durations.updateUnsafe(millis / 1_000, context);
  };

  return { record };
});

const state = Metric.gauge("mcp_bridge_server_state", {
  description: "1 for the state that the server is in, 0 for the others",
});
const clients = Metric.gauge("mcp_bridge_clients", { description: "Clients that are present" });
const running = Metric.gauge("mcp_bridge_calls_running", {
  description: "Calls that the server is working on",
});
const waiting = Metric.gauge("mcp_bridge_calls_waiting", {
  description: "Calls that wait for their turn or for the server",
});
const restarts = Metric.counter("mcp_bridge_restarts_total", {
  description: "Times that the server's process was replaced",
  incremental: true,
});

/** Prometheus text. The gauges are filled in from `servers` for each scrape, so calls never update them. */
export const scrape = Effect.fnUntraced(function* (servers: ReadonlyArray<ServerStatus>) {
  const readings = Context.make(Metric.MetricRegistry, new Map(yield* Metric.MetricRegistry));

  for (const server of servers) {
    const set = (metric: Metric.Metric<number, unknown>, value: number, labels = {}) =>
      Metric.withAttributes(metric, { server: server.name, ...labels }).updateUnsafe(
        value,
        readings,
      );

    for (const name of stateNames) set(state, Number(name === server.state.name), { state: name });
    set(clients, server.clientCount);
    set(running, server.activeCount - server.waitingCount);
    set(waiting, server.waitingCount);
    set(restarts, server.restartCount);
  }
  return PrometheusMetrics.formatUnsafe(readings);
});
