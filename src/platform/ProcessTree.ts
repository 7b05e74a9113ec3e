/**
 * Ends a program together with what it started. A wrapper, such as a shell script or `npm exec`,
 * may not pass a signal on. Signalling a process group would do, but a child has to stay in ours,
 * so that launchd clears it away if we are killed.
 */
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as Stream from "effect/Stream";
import * as Spawner from "effect/process/ChildProcessSpawner";
import * as AwakeClock from "./AwakeClock.ts";
import * as Program from "./Program.ts";

interface Process {
  readonly pid: number;
  readonly parentPid: number;
}

/** The living processes of our own group. One that has left it, as a daemon does, is not ours to end. */
const listOwnGroup = Effect.gen(function* () {
  const columns = ["pid=", "ppid=", "pgid=", "stat="].flatMap((column) => ["-o", column]);
  const { stdout } = yield* Program.output("ps", ["-A", ...columns]);
  const rows = Array.from(stdout.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z\s]/gm), (row) => ({
    pid: Number(row[1]),
    parentPid: Number(row[2]),
    group: row[3],
  }));
  const ownGroup = rows.find(({ pid }) => pid === process.pid)?.group;
  return rows.filter(({ group }) => group === ownGroup);
});

/** Those of `known` that still run, and their descendants. */
const withDescendants = (known: ReadonlyArray<number>, processes: ReadonlyArray<Process>) => {
  const tree = new Set(processes.map(({ pid }) => pid).filter((pid) => known.includes(pid)));
  for (const member of tree) {
    for (const { pid, parentPid } of processes) if (parentPid === member) tree.add(pid);
  }
  return [...tree];
};

const follow = Effect.fnUntraced(function* (child: Spawner.ChildProcessHandle) {
  let members: ReadonlyArray<number> = [child.pid];
  const look = Effect.map(listOwnGroup, (processes) => {
    members = withDescendants(members, processes);
    return members;
  });

  const signalAll = (signal: NodeJS.Signals) =>
    Effect.forEach(members, (pid) => Effect.ignore(Effect.try(() => process.kill(pid, signal))));
  const isEmpty = (pids: ReadonlyArray<number>) => pids.length === 0;

  yield* Effect.addFinalizer(
    Effect.fnUntraced(function* () {
      // Closing its scope ends a child that stands alone.
      if ((yield* look).every((pid) => pid === child.pid)) return;
      yield* signalAll("SIGTERM");
      if (isEmpty(yield* AwakeClock.pollUntil(look, isEmpty, "2 seconds"))) return;
      yield* signalAll("SIGKILL");
      yield* AwakeClock.pollUntil(look, isEmpty, "500 millis");
    }),
  );

  // A wrapper that dies leaves no trace of whose parent it was, so look once the server is up.
  const hasWritten = yield* Deferred.make<void>();
  yield* Deferred.await(hasWritten).pipe(Effect.andThen(look), Effect.forkScoped);
  const stdout = Stream.onFirst(child.stdout, () => Deferred.succeed(hasWritten, undefined));
  return Spawner.makeHandle({ ...child, stdout });
});

/** The same spawner, except that closing a process's scope also ends its descendants. */
export const layer = Layer.effect(
  Spawner.ChildProcessSpawner,
  Effect.map(Spawner.ChildProcessSpawner, (spawner) =>
    Spawner.make((command) =>
      spawner
        .spawn(command)
        .pipe(Effect.flatMap(follow), Effect.provideService(Spawner.ChildProcessSpawner, spawner)),
    ),
  ),
);
