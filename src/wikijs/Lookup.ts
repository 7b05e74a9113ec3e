/** Finds the one page that a caller names, and asks the wiki what the key may do to it. */
import * as Effect from "effect/Effect";
import * as Address from "./Address.ts";
import * as PageAccess from "./PageAccess.ts";
import type { Entries, Entry } from "./PageList.ts";
import * as PageList from "./PageList.ts";
import * as Session from "./Session.ts";
import * as Visible from "./Visible.ts";
import type { Permissions } from "./Web.ts";
import * as WikiError from "./WikiError.ts";

export interface Reference {
  readonly id?: number;
  readonly path?: string;
  readonly url?: string;
  readonly locale?: string;
}

type Target = Address.Place | { readonly id: number };

/** What a reference may mean, the likeliest first. */
const targets = Effect.fnUntraced(function* ({ id, path, url, locale }: Reference, all: Entries) {
  const { transport, defaultLocale } = yield* Session.Session;
  if ([id, path, url].filter((given) => given !== undefined).length !== 1) {
    return yield* WikiError.refused("Name the page with exactly one of id, path and url.");
  }
  if (id !== undefined) return [{ id }];

  const assumed = locale ? yield* PageList.resolveLocale(locale, all) : defaultLocale;
  const text = url ?? path ?? "";
  if (url !== undefined || /^https?:\/\//i.test(text)) {
    return [yield* Address.fromUrl(text, transport.base, assumed)];
  }
  const literal = { locale: assumed, path: Address.trim(text) };
  const prefixed = Address.withLocale(literal.path, assumed);
  return !locale || prefixed.locale === assumed ? [literal, prefixed] : [literal];
});

/** Undefined if the wiki refuses the page, or fails to say. */
export const tryVisit = (entry: Entry) =>
  PageAccess.orElseForPage(PageAccess.visit(entry), undefined);

const notFound = Effect.fnUntraced(function* (entries: Entries, meant: ReadonlyArray<Target>) {
  const paths = meant.flatMap((target) => ("path" in target ? [target.path.toLowerCase()] : []));
  const near = entries.filter((entry) =>
    paths.some((path) => Address.isWithin(path, entry.path.toLowerCase())),
  );
  const visible = yield* Visible.first(near.slice(0, 50), 5, tryVisit);
  const similar = visible.map(([entry]) => `${Address.label(entry)} (id ${entry.id})`);
  const hint =
    similar.length > 0
      ? `Similar: ${similar.join(", ")}.`
      : "Look for it with search_pages or list_pages.";
  return yield* WikiError.missing(
    `There is no such page, or this key may not see it. A key needs read:source or write:pages to see a draft. ${hint}`,
  );
});

export const find = Effect.fnUntraced(function* (reference: Reference) {
  const entries = yield* PageList.all;
  const meant: ReadonlyArray<Target> = yield* targets(reference, entries);
  for (const target of meant) {
    const entry =
      "id" in target ? entries.find(({ id }) => id === target.id) : PageList.at(entries, target);
    const visit = entry && (yield* PageAccess.visit(entry));
    if (entry && visit) return { entry, visit };
  }
  return yield* notFound(entries, meant);
});

const actions = {
  history: [(may) => may.history.read, "reading earlier versions needs read:history"],
  write: [(may) => may.pages.write, "changing a page needs write:pages"],
  move: [(may) => may.pages.manage, "moving a page needs manage:pages and write:pages"],
  delete: [(may) => may.pages.delete, "deleting a page needs delete:pages"],
} satisfies Record<string, [(may: Permissions) => boolean, string]>;

export type Action = keyof typeof actions;

/** Like `find`, and checks that the key may do `wanted`. The API would allow it even where a rule on a tag forbids it. */
export const findFor = Effect.fnUntraced(function* (reference: Reference, ...wanted: Action[]) {
  const found = yield* find(reference);
  for (const [isAllowed, needs] of wanted.map((action) => actions[action])) {
    if (!isAllowed(found.visit.may)) return yield* WikiError.denied(needs);
  }
  return found;
});
