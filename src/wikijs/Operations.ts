/** Every GraphQL operation that we send. The texts are constant: values travel as variables. */
import * as Schema from "effect/Schema";
import * as Struct from "effect/Struct";
import type { Place } from "./Address.ts";

export interface Operation<Variables, A> {
  readonly text: string;
  /** The field under the operation's group, such as `pages`, which the text calls `result`. */
  readonly result: Schema.Decoder<A>;
  /** A clause that names the permissions. */
  readonly needs: string;
  readonly variables?: Variables;
}

const operation =
  <Variables extends object | void = void>(text: string, needs: string) =>
  <A>(result: Schema.Decoder<A>): Operation<Variables, A> => ({ text, needs, result });

type ById = { readonly id: number };

/** Checks a key. Wiki.js treats an invalid one as the Guest user, for whom this query fails. */
export const profile = operation(
  "query Profile { group: users { result: profile { id } } }",
  "the key must be active",
)(Schema.Struct({ id: Schema.Int }));

export const localeConfig = operation(
  "query LocaleConfig { group: localization { result: config { locale } } }",
  "the wiki's locale must be public",
)(Schema.Struct({ locale: Schema.String }));

export const locales = operation(
  "query Locales { group: localization { result: locales { code isInstalled } } }",
  "the wiki's locales must be public",
)(Schema.Array(Schema.Struct({ code: Schema.String, isInstalled: Schema.Boolean })));

const Page = Schema.Struct({
  id: Schema.Int,
  path: Schema.String,
  locale: Schema.String,
  contentType: Schema.String,
  isPublished: Schema.Boolean,
  updatedAt: Schema.String,
});
export type Page = typeof Page.Type;

const ListedPage = Schema.Struct({
  ...Page.fields,
  title: Schema.NullOr(Schema.String),
  description: Schema.NullOr(Schema.String),
  tags: Schema.NullOr(Schema.Array(Schema.String)),
});

/** Sent without `limit` or `tags`: with either, Wiki.js leaves out some of a page's tags. */
export const list = operation(
  `query List { group: pages { result: list {
    id path locale title description contentType isPublished updatedAt tags
  } } }`,
  "finding pages needs read:pages",
)(Schema.Array(ListedPage));

/** The limit applies before the key's rules do, so this may be empty. */
export const latestChanges = operation(
  `query LatestChanges { group: pages {
    result: list(limit: 20, orderBy: UPDATED, orderByDirection: DESC) { updatedAt }
  } }`,
  list.needs,
)(Schema.Array(Schema.Struct({ updatedAt: Schema.String })));

/** Only an administrator may ask this, and no page rule binds one. */
export const systemFlags = operation(
  "query SystemFlags { group: system { result: flags { key } } }",
  "this needs manage:system",
)(Schema.Unknown);

const Dates = Schema.Struct({ publishStartDate: Schema.String, publishEndDate: Schema.String });
export type Dates = typeof Dates.Type;

export const dates = operation<ById>(
  `query Dates($id: Int!) { group: pages { result: single(id: $id) {
    publishStartDate publishEndDate
  } } }`,
  "reading publish dates needs write:pages, and also manage:pages or delete:pages",
)(Dates);

/** What `update` erases unless it is sent back. */
export const Settings = Schema.Struct({
  ...Dates.fields,
  scriptCss: Schema.NullOr(Schema.String),
  scriptJs: Schema.NullOr(Schema.String),
});
export type Settings = typeof Settings.Type;

export const wholePage = operation<ById>(
  `query WholePage($id: Int!) { group: pages { result: single(id: $id) {
    id path locale title description contentType isPublished updatedAt tags { tag }
    content publishStartDate publishEndDate scriptCss scriptJs
  } } }`,
  "the wiki's editor cannot open this page's path, so changing it needs write:pages, and also manage:pages or delete:pages",
)(
  Schema.Struct({
    ...Page.fields,
    ...Settings.fields,
    title: Schema.String,
    description: Schema.String,
    tags: Schema.Array(Schema.Struct({ tag: Schema.String })),
    content: Schema.String,
  }),
);

