/** The arguments and results that several tools share. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import * as Address from "../Address.ts";
import * as PageList from "../PageList.ts";
import type * as Paging from "../Paging.ts";
import { Session } from "../Session.ts";
import type * as Visible from "../Visible.ts";

export const optional = <S extends Schema.Top>(schema: S, description: string) =>
  Schema.optionalKey(schema.annotate({ description }));

export const withDefault = <A>(schema: Schema.Codec<A>, value: A, description: string) =>
  schema
    .annotate({ description, default: value })
    .pipe(Schema.withDecodingDefaultKey(Effect.succeed(value)));

export const between = (minimum: number, maximum: number) =>
  Schema.Int.check(Schema.isBetween({ minimum, maximum }));

export const upTo = (characters: number) => Schema.String.check(Schema.isMaxLength(characters));

export const Id = between(1, 2 ** 31 - 1);
export const Count = between(0, 2 ** 31 - 1);
export const Locale = upTo(10);

/** The wiki's columns hold 255 characters, and it answers more with an SQL error. */
export const Line = upTo(255).check(
  Schema.isPattern(/^\P{Cc}*$/u, { expected: "one line of text" }),
);
const notBlank = Schema.isPattern(/\S/, { expected: "text that is not blank" });
export const Name = Line.check(notBlank);
export const Content = Schema.String.check(notBlank);
export const Tags = Schema.Array(Name).check(Schema.isMaxLength(100));

export const reference = {
  id: optional(Id, "The page's id. Give one of id, path and url."),
  path: optional(upTo(2048), "The page's path, such as ops/deploy."),
  url: optional(upTo(4096), "The page's URL."),
  locale: optional(Locale, "The locale of path, such as en or zh. By default the wiki's own."),
};

export const filter = {
  folder: optional(upTo(2048), "Only pages at or below this path, such as ops or en/ops."),
  locale: optional(Locale, "Only pages in this locale, such as en or zh."),
  includeDrafts: optional(
    Schema.Boolean,
    "Include pages that are unpublished or outside their publish dates.",
  ),
};

export const tagFilter = optional(Tags, "Only pages that have all of these tags.");

export const offset = withDefault(Count, 0, "Where to start: the nextOffset of the last result.");

export const range = (usual: number, most: number) => ({
  offset,
  limit: withDefault(between(1, most), usual, "How many to return."),
});

export const position = {
  total: Count,
  nextOffset: optional(Count, "Present when there is more: pass it as offset."),
};

export const counts = {
  ...position,
  atLeast: optional(Schema.Boolean, "True when counting stopped early, so there may be more."),
  note: optional(Schema.String, "Why pages may be missing."),
};

export const Summary = Schema.Struct({
  id: Id,
  path: Schema.String,
  locale: Schema.String,
  url: Schema.String,
  title: Schema.String,
  description: Schema.String,
  tags: Schema.Array(Schema.String),
  isPublished: Schema.Boolean,
  updatedAt: Schema.String,
});

export const urlOf = (entry: PageList.Entry) =>
  Session.useSync(({ transport }) => transport.base + Address.route(entry));

export const summary = Effect.fnUntraced(function* (entry: PageList.Entry) {
  const { id, path, locale, title, description, isPublished, updatedAt } = entry;
  const tags = PageList.normalTags(entry.tags);
  const url = yield* urlOf(entry);
  return { id, path, locale, url, title, description, tags, isPublished, updatedAt };
});

/** The part of the entries that the range asks for, of those that the key sees. */
export const pages = Effect.fnUntraced(function* (
  view: Effect.Success<ReturnType<typeof Visible.open>>,
  entries: PageList.Entries,
  part: Paging.Range,
) {
  const { rows, ...rest } = yield* view.rows(entries, (entry) => [entry], part);
  return { pages: yield* Effect.forEach(rows, ([, shown]) => summary(shown)), ...rest };
});

export const warning = optional(Schema.String, "Something about the outcome that needs attention.");
export const newRevision = optional(Schema.String, "The page's revision now, for the next edit.");
