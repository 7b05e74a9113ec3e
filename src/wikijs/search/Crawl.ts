/** Reads pages into the index, with the key of the caller who searches. */
import * as Effect from "effect/Effect";
import * as FiberHandle from "effect/FiberHandle";
import type { Memory } from "../Keys.ts";
import type { Visit } from "../PageAccess.ts";
import type { Entries, Entry } from "../PageList.ts";
import * as Reader from "../Reader.ts";
import * as Blobs from "../text/Blobs.ts";
import * as Headings from "../text/Headings.ts";
import * as PlainText from "../text/PlainText.ts";
import * as Limits from "../WikiLimits.ts";
import type { Index } from "./Index.ts";

const textOf = Effect.fnUntraced(function* (entry: Entry, visit: Visit) {
  if (visit.html !== undefined) return PlainText.fromHtml(visit.html);
  const { content: source } = yield* Reader.read(entry, visit);
  if (entry.contentType === "html") return PlainText.fromHtml(source);
  const text = Blobs.remove(source);
  return { text, headings: Headings.sections(text, entry.contentType) };
});

/** Whether the index lacks text of the page that this key may search, and the wiki may yet give it. */
export const isUnread = (index: Index, memory: Memory, entry: Entry): boolean => {
  const document = index.get(entry);
  const hasText = document !== undefined && document.body !== "unread";
  if (hasText && !document.isSource) return false;
  const answer = memory.lastAnswer(entry);
  return typeof answer !== "string" && !(hasText && answer?.hasSource);
};

/**
 * Reads the pages in order, and waits only so long. Reading then goes on with the caller's key, over
 * all of its pages, until it is done or an error beyond one page ends it, such as a revoked key.
 */
export const read = Effect.fnUntraced(function* (index: Index, memory: Memory, wanted: Entries) {
  // By the time of its turn, a page may have changed, or been read for another call.
  const readOne = Effect.fnUntraced(function* (id: number) {
    const entry = memory.listed(id);
    if (!entry || !isUnread(index, memory, entry)) return;
    yield* memory.ask(entry, (visit) =>
      Effect.map(textOf(entry, visit), (text) => index.put(entry, text, visit.html === undefined)),
    );
  });
  const readAll = (entries: Entries) =>
    Effect.forEach(entries, ({ id }) => index.inLane(id, readOne(id)), {
      concurrency: 2 * Limits.lanes,
      discard: true,
    });

  const rest = Effect.ignore(Effect.suspend(() => readAll([...wanted, ...memory.lastList()])));
  yield* readAll(wanted).pipe(
    Effect.onInterrupt(() => FiberHandle.run(memory.background, rest, { onlyIfMissing: true })),
    Effect.timeoutOption(`${Limits.crawlSeconds} seconds`),
  );
});
