/** The service's log: one line an entry, in a file that rotates. This writes it, and reads it back. */
import * as Cause from "effect/Cause";
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import * as Layer from "effect/Layer";
import * as Logger from "effect/Logger";
import * as Option from "effect/Option";
import * as References from "effect/References";
import * as Stream from "effect/Stream";
import { appendFileSync, mkdirSync, renameSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { format as formatValues } from "node:util";
import { Home } from "./Home.ts";

/** Gets the stdout and stderr of a service that runs unattended: what Node prints in a crash. */
export const crashFile = Home.useSync((home) => join(home.logs, "crash.log"));

/** A place in a log. The inode tells whether the file has been rotated since. */
export interface Position {
  readonly file: string;
  readonly inode: bigint | undefined;
  readonly size: number;
}

const start = (file: string): Position => ({ file, inode: undefined, size: 0 });

export const end = Effect.fnUntraced(function* (file: string) {
  const fs = yield* FileSystem;
  const info = yield* Effect.option(fs.stat(file));
  if (Option.isNone(info)) return start(file);
  return { file, inode: Option.getOrUndefined(info.value.ino), size: Number(info.value.size) };
});

/** Moves crash.log aside, so that the last crash can still be read after one restart. */
export const rotateCrashFile = Effect.gen(function* () {
  const fs = yield* FileSystem;
  const { file, size } = yield* end(yield* crashFile);
  if (size > 0) yield* fs.rename(file, `${file}.1`);
});

const between = Effect.fnUntraced(
  function* (offset: number, { file, size }: Position) {
    if (size <= offset) return [];
    const fs = yield* FileSystem;
    return yield* Stream.runCollect(fs.stream(file, { offset, bytesToRead: size - offset }));
  },
  // The file was rotated or removed a moment ago.
  Effect.catchReason("PlatformError", "NotFound", () => Effect.succeed([])),
);

/** What was written after the position, and the position to go on from. */
export const since = Effect.fnUntraced(function* (position: Position) {
  const next = yield* end(position.file);
  if (next.inode === position.inode) {
    const wasEmptied = next.size < position.size;
    return { next, chunks: yield* between(wasEmptied ? 0 : position.size, next) };
  }
  const rotated = yield* end(`${position.file}.1`);
  const missed = rotated.inode === position.inode ? yield* between(position.size, rotated) : [];
  return { next, chunks: [...missed, ...(yield* between(0, next))] };
});

export const lastLines = (chunks: ReadonlyArray<Uint8Array>, count: number) => {
  const lines = Buffer.concat(chunks).toString().split("\n");
  if (lines.at(-1) === "") lines.pop();
  return lines.slice(Math.max(0, lines.length - count));
};

/** The last lines of the log, reaching back into the rotated file. */
export const tail = Effect.fnUntraced(function* (file: string, count: number) {
  const older = yield* since(start(`${file}.1`));
  const newer = yield* since(start(file));
  return { next: newer.next, lines: lastLines([...older.chunks, ...newer.chunks], count) };
});

/** Each line written after the position, without end. */
export const follow = (position: Position) =>
  Stream.paginate(position, (from) =>
    since(from).pipe(
      Effect.delay("200 millis"),
      Effect.map(({ chunks, next }) => [chunks, Option.some(next)] as const),
    ),
  ).pipe(Stream.decodeText(), Stream.splitLines);

const rotateAtBytes = 5 * 1024 * 1024;
const keptUnwrittenCharacters = 65_536;

/** Text from a child must not forge an entry or drive the user's terminal. */
const escapeControls = (text: string) =>
  text.replace(
    /[\p{Cc}\u2028\u2029]/gu,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

const format = ({ date, logLevel, message, cause, fiber }: Logger.Options<unknown>) => {
  const { server } = fiber.getRef(References.CurrentLogAnnotations);
  const parts = [
    date.toISOString(),
    logLevel.toUpperCase(),
    ...(server === undefined ? [] : [`[${String(server)}]`]),
    ...[message].flat().map((part) => formatValues("%s", part)),
    ...(cause.reasons.length === 0 ? [] : [Cause.pretty(cause)]),
  ];
  return `${escapeControls(parts.join(" "))}\n`;
};

/** Synchronous, because entries are few and the last one before a crash matters most. */
const tryToAppend = (path: string, line: string) => {
  try {
    const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    if (size === 0) mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    if (size + Buffer.byteLength(line) > rotateAtBytes) renameSync(path, `${path}.1`);
    appendFileSync(path, line, { mode: 0o600 });
    return true;
  } catch {
    // A full disk must not stop the service, and there is nowhere left to report it.
    return false;
  }
};

/** crash.log would grow without limit while launchd keeps restarting a service that crashes. */
const boundCrashFile = Effect.gen(function* () {
  const { file, size } = yield* end(yield* crashFile);
  if (size > rotateAtBytes) yield* (yield* FileSystem).truncate(file);
}).pipe(Effect.ignore);

export const layer = (options: { readonly quiet: boolean }) =>
  Layer.unwrap(
    Effect.gen(function* () {
      const home = yield* Home;
      yield* boundCrashFile;
      // Writing to stderr fails once the terminal is closed, and that must not end the service.
      process.stderr.on("error", () => {});

      // Entries that could not be written are kept, up to a limit, and go out with the next one.
      let unwritten = "";
      const logger = Logger.make((entry) => {
        const line = format(entry);
        if (tryToAppend(home.logFile, unwritten + line)) unwritten = "";
        else if (unwritten.length < keptUnwrittenCharacters) unwritten += line;
        if (!options.quiet) process.stderr.write(line);
      });
      return Logger.layer([logger]);
    }),
  );
