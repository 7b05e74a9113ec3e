/**
 * Reads in a user's folders. While macOS asks for permission, such a read blocks one of Node's four threads for
 * files, and nothing frees it. So this limits how many are unfinished, and how long a caller waits for one.
 */
import * as Data from "effect/Data";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Semaphore from "effect/Semaphore";
import { homedir } from "node:os";
import * as AwakeClock from "./AwakeClock.ts";

export const permissionSetting = "System Settings > Privacy & Security > Files & Folders";

/** macOS asks once for each of these. */
const inHome =
  /^\/(Documents|Desktop|Downloads|Library\/Mobile Documents|Library\/CloudStorage\/[^/]+)(?=\/|$)/i;
const volume = /^\/Volumes\/[^/]+/;

export const protectedFolderOf = (path: string, home = homedir()) => {
  const [folder] = (path.startsWith(home) && inHome.exec(path.slice(home.length))) || [];
  return folder === undefined ? volume.exec(path)?.[0] : home + folder;
};

export class Blocked extends Data.TaggedError("Blocked")<{ readonly place: string }> {
  override get message(): string {
    return this.describe(this.place);
  }

  /** Names no folder but a protected one. */
  get summary(): string {
    return this.describe("a project's folder");
  }

  private describe(name: string) {
    return protectedFolderOf(this.place) === undefined
      ? `A read of ${name} has not ended. macOS may be asking about it, or its disk does not answer.`
      : `macOS is asking whether node may read ${this.place}, or is still fetching a file there.`;
  }
}

export const nextStep = `Click Allow in macOS's prompt, or allow node under ${permissionSetting}. Then try again.`;

const patienceMillis = 2_500;
/** One thread is left for the service's own files, and one more for the folders that macOS does not protect. */
const [maxReads, maxProtectedReads] = [3, 2];
const anywhere = Semaphore.makeUnsafe(maxReads);
const whereProtected = Semaphore.makeUnsafe(maxProtectedReads);

/** By protected folder, or else by path. Each has one unfinished read at most. */
const places = new Map<string, { readonly lock: Semaphore.Semaphore; readers: number }>();
/** How long each of those has taken so far. */
const unfinished = new Map<string, () => number>();

/** The read that has been unfinished for too long, if there is one. */
export const blocked = () => {
  for (const [place, age] of unfinished) if (age() >= patienceMillis) return new Blocked({ place });
  return undefined;
};

/** The read that one in `place` would wait for: one in or around it, or the newest when no thread is free. */
const aheadOf = (place: string, isProtected: boolean) => {
  const all = [...unfinished];
  const rivals = isProtected ? all.filter(([other]) => protectedFolderOf(other)) : all;
  const isFull = rivals.length >= (isProtected ? maxProtectedReads : maxReads);
  const around = all.find(([other]) => `${place}/`.startsWith(`${other}/`));
  return around ?? (isFull ? rivals.at(-1) : undefined);
};

/** The wait is shorter by the time that a read ahead of it has taken, so only the first caller pays it. */
export const read = Effect.fnUntraced(function* <A>(
  path: string,
  operation: () => Promise<A>,
  waitMillis = patienceMillis,
) {
  const protectedFolder = protectedFolderOf(path);
  const place = protectedFolder ?? path;
  const [ahead, age] = aheadOf(place, protectedFolder !== undefined) ?? [];
  const left = waitMillis - (age?.() ?? 0);
  if (ahead !== undefined && left <= 0) return yield* new Blocked({ place: ahead });

  const now = yield* AwakeClock.reader;
  const attempt = Effect.tryPromise(() => {
    const start = now();
    unfinished.set(place, () => now() - start);
    return operation().finally(() => unfinished.delete(place));
  }).pipe(Effect.uninterruptible, anywhere.withPermit);

  const inTurn = Effect.suspend(() => {
    const entry = places.get(place) ?? { lock: Semaphore.makeUnsafe(1), readers: 0 };
    places.set(place, entry);
    entry.readers++;
    return (protectedFolder ? whereProtected.withPermit(attempt) : attempt).pipe(
      entry.lock.withPermit,
      Effect.ensuring(Effect.sync(() => --entry.readers === 0 && places.delete(place))),
    );
  });

  // Detached, so that the read keeps its permits until it really ends, and its caller does not wait for that.
  const fiber = yield* Effect.forkDetach(inTurn, { startImmediately: true });
  return yield* Effect.timeoutOrElse(Fiber.join(fiber), {
    duration: left,
    orElse: () => (!unfinished.has(place) && blocked()) || new Blocked({ place }),
  }).pipe(Effect.ensuring(Effect.sync(() => fiber.interruptUnsafe())));
});

/** Node joins its threads at exit, so a blocked read would keep the process alive until the user answers. */
export const killIfBlocked = () => {
  if (blocked() !== undefined) process.kill(process.pid, "SIGKILL");
};
