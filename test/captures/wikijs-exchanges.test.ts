/** Replays what a real Wiki.js was asked, in order, and expects the same answers of the stand-in. */
import { parse, print, TypeInfo, visit, visitWithTypeInfo } from "graphql";
import { afterAll, beforeAll, expect, it } from "vitest";
import * as PlainText from "../../src/wikijs/text/PlainText.ts";
import { schema } from "../fixtures/wiki/Api.ts";
import { Wiki } from "../fixtures/wiki/Wiki.ts";
import { readShared } from "./shared.ts";

let wiki: Wiki;
beforeAll(async () => void (wiki = await Wiki.start()));
afterAll(() => wiki.stop());

const remove = (...ids: number[]) => ids.forEach((id) => wiki.store.delete(wiki.keys.FULL, id));

/** What was done to the real wiki, unrecorded, before an exchange. */
const setUp = {
  "auth.api-disabled.list": () => (wiki.isApiEnabled = false),
  "graphql.id-as-string": () => (wiki.isApiEnabled = true),

  "update.setup": () => remove(12, 13, 14, 15, 16, 17),
  "delete.ok": () => wiki.store.move(wiki.keys.FULL, 2, "ops/deploy", "en"),
  "auth.private-wiki.none.list": () => (wiki.guest.rights = []),
  "search.postgres.title": () => (wiki.engine = "postgres"),
  "production.expired-long-ago.public-wiki.list": () => (wiki.guest.rights = ["read:pages"]),
};

const modelled =
  /\b(list|search|single|history|version|create|update|move|restore|delete)\(|\b(list|profile|locales) \{/;

/** Orders, `toc`, comments, other routes and the index's own upkeep play no part in the product. */
const unused =
  /^(list\..*(order|desc)$|single\.toc|graphql\.(syntax|unknown)|rate\.comment|comments|http\.healthz|.*before-rebuild)/;

const isParallel = ({ name }) => /^create\.parallel\.\d/.test(name);

/** Simultaneous creates were recorded as they ended, and got their ids as they began. */
const exchanges = readShared("wikijs/exchanges.json")
  .filter(
    ({ name, request }) => !unused.test(name) && (request.path || modelled.test(request.query)),
  )
  .sort((a, b) => (isParallel(a) && isParallel(b) ? a.name.localeCompare(b.name) : 0));

/** Leaves out the fields, arguments and variables that the stand-in does not have. */
const pruned = (query: string) => {
  const types = new TypeInfo(schema);
  const document = visit(
    parse(query),
    visitWithTypeInfo(types, {
      Field: () => (types.getFieldDef() ? undefined : null),
      Argument: () => (types.getArgument() ? undefined : null),
    }),
  );
  return print(document);
};

const inFull = (_: string, value: unknown) => {
  const length = typeof value === "string" && /<ELIDED: (\d+)/.exec(value)?.[1];
  return length ? "x".repeat(Number(length)) : value;
};

const wordsOf = (html: string) => PlainText.fromHtml(html).text.trim().split(/\s+/).join(" ");

const sortedBy = (key, items) => items.toSorted((a, b) => key(a).localeCompare(key(b)));

/** Equal for answers that differ only in times, wording, markup, or an order that is not promised. */
const comparable = (answer: unknown) =>
  JSON.parse(JSON.stringify(answer), (field, value) => {
    if (["updatedAt", "versionDate", "message"].includes(field)) return undefined;
    if (field === "tags") return sortedBy((tag) => tag.tag ?? tag, value);
    if (field === "list" && value) return value.toSorted((a, b) => a.id - b.id);
    if (field === "results") {
      const hits =
        wiki.engine === "postgres" ? value.map((hit) => ({ ...hit, id: "a row" })) : value;
      return sortedBy((hit) => hit.locale + hit.path, hits);
    }
    return field === "render" && value ? wordsOf(value) : inFull(field, value);
  });

/** An error is its number or, lacking one, its first sentence. */
const errorsOf = ({ errors = [] }) =>
  errors.map(
    ({ message, extensions }) =>
      extensions?.exception?.code ?? message.split(". ")[0].replace(/\.$/, ""),
  );

const pageText = (body: string) =>
  body.includes('slot="contents"')
    ? wordsOf(body.split(/<template slot="\w+">/)[1])
    : body.replace(/^(date\w*): .*/gm, "$1");

it.each(exchanges)(
  "answers $name as Wiki.js did",
  async ({ name, auth, request, status, response }) => {
    setUp[name]?.();
    const headers = auth ? { authorization: auth.replace(/<(\w+)_TOKEN>/, "$1") } : {};

    if (request.path) {
      const answer = await fetch(wiki.url + request.path, { headers });
      expect(answer.status).toBe(status);
      if (status === 200) expect(pageText(await answer.text())).toBe(pageText(response));
      return;
    }

    const body = JSON.stringify(
      { query: pruned(request.query), variables: request.variables },
      inFull,
    );
    const answer = await fetch(`${wiki.url}/graphql`, { method: "POST", headers, body });
    expect(answer.status).toBe(status);
    if (status === 400) return;
    const ours = await answer.json();
    expect(errorsOf(ours)).toEqual(errorsOf(response));
    expect(comparable(response.data)).toMatchObject(comparable(ours.data));
  },
);