/** A hit's id is left out: with some engines it is another page's. */
export const search = operation<{ readonly query: string }>(
  `query Search($query: String!) { group: pages {
    result: search(query: $query) { results { path locale } }
  } }`,
  "searching needs read:pages",
)(Schema.Struct({ results: Schema.Array(Page.mapFields(Struct.pick(["path", "locale"]))) }));

/** Each link is a locale and a path. */
export const links = operation<{ readonly locale: string }>(
  "query Links($locale: String!) { group: pages { result: links(locale: $locale) { id links } } }",
  "listing links needs read:pages",
)(Schema.Array(Schema.Struct({ id: Schema.Int, links: Schema.Array(Schema.String) })));

const historyNeeds = "reading earlier versions needs read:history";

export const history = operation<ById & { readonly count: number }>(
  `query History($id: Int!, $count: Int!) { group: pages {
    result: history(id: $id, offsetPage: 0, offsetSize: $count) {
      total trail { versionId versionDate authorName actionType valueBefore }
    }
  } }`,
  historyNeeds,
)(
  Schema.Struct({
    total: Schema.Int,
    trail: Schema.Array(
      Schema.Struct({
        versionId: Schema.Int,
        versionDate: Schema.String,
        authorName: Schema.String,
        actionType: Schema.String,
        valueBefore: Schema.NullOr(Schema.String),
      }),
    ),
  }),
);

export const version = operation<ById & { readonly versionId: number }>(
  `query Version($id: Int!, $versionId: Int!) { group: pages {
    result: version(pageId: $id, versionId: $versionId) {
      title description content contentType isPublished publishStartDate publishEndDate
    }
  } }`,
  historyNeeds,
)(
  Schema.NullOr(
    Schema.Struct({
      title: Schema.String,
      description: Schema.String,
      content: Schema.String,
      contentType: Schema.String,
      isPublished: Schema.Boolean,
      ...Dates.fields,
    }),
  ),
);

const outcomeFields = "responseResult { succeeded errorCode slug message }";

const Outcome = Schema.Struct({
  responseResult: Schema.Struct({
    succeeded: Schema.Boolean,
    errorCode: Schema.Int,
    slug: Schema.String,
    message: Schema.NullOr(Schema.String),
  }),
});

export type Mutation<Variables> = Operation<Variables, typeof Outcome.Type>;

/** What a caller can change. */
export interface Fields {
  readonly content: string;
  readonly title: string;
  readonly description: string;
  readonly tags: ReadonlyArray<string>;
  readonly isPublished: boolean;
}

export const create = operation<Fields & Place & { readonly editor: string }>(
  `mutation Create(
    $path: String!, $locale: String!, $editor: String!, $content: String!, $title: String!,
    $description: String!, $tags: [String]!, $isPublished: Boolean!
  ) { group: pages { result: create(
    path: $path, locale: $locale, editor: $editor, content: $content, title: $title,
    description: $description, tags: $tags, isPublished: $isPublished, isPrivate: false
  ) { ${outcomeFields} } } }`,
  "creating a page needs write:pages for its path",
)(Outcome);

/** Takes no path or locale, which would start a move that can fail after the text is saved. */
export const update = operation<ById & Fields & Settings>(
  `mutation Update(
    $id: Int!, $content: String!, $title: String!, $description: String!, $tags: [String]!,
    $isPublished: Boolean!, $publishStartDate: Date!, $publishEndDate: Date!,
    $scriptCss: String, $scriptJs: String
  ) { group: pages { result: update(
    id: $id, content: $content, title: $title, description: $description, tags: $tags,
    isPublished: $isPublished, publishStartDate: $publishStartDate, publishEndDate: $publishEndDate,
    scriptCss: $scriptCss, scriptJs: $scriptJs
  ) { ${outcomeFields} } } }`,
  "changing a page needs write:pages for its path",
)(Outcome);

export const move = operation<ById & Place>(
  `mutation Move($id: Int!, $path: String!, $locale: String!) { group: pages {
    result: move(id: $id, destinationPath: $path, destinationLocale: $locale) { ${outcomeFields} }
  } }`,
  "moving a page needs manage:pages for its path and write:pages for the new one",
)(Outcome);

export const remove = operation<ById>(
  `mutation Delete($id: Int!) { group: pages { result: delete(id: $id) { ${outcomeFields} } } }`,
  "deleting a page needs delete:pages for its path",
)(Outcome);
