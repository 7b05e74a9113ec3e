/** Another process on this machine: whether it still runs, and which folder it works in. */
import * as Effect from "effect/Effect";
import * as Result from "effect/Result";
import * as Schedule from "effect/Schedule";
import { readFileSync, readlinkSync } from "node:fs";
import * as AwakeClock from "./AwakeClock.ts";
import * as Lsof from "./Lsof.ts";
import * as Program from "./Program.ts";
import type * as SocketTable from "./SocketTable.ts";

export interface Identity {
  readonly pid: number;
  /** The pid with the time of its start, so that it never names a later process. */
  readonly id: string;
}

export interface Process extends Identity {
  /** Its parent, and so on. */
  readonly ancestors: Effect.Effect<ReadonlyArray<Identity>>;
  readonly isAlive: () => boolean;
  readonly folder: Effect.Effect<string | undefined>;
  /** Present where a look costs a program. It may be up to a minute old. */
  readonly recentFolder?: Effect.Effect<string | undefined>;
}

export const orUndefined = <A>(read: () => A) => Result.getOrUndefined(Result.try(read));

/** Costs one system call, so it can be asked every second. */
const takesSignals = (pid: number) => orUndefined(() => process.kill(pid, 0)) === true;
export const isAlive = (pid: number) => Effect.sync(() => takesSignals(pid));

interface Row extends Identity {
  readonly parentPid: number;
}

const maxAncestors = 16;

const ancestorsOf = (child: Row, rowOf: (pid: number) => Row | undefined) => {
  const ancestors: Array<Identity> = [];
  for (
    let row = rowOf(child.parentPid);
    row && ancestors.length < maxAncestors;
    row = rowOf(row.parentPid)
  ) {
    ancestors.push(row);
  }
  return ancestors;
};

/** Undefined for a process that has ended, even if its parent has yet to reap it. */
const kernelRow = (pid: number): Row | undefined => {
  const stat = orUndefined(() => readFileSync(`/proc/${pid}/stat`, "latin1"));
  const [state, parent, ...fields] = stat?.slice(stat.lastIndexOf(")") + 2).split(" ") ?? [];
  if (state === undefined || state === "Z") return undefined;
  return { pid, id: `${pid} ${fields[17]}`, parentPid: Number(parent) };
};

/** Reading `/proc` never waits for a disk, so it is done on the spot and nothing is cached. */
export const fromKernel = (pid: number): Effect.Effect<Process | undefined> =>
  Effect.sync(() => {
    const row = kernelRow(pid);
    if (row === undefined) return undefined;
    return {
      ...row,
      ancestors: Effect.sync(() => ancestorsOf(row, kernelRow)),
      isAlive: () => kernelRow(pid)?.id === row.id,
      folder: Effect.sync(() => orUndefined(() => readlinkSync(`/proc/${pid}/cwd`))),
    };
  });

/** Shorter than a model takes to make its next call, so a change of folder is seen by then. */
const freshMillis = 500;
const recentMillis = 60_000;

export const fromPrograms = Effect.fnUntraced(function* (pid: number) {
  /** A program that fails once must not pass for the process having no folder, or being nobody. */
  const tryThrice = <A, R>(look: Effect.Effect<A | undefined, never, R>) =>
    Effect.repeat(look, {
      while: (found) => found === undefined && takesSignals(pid),
      times: 2,
      schedule: Schedule.spaced("200 millis"),
    });

  const readTable = Effect.gen(function* () {
    const columns = ["pid=", "ppid=", "lstart="].flatMap((column) => ["-o", column]);
    // `ps` prints local time, and a Mac that travels changes its zone.
    const { stdout } = yield* Program.output("ps", ["-A", ...columns], { TZ: "UTC0" });
    const rows = new Map<number, Row>();
    for (const [, own, parent, started] of stdout.matchAll(/^ *(\d+) +(\d+) +(.*\S)/gm)) {
      rows.set(Number(own), {
        pid: Number(own),
        id: `${own} ${started}`,
        parentPid: Number(parent),
      });
    }
    return rows.has(pid) ? rows : undefined;
  });
  const rows = yield* tryThrice(readTable);
  const row = rows?.get(pid);
  if (rows === undefined || row === undefined) return undefined;

  const now = yield* AwakeClock.reader;
  let seen: { readonly folder: string; readonly at: number } | undefined;
  const noteFolder = (folder: string | undefined) => {
    if (folder !== undefined) seen = { folder, at: now() };
  };

  const look = Lsof.run("-a", "-p", String(pid), "-d", "cwd", "-Fn").pipe(
    Effect.map(({ stdout }) => /^n(\/.*)$/m.exec(stdout)?.[1]),
    Effect.map((name) => name && Lsof.unescape(name)),
    tryThrice,
    Effect.tap((folder) => Effect.sync(() => noteFolder(folder))),
  );
  // Calls that come together share one look.
  const sharedLook = yield* AwakeClock.cached(
    Effect.provide(look, yield* Effect.context<Effect.Services<typeof look>>()),
    () => freshMillis,
  );
  const folderWithin = (maxAgeMillis: number) =>
    Effect.suspend(() =>
      seen && now() - seen.at < maxAgeMillis ? Effect.succeed(seen.folder) : sharedLook,
    );

  return {
    ...row,
    ancestors: Effect.succeed(ancestorsOf(row, (parent) => rows.get(parent))),
    isAlive: () => takesSignals(pid),
    folder: folderWithin(freshMillis),
    recentFolder: folderWithin(recentMillis),
    noteFolder,
  };
});

/** Remembers each process while it lives, since many clients open a new connection for every call. */
export const remembered = Effect.gen(function* () {
  const known = new Map<number, NonNullable<Effect.Success<ReturnType<typeof fromPrograms>>>>();
  // Far sooner than the system could give a pid to another process.
  yield* Effect.sync(() => {
    for (const pid of known.keys()) if (!takesSignals(pid)) known.delete(pid);
  }).pipe(Effect.delay("2 seconds"), Effect.forever, Effect.forkScoped);

  const noteFolders = (sockets: ReadonlyArray<SocketTable.Row>) =>
    Effect.sync(() => {
      for (const { findPid, folder } of sockets) known.get(findPid() ?? 0)?.noteFolder(folder);
    });

  const find = Effect.fnUntraced(function* (pid: number) {
    const found = known.get(pid) ?? (yield* fromPrograms(pid));
    const process = known.get(pid) ?? found;
    known.delete(pid);
    if (process !== undefined) known.set(pid, process);
    return process;
  });
  return { find, noteFolders, latestPids: () => [...known.keys()].slice(-16) };
});
