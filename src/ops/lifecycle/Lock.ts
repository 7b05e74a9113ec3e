/** Lets one command at a time start or stop the service of a state folder. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import * as Option from "effect/Option";
import * as Random from "effect/Random";
import { join } from "node:path";
import { Home } from "../../platform/Home.ts";
import { isAlive } from "../../platform/Process.ts";

/** No command takes this long, so an older file was left by one whose pid has been reused. */
const staleAfterMillis = 120_000;

/**
 * Each command puts down a file of its own, and has the lock if it then sees no other.
 * Unlike one shared file, one that a killed command left can be removed without a race.
 */
export const hold = Effect.gen(function* () {
  const fs = yield* FileSystem;
  const folder = (yield* Home).state;
  const own = join(folder, `${process.pid}.lock`);
  const release = Effect.ignore(fs.remove(own));

  const isRival = Effect.fnUntraced(
    function* (name: string) {
      const pid = Number(/^(\d+)\.lock$/.exec(name)?.[1]);
      if (!pid || pid === process.pid) return false;
      const { mtime } = yield* fs.stat(join(folder, name));
      const age = Math.abs(Date.now() - Number(Option.getOrElse(mtime, () => 0)));
      if (age < staleAfterMillis && (yield* isAlive(pid))) return true;
      return yield* Effect.as(fs.remove(join(folder, name)), false);
    },
    Effect.orElseSucceed(() => false),
  );

  yield* Effect.addFinalizer(() => release);
  while (true) {
    yield* fs.writeFileString(own, "", { mode: 0o600 });
    const rivals = yield* Effect.filter(yield* fs.readDirectory(folder), isRival);
    if (rivals.length === 0) return;
    yield* release;
    yield* Effect.sleep(yield* Random.nextBetween(20, 200));
  }
}).pipe(
  // `stop` has to work with a full disk or no folder, and `start` will fail with the cause.
  Effect.ignore,
);
