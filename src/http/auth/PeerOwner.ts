/** Finds the process at the other end of a connection, and tells whether it belongs to our own user. */
import * as Context from "effect/Context";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Layer from "effect/Layer";
import * as Queue from "effect/Queue";
import type { Socket } from "node:net";
import { Observations } from "../../platform/Observations.ts";
import * as Process from "../../platform/Process.ts";
import * as SocketTable from "../../platform/SocketTable.ts";

/** A container runtime runs as our user, but we do not trust what it runs as we trust that user. */
type Verdict = "same-user" | "container" | "other-user" | "unknown";

export interface PeerOwner {
  readonly check: (socket: Socket) => Effect.Effect<Verdict>;
  /**
   * Undefined unless the verdict is `same-user`: a runtime's pid and folder say nothing of the caller.
   * A connection always gets the same Effect.
   */
  readonly process: (socket: Socket) => Effect.Effect<Process.Process | undefined>;
}

export const PeerOwner = Context.Service<PeerOwner>("xcode-mcp-bridge/PeerOwner");

/** A table that changes while it is read can skip rows, so one miss proves nothing. */
const looks = 4;
const readingTimeout = "10 seconds";
const maxWaiting = 4096;

interface Lookup {
  readonly port: number;
  readonly connection: string;
  readonly answer: Deferred.Deferred<SocketTable.Row | undefined>;
}

const direction = (from: string, to: string) => `${from} > ${to}`;

const verdictOn = (row: SocketTable.Row | undefined): Verdict => {
  if (row === undefined) return "unknown";
  if (row.uid !== process.geteuid?.()) return "other-user";
  return row.isRuntime ? "container" : "same-user";
};

const isOurs = (row: SocketTable.Row) => verdictOn(row) === "same-user";

const byConnection = (rows: ReadonlyArray<SocketTable.Row>) => {
  const found = new Map<string, SocketTable.Row>();
  for (const row of rows) {
    const connection = direction(row.from, row.to);
    // Several processes can hold one socket, and all of them must be ours.
    if (!found.has(connection) || !isOurs(row)) found.set(connection, row);
  }
  return found;
};

export const make = Effect.fnUntraced(function* <R>(
  read: SocketTable.Reader<R>,
  describe: (pid: number) => Effect.Effect<Process.Process | undefined, never, R>,
) {
  const services = yield* Effect.context<R>();
  const scope = yield* Effect.scope;
  const { note } = yield* Observations;
  const waiting = yield* Queue.bounded<Lookup>(maxWaiting);

  // Takes the lookups first, and reads the table afterwards. In a table older than the
  // connection, its port might belong to someone else.
  const answerWaiting = Effect.gen(function* () {
    const lookups = yield* Queue.takeAll(waiting);
    const rows = yield* read(new Set(lookups.map(({ port }) => port))).pipe(
      Effect.timeout(readingTimeout),
      Effect.catchCause((cause) =>
        Effect.as(Effect.logWarning("Cannot list the open connections", cause), []),
      ),
    );
    const found = byConnection(rows);
    for (const { connection, answer } of lookups) {
      yield* Deferred.succeed(answer, found.get(connection));
    }
  });
  yield* Effect.forkScoped(Effect.forever(answerWaiting));

  const look = Effect.fnUntraced(function* (socket: Socket) {
    const { remoteAddress, remotePort, localAddress, localPort } = socket;
    if (socket.destroyed || !remoteAddress || !remotePort || !localAddress || !localPort) {
      return undefined;
    }
    const connection = direction(
      SocketTable.endpoint(remoteAddress, remotePort),
      SocketTable.endpoint(localAddress, localPort),
    );
    const answer = yield* Deferred.make<SocketTable.Row | undefined>();
    yield* Queue.offer(waiting, { port: localPort, connection, answer });
    const row = yield* Deferred.await(answer);
    // The ports of a connection that has ended may be another's by now.
    return socket.destroyed ? undefined : row;
  });

  const rows = new WeakMap<Socket, SocketTable.Row>();
  const rowOf = Effect.fnUntraced(function* (socket: Socket) {
    const row =
      rows.get(socket) ??
      (yield* Effect.repeat(look(socket), { times: looks - 1, while: (row) => row === undefined }));
    if (row !== undefined) rows.set(socket, row);
    return row;
  });

  const findProcess = Effect.fnUntraced(function* (socket: Socket) {
    const row = yield* rowOf(socket);
    const pid = row && isOurs(row) && !socket.destroyed ? row.findPid() : undefined;
    return pid === undefined ? undefined : yield* describe(pid);
  }, Effect.provide(services));

  /** Forked, so that the calls on a connection share one search, and cancelling one of them does not end it. */
  const searchOnce = (socket: Socket) => {
    let search: Fiber.Fiber<Process.Process | undefined> | undefined;
    return Effect.gen(function* () {
      search ??= yield* Effect.forkIn(findProcess(socket), scope);
      return yield* Fiber.join(search);
    });
  };
  const searches = new WeakMap<Socket, Effect.Effect<Process.Process | undefined>>();

  return PeerOwner.of({
    check: Effect.fnUntraced(function* (socket) {
      const verdict = verdictOn(yield* rowOf(socket));
      note("connections", { verdict });
      return verdict;
    }),
    process: (socket) => {
      const search = searches.get(socket) ?? searchOnce(socket);
      searches.set(socket, search);
      return search;
    },
  });
});

export const layerKernel = Layer.effect(PeerOwner, make(SocketTable.kernel, Process.fromKernel));
export const layerLsof = Layer.effect(
  PeerOwner,
  Effect.flatMap(Process.remembered, ({ find, latestPids, noteFolders }) =>
    make((ports) => Effect.tap(SocketTable.lsof(ports, latestPids()), noteFolders), find),
  ),
);

export const layer: typeof layerLsof = process.platform === "linux" ? layerKernel : layerLsof;
