/** Reads a page's text, by whichever route the key may use. */
import * as Effect from "effect/Effect";
import * as Address from "./Address.ts";
import * as Operations from "./Operations.ts";
import type { Visit } from "./PageAccess.ts";
import type { Entry } from "./PageList.ts";
import * as Session from "./Session.ts";
import * as Markdown from "./text/Markdown.ts";
import * as Web from "./Web.ts";
import * as WikiError from "./WikiError.ts";

export type WholePage = Entry & Operations.Fields & Operations.Settings;

/** Everything that an update overwrites. */
export const whole = (entry: Entry) =>
  Session.query(Operations.wholePage, { id: entry.id }).pipe(
    Effect.map((page): WholePage => ({ ...page, tags: page.tags.map(({ tag }) => tag) })),
    Effect.catchIf(
      (error) =>
        WikiError.isDenied(error) && Address.hasUrl(entry) && !Address.isReserved(entry.path),
      () => Web.editor(entry),
    ),
  );

const tooDeep = () =>
  WikiError.refused("This page's markup is nested too deeply to convert. Read it in the wiki.");

/** The source if the key may have it, and otherwise the rendered page. */
export const read = Effect.fnUntraced(function* (entry: Entry, { may, html }: Visit) {
  if (may.source.read || may.pages.write) {
    const content = yield* (
      may.source.read && Address.hasUrl(entry)
        ? Web.download(entry)
        : Effect.map(whole(entry), (page) => page.content)
    ).pipe(Effect.catchIf(WikiError.isDenied, () => Effect.undefined));
    if (content !== undefined) return { ...entry, content, isSource: true };
  }
  if (html === undefined) return yield* WikiError.denied("reading a draft needs read:source");
  const content = yield* Effect.try({ try: () => Markdown.fromHtml(html), catch: tooDeep });
  return { ...entry, content, isSource: false };
});

export const version = Effect.fnUntraced(function* ({ id }: Entry, versionId: number) {
  const found = yield* Session.query(Operations.version, { id, versionId });
  if (found !== null) return found;
  return yield* WikiError.missing(
    `This page has no version ${versionId}. page_history lists its versions.`,
  );
});
