/** Which Xcodes to serve now, and whether through a window's process or the headless server. */
import * as Effect from "effect/Effect";
import type { ChildProcessSpawner } from "effect/process/ChildProcessSpawner";
import * as Process from "../../platform/Process.ts";
import type { State } from "../../contract/State.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import { realPath } from "../../platform/RealPath.ts";
import type { App } from "./Bridges.ts";
import * as Developer from "./Developer.ts";
import * as Processes from "./Processes.ts";
import * as States from "./States.ts";

/** What one mcpbridge connects to. It is the same object for as long as that is served. */
export interface Target extends App {
  /** By `AwakeClock`. Xcode invalidates a bridge that connects too soon after its launch. */
  readonly usableAt: number;
}

export interface Findings {
  /** The preferred one first. */
  readonly targets: ReadonlyArray<Target>;
  /** Why there are none, when opening Xcode would not help. */
  readonly obstacle: State | undefined;
}

export const isHeadless = ({ pid }: App) => pid === undefined;

const settleSeconds = 5;

/** Before Xcode 27 there is no such command, and `xcrun` searches long for one that is missing. */
const statusMillis = (status: Developer.HeadlessStatus, usual: number) =>
  ({ enabled: usual, disabled: usual, absent: 5 * 60_000, unknown: 0 })[status];

const realApp = (path: string) =>
  Effect.map(realPath(path), (real = path) => Developer.appOf(real));

const selectedApp = Effect.flatMap(Developer.selectedDeveloperDir, (selected) =>
  selected ? realApp(selected) : Effect.undefined,
);

const newTarget = Effect.fnUntraced(function* (path: string, xcode?: Processes.RunningXcode) {
  // `ps` subtracts whole seconds, so an age may be up to one too high.
  const wait = xcode ? Math.max(0, settleSeconds - Math.max(0, xcode.ageSeconds - 1)) : 0;
  const usableAt = (yield* AwakeClock.millis) + wait * 1_000;
  const version = yield* Developer.versionOf(path);
  const target: Target = { path, pid: xcode?.pid, version, usableAt };
  return target;
});

const isNamed = ({ pid }: Pick<App, "pid">) => String(pid) === process.env.MCP_XCODE_PID;

/** Newest first, with links resolved. */
const processesOf = Effect.fnUntraced(function* (pinned: string | undefined) {
  const all = yield* Effect.forEach(yield* Processes.runningXcodes, (xcode) =>
    Effect.map(realApp(xcode.path), (path) => ({ ...xcode, path })),
  );
  const wanted = all
    .filter(({ path }) => pinned === undefined || path === pinned)
    .sort((a, b) => a.ageSeconds - b.ageSeconds || b.pid - a.pid);
  return {
    servers: wanted.filter(({ isServer }) => isServer),
    running: wanted.filter(({ isServer }) => !isServer),
  };
});

const pathOf = ({ path }: Pick<App, "path">) => path;

/** With `pinnedPath`, no other app counts. Each survey stays with what the last one found, while that lasts. */
export const make = Effect.fnUntraced(function* (pinnedPath: string | undefined) {
  const now = yield* AwakeClock.reader;
  const statuses = new Map<string, { status: Developer.HeadlessStatus; at: number }>();
  let selected = { path: undefined as string | undefined, at: -Infinity };
  let held: ReadonlyArray<Target> = [];

  const headlessStatus = Effect.fnUntraced(function* (path: string, maxAgeMillis: number) {
    const last = statuses.get(path);
    if (last && now() - last.at < statusMillis(last.status, maxAgeMillis)) return last.status;
    const status = yield* Developer.headlessStatus(path);
    statuses.set(path, { status, at: now() });
    return status;
  });

  /** There is one server for each user, so the first app that has it enabled is taken. */
  const findServer = Effect.fnUntraced(function* (
    apps: ReadonlyArray<string>,
    withRunningServer: ReadonlyArray<string>,
    maxAgeMillis: number,
  ) {
    const last = held.find((target) => isHeadless(target) && apps.includes(target.path));
    // A status that cannot be read is no reason to end a child.
    if (last && (yield* headlessStatus(last.path, maxAgeMillis)) !== "disabled") return last;
    for (const path of apps) {
      const status = yield* headlessStatus(path, maxAgeMillis);
      const isWorthTrying = status === "unknown" && withRunningServer.includes(path);
      if (status === "enabled" || isWorthTrying) return yield* newTarget(path);
    }
    return undefined;
  });

  /** What the developer tools said less than `maxAgeMillis` ago is not asked again. */
  return Effect.fnUntraced(function* (
    isServerMute: boolean,
    maxAgeMillis: number,
  ): Effect.fn.Return<Findings, never, ChildProcessSpawner> {
    const pinned = pinnedPath === undefined ? undefined : yield* realApp(pinnedPath);
    if (pinned !== undefined && held.length === 0 && !(yield* Developer.hasMcpbridge(pinned))) {
      return { targets: [], obstacle: States.ofBlockedRead("fail") ?? States.noSuchApp(pinned) };
    }
    if (pinned === undefined && now() - selected.at >= maxAgeMillis) {
      selected = { path: yield* selectedApp, at: now() };
    }
    const preferred = pinned ?? selected.path;
    const { servers, running } = yield* processesOf(pinned);

    // By their pids, so that a `ps` that fails ends no child.
    const kept = yield* Effect.filter(held, ({ pid }) =>
      pid === undefined ? Effect.succeed(false) : Process.isAlive(pid),
    );
    // An Xcode from before 26.3 is often kept open beside a newer one.
    const launched = yield* Effect.filter(
      running.filter(({ pid }) => kept.every((target) => target.pid !== pid)),
      ({ path }) => Developer.hasMcpbridge(path),
    );

    // An Xcode that has a child of its own keeps it, even if its server has been enabled since.
    const mutePath = isServerMute ? held.find(isHeadless)?.path : undefined;
    const withOwnChild = [
      ...kept,
      ...launched.filter((xcode) => isNamed(xcode) || xcode.path === mutePath),
    ];
    const all = [...held.filter(isHeadless), ...servers, ...launched].map(pathOf);
    const apps = [...new Set(all.concat(preferred ?? []))].filter((path) =>
      withOwnChild.every((xcode) => xcode.path !== path),
    );
    const server = yield* findServer(apps, servers.map(pathOf), maxAgeMillis);

    // The server lists the windows of its own app.
    const added = yield* Effect.forEach(
      launched.filter(({ path }) => path !== server?.path),
      (xcode) => newTarget(xcode.path, xcode),
    );
    const rank = (target: Target) => (isNamed(target) ? 0 : target.path === preferred ? 1 : 2);
    held = [...added, ...kept].concat(server ?? []).sort((a, b) => rank(a) - rank(b));

    if (held.length > 0) return { targets: held, obstacle: undefined };
    const isUnknown = apps.some((path) => statuses.get(path)?.status === "unknown");
    const tooOld = running.length > 0 ? States.noMcpbridge(running.map(pathOf)) : undefined;
    return {
      targets: [],
      obstacle: States.ofBlockedRead("fail") ?? (isUnknown ? States.serverUnknown : tooOld),
    };
  });
});
