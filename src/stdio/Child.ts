/** A scoped child process, seen as a queue of lines in each direction. */
import * as Context from "effect/Context";
import * as Data from "effect/Data";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Latch from "effect/Latch";
import * as Layer from "effect/Layer";
import type { PlatformError } from "effect/PlatformError";
import * as Queue from "effect/Queue";
import type * as Scope from "effect/Scope";
import * as Stream from "effect/Stream";
import * as ChildProcess from "effect/process/ChildProcess";
import { ChildProcessSpawner } from "effect/process/ChildProcessSpawner";
import { ChildEnded } from "../contract/CallError.ts";
import * as SystemError from "../platform/SystemError.ts";
import * as Limits from "../protocol/Limits.ts";
import * as Lines from "../protocol/Lines.ts";
import * as Outline from "../protocol/Outline.ts";
import * as Outbox from "./Outbox.ts";
import * as Stderr from "./Stderr.ts";

const lookInterval = "500 millis";
/** A line that grows by more between two looks is still arriving, and not worth scanning. */
const trickleBytes = 65_536;

/** A child's stdout as lines, also when a message lacks its line feed. */
const readStdout = Effect.fnUntraced(function* <E>(
  stdout: Stream.Stream<Uint8Array, E>,
  onFrames: (frames: ReadonlyArray<Lines.Frame>) => Effect.Effect<unknown>,
) {
  const framer = Lines.makeFramer(Limits.upstreamMessageBytes);
  const hasUnseenBytes = yield* Latch.make();

  const endLineIfWhole = Effect.gen(function* () {
    const sizeBefore = framer.size();
    yield* Effect.sleep(lookInterval);
    if (framer.size() - sizeBefore > trickleBytes) return;
    hasUnseenBytes.closeUnsafe();
    if (Outline.objectsIn(framer.peek()).at(-1)?.isClosed) yield* onFrames(framer.finish());
  });
  yield* endLineIfWhole.pipe(hasUnseenBytes.whenOpen, Effect.forever, Effect.forkChild);

  yield* Stream.runForEachArray(stdout, (chunks) => {
    const frames = chunks.flatMap(framer.push);
    if (framer.size() > 0) hasUnseenBytes.openUnsafe();
    return onFrames(frames);
  }).pipe(Effect.ignore);
  yield* onFrames(framer.finish());
});

export interface Command {
  readonly command: string;
  readonly args: ReadonlyArray<string>;
  /** Added to our own environment. An undefined value takes a variable out. */
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly cwd?: string | undefined;
  /** Kept out of the log. */
  readonly secrets: ReadonlyArray<string>;
}

export class CannotStart extends Data.TaggedError("CannotStart")<{
  readonly command: Command;
  readonly reason: PlatformError["reason"];
}> {
  override get message(): string {
    const { command, reason } = this;
    const subject = reason.module === "FileSystem" ? `its folder '${command.cwd}'` : "it";
    const explanations: Partial<Record<typeof reason._tag, string>> = {
      NotFound: `${subject} was not found`,
      PermissionDenied: `permission for ${subject} was denied`,
    };
    const explanation = explanations[reason._tag];
    const ending = explanation ? `${explanation}.` : SystemError.explain(reason, "");
    return Stderr.excerpt(command.secrets)(`Cannot start '${command.command}': ${ending}`);
  }
}

export interface Child extends Outbox.Outbox {
  readonly pid: number;
  /** The start of a text that the child wrote, less its secrets. */
  readonly excerpt: (text: string) => string;
  /** Ends with the child's exit, after the last line that it wrote. */
  readonly frames: Queue.Dequeue<Lines.Frame, ChildEnded>;
}

export interface ChildSpawner {
  /** Closing the scope ends the child. */
  readonly spawn: (command: Command) => Effect.Effect<Child, CannotStart, Scope.Scope>;
}

export const ChildSpawner = Context.Service<ChildSpawner>("xcode-mcp-bridge/ChildSpawner");

/** The exit and the end of the pipes arrive in any order. This is how long the first waits for the rest. */
const settleTime = "250 millis";

const spawn = Effect.fnUntraced(function* (command: Command) {
  const process = yield* ChildProcess.make(command.command, command.args, {
    env: command.env,
    extendEnv: true,
    cwd: command.cwd,
    // In our process group, so that launchd clears it away even if we are killed.
    detached: false,
    forceKillAfter: "2 seconds",
  }).pipe(Effect.mapError(({ reason }) => new CannotStart({ command, reason })));

  const excerpt = Stderr.excerpt(command.secrets);
  const { outbox, bytes } = yield* Outbox.make;
  const frames = yield* Queue.bounded<Lines.Frame, ChildEnded>(1_024);
  const lastLines: Array<string> = [];

  /** Flushed, or a reply would wait for the next turn of the event loop. */
  const handOver = (batch: ReadonlyArray<Lines.Frame>) =>
    Effect.andThen(Queue.offerAll(frames, batch), Queue.flush(frames));

  const writer = yield* bytes.pipe(Stream.run(process.stdin), Effect.forkScoped);
  const reader = yield* Effect.forkScoped(readStdout(process.stdout, handOver));
  const logger = yield* Effect.forkScoped(Stderr.drain(process.stderr, excerpt, lastLines));

  const reportEnd = Effect.gen(function* () {
    const pipes = [reader, writer].map(Fiber.await);
    yield* Effect.raceAll([Effect.exit(process.exitStatus), ...pipes]);
    const [reason] = yield* Effect.all(
      [
        process.exitStatus.pipe(
          Effect.timeout(settleTime),
          Effect.orElseSucceed(() => ({ _tag: "PipeClosed" }) as const),
        ),
        // A grandchild can hold the pipes open for good.
        Effect.timeoutOption(Fiber.awaitAll([reader, logger]), settleTime),
      ],
      { concurrency: "unbounded" },
    );
    const lastWords = Stderr.lastWords(lastLines);
    yield* Queue.fail(frames, new ChildEnded({ reason, lastWords }));
  });
  yield* Effect.forkScoped(reportEnd);

  const child: Child = { ...outbox, pid: process.pid, excerpt, frames };
  return child;
});

export const layer = Layer.effect(
  ChildSpawner,
  Effect.map(ChildProcessSpawner, (processes) => ({
    spawn: (command) => Effect.provideService(spawn(command), ChildProcessSpawner, processes),
  })),
);
