/** The pages that link to a page, as the wiki noted when it rendered them. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Address from "../Address.ts";
import * as Operations from "../Operations.ts";
import type { Entry } from "../PageList.ts";
import type * as Paging from "../Paging.ts";
import * as Session from "../Session.ts";
import * as Visible from "../Visible.ts";
import * as Limits from "../WikiLimits.ts";
import * as Shapes from "./Shapes.ts";

export const to = Effect.fnUntraced(function* (page: Entry, range: Paging.Range) {
  const view = yield* Visible.open({ includeDrafts: true });
  const locales = new Set(view.entries.map(({ locale }) => locale));
  const all = yield* Effect.forEach(locales, (locale) =>
    Session.query(Operations.links, { locale }),
  );
  const linking = all.flat().filter(({ links }) => links.includes(Address.label(page)));
  const ids = new Set(linking.map(({ id }) => id));
  const entries = view.entries.filter(({ id }) => id !== page.id && ids.has(id));
  return yield* Shapes.pages(view, entries, range);
});

export const Broken = Schema.Struct({
  pages: Schema.Array(Shapes.Summary),
  total: Shapes.Count,
  atLeast: Shapes.counts.atLeast,
  note: Shapes.counts.note,
}).annotate({ description: "The other pages that link to the old path, and now need mending." });

/** The move or the deletion goes ahead even if the wiki does not say. */
export const broken = (page: Entry) =>
  to(page, { offset: 0, limit: Limits.counted }).pipe(
    Effect.map(({ pages, total, atLeast, note }) => ({ pages, total, atLeast, note })),
    Effect.orElseSucceed(() => {
      const note = "The wiki failed to say which pages link here.";
      return { pages: [], total: 0, atLeast: true, note };
    }),
  );
