/**
 * Responses that stay open, and what their clients have yet to read.
 * Writing never waits for a client, so one that falls too far behind is dropped.
 */
import type * as Cause from "effect/Cause";
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as HttpServerResponse from "effect/http/HttpServerResponse";
import * as Latch from "effect/Latch";
import * as Layer from "effect/Layer";
import * as Queue from "effect/Queue";
import type * as Scope from "effect/Scope";
import * as Stream from "effect/Stream";
import * as Json from "../../protocol/Json.ts";
import * as Limits from "../../protocol/Limits.ts";
import * as Http from "../Http.ts";

/** The body of one response. */
interface Backlog {
  readonly write: (text: string) => void;
  readonly end: () => void;
  readonly chunks: Stream.Stream<Uint8Array>;
}

export interface Backlogs {
  readonly open: (request: Http.Request) => Effect.Effect<Backlog, never, Scope.Scope>;
}

export const Backlogs = Context.Service<Backlogs>("xcode-mcp-bridge/Backlogs");

/** A body leaves in pieces, so that we can see whether the client still reads. */
const pieceBytes = 256 * 1024;
const stalledAfterSeconds = 3;

/**
 * A message waits as a Buffer, off the heap. When no client is behind it stays text and is converted
 * piece by piece, which saves a second copy of a large result.
 */
type Unread = Buffer | string;

const bytesOf = (unread: Unread, start?: number, end?: number) =>
  typeof unread === "string" ? Json.toBytes(unread.slice(start, end)) : unread.subarray(start, end);

interface Reader {
  readonly heldBytes: () => number;
  readonly drop: () => void;
  secondsWithoutReading: number;
}

/**
 * Runs each second. If the stalled readers together hold too much, drops those that stalled longest ago.
 * The largest backlog is left out of the sum, since a single reply may be that large.
 */
const dropStalled = (readers: ReadonlySet<Reader>) => {
  const stalled = [...readers]
    .filter((reader) => ++reader.secondsWithoutReading >= stalledAfterSeconds)
    .sort((a, b) => a.secondsWithoutReading - b.secondsWithoutReading);
  let total = 0;
  let largest = 0;
  for (const reader of stalled) {
    total += reader.heldBytes();
    largest = Math.max(largest, reader.heldBytes());
    if (total - largest > Limits.clientBacklogBytes) reader.drop();
  }
};

const make = Effect.gen(function* () {
  const behind = new Set<Reader>();
  const hasReaders = yield* Latch.make();
  yield* Effect.sync(() => {
    dropStalled(behind);
    if (behind.size === 0) hasReaders.closeUnsafe();
  }).pipe(Effect.delay("1 second"), hasReaders.whenOpen, Effect.forever, Effect.forkScoped);

  const open = Effect.fnUntraced(function* ({ incoming: { socket } }: Http.Request) {
    const queue = yield* Queue.unbounded<Unread, Cause.Done>();
    let queuedBytes = 0;
    // One message may be larger than the whole allowance, and that is no sign of a stalled reader.
    let largest = 0;
    let leaving: Unread | undefined;
    let offset = 0;
    let isDropped = false;

    const reader: Reader = {
      heldBytes: () => queuedBytes + (leaving?.length ?? 0),
      drop: () => {
        isDropped = true;
        socket.destroy();
      },
      secondsWithoutReading: 0,
    };

    const write = (text: string) => {
      if (queuedBytes - largest > Limits.clientBacklogBytes) return reader.drop();
      if (!Queue.offerUnsafe(queue, behind.size === 0 ? text : Json.toBytes(text))) return;
      queuedBytes += text.length;
      largest = Math.max(largest, text.length);
      behind.add(reader);
      hasReaders.openUnsafe();
      // Sent now, since Node itself gathers the writes of one turn of the event loop.
      Queue.flushUnsafe(queue);
    };

    const nextPiece = (unread: Unread) => {
      reader.secondsWithoutReading = 0;
      offset += pieceBytes;
      return [bytesOf(unread, offset - pieceBytes, offset)] as const;
    };

    const startLeaving = (messages: readonly [Unread, ...Array<Unread>]) => {
      leaving =
        messages.length === 1 ? messages[0] : Buffer.concat(messages.map((each) => bytesOf(each)));
      offset = 0;
      queuedBytes -= leaving.length;
      largest = Math.min(largest, queuedBytes);
      return nextPiece(leaving);
    };

    const pull = Effect.suspend(() => {
      if (leaving && offset < leaving.length) return Effect.succeed(nextPiece(leaving));
      leaving = undefined;
      if (queuedBytes === 0) behind.delete(reader);
      return Effect.map(Queue.takeAll(queue), startLeaving);
    });

    yield* Effect.addFinalizer(
      Effect.fnUntraced(function* () {
        behind.delete(reader);
        leaving = undefined;
        yield* Queue.shutdown(queue);
        if (isDropped) yield* Effect.logWarning("Dropped a client that had stopped reading.");
      }),
    );

    const chunks = Stream.fromPull(Effect.succeed(pull));
    return { write, end: () => void Queue.endUnsafe(queue), chunks };
  });

  return { open };
});

export const layer = Layer.effect(Backlogs, make);

/** Node's `fetch` gives up on a body that is silent for five minutes, and some proxies much sooner. */
const keepWarmInterval = "15 seconds";

/** `filler` is text that the client ignores. The headers leave with the first write. */
const keptWarm = Effect.fnUntraced(function* (
  request: Http.Request,
  contentType: string,
  filler: string,
) {
  const { write, end, chunks } = yield* (yield* Backlogs).open(request);
  yield* Effect.sync(() => write(filler)).pipe(
    Effect.delay(keepWarmInterval),
    Effect.forever,
    Effect.forkScoped,
  );
  const response = HttpServerResponse.stream(chunks, {
    contentType,
    headers: { "cache-control": "no-cache, no-transform", "x-accel-buffering": "no" },
  });
  return { response, write, end };
});

const comment = ":\n\n";

/** Server-sent events. Open for as long as the request's scope. */
export const events = Effect.fnUntraced(function* (request: Http.Request, firstEvent = comment) {
  const { response, write, end } = yield* keptWarm(request, "text/event-stream", comment);
  write(firstEvent);

  /** A `Json` has no line breaks, so it is one `data` line. With no message, the event only sets the id. */
  const send = (message: Json.Json | "", id?: string) =>
    write(`${id === undefined ? "" : `id: ${id}\n`}event: message\ndata: ${message}\n\n`);
  return { response, send, end };
});

/** A stream that ends at once, after which clients try again. An error status makes them give up. */
export const comeBackLater = HttpServerResponse.text(comment, { contentType: "text/event-stream" });

/** One JSON value that is slow to come, for a client that takes no events. White space keeps it warm. */
export const slowJson = Effect.fnUntraced(function* (request: Http.Request) {
  const { response, write, end } = yield* keptWarm(request, "application/json", " ");
  write(" ");
  return { response, send: write, end };
});

const largeJson = Effect.fnUntraced(function* (
  request: Http.Request,
  body: Json.Json,
  status: number,
) {
  const { write, end, chunks } = yield* (yield* Backlogs).open(request);
  write(body);
  end();
  const options = { status, contentType: "application/json", contentLength: body.length };
  return HttpServerResponse.stream(chunks, options);
});

/** One JSON value that is ready. A large one counts as a backlog until the client has read it. */
export const json = (request: Http.Request, body: Json.Json, status: number) =>
  body.length <= pieceBytes
    ? Effect.succeed(Http.json(body, status))
    : largeJson(request, body, status);
