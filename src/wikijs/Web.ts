/** The routes that browsers use. Unlike the API, they apply rules on tags and publish dates. */
import * as Effect from "effect/Effect";
import * as Option from "effect/Option";
import * as Schema from "effect/Schema";
import { Parser } from "htmlparser2";
import * as Address from "./Address.ts";
import type { Entry } from "./PageList.ts";
import * as Session from "./Session.ts";
import * as WikiError from "./WikiError.ts";

const Readable = Schema.Struct({ read: Schema.Boolean });

/** What the key may do to one page, with every page rule applied. */
const Permissions = Schema.Struct({
  pages: Schema.Struct({
    read: Schema.Boolean,
    write: Schema.Boolean,
    manage: Schema.Boolean,
    delete: Schema.Boolean,
  }),
  source: Readable,
  history: Readable,
});
export type Permissions = typeof Permissions.Type;

const inBase64 = Schema.StringFromBase64;

const PageTag = Schema.Struct({
  ":page-id": Schema.NumberFromString,
  "effective-permissions": inBase64.pipe(Schema.decodeTo(Schema.fromJsonString(Permissions))),
});

const EditorTag = Schema.Struct({
  ":page-id": Schema.NumberFromString,
  title: Schema.String,
  description: Schema.optionalKey(Schema.String),
  ":tags": Schema.fromJsonString(Schema.Array(Schema.String)),
  ":is-published": Schema.Literals(["true", "false"]),
  "publish-start-date": Schema.optionalKey(Schema.String),
  "publish-end-date": Schema.optionalKey(Schema.String),
  "script-css": Schema.optionalKey(Schema.String),
  "script-js": Schema.optionalKey(Schema.String),
  "init-content": Schema.String,
  "checkout-date": Schema.String,
});

/** Names no path, since the key may have no right to know it. */
const notThePage = (status = 200) =>
  WikiError.unexpected(
    `The wiki did not answer with the page (HTTP ${status}). Try again, and check any proxy in front of it.`,
  );

/** Undefined when the wiki refuses the key. A proxy's own 403 must not pass for that. */
const get = Effect.fnUntraced(function* (route: string) {
  const { transport, key } = yield* Session.Session;
  const { status, body } = yield* transport.send({ route, key });
  if (status === 200) return body;
  if (status === 403 && body.includes("<unauthorized")) return undefined;
  return yield* WikiError.aboutKey(body) ?? notThePage(status);
});

/** The wiki hands a page's fields to its browser code as the attributes of one element. */
const attributesOf = (element: string, body: string) => {
  let found: Record<string, string> | undefined;
  const parser = new Parser({
    onopentag(name, attributes) {
      if (name !== element) return;
      found = attributes;
      parser.pause();
    },
  });
  parser.write(body.slice(Math.max(0, body.indexOf('<div id="root">'))));
  return found;
};

/** Fails if another page has taken the entry's path since it was listed. */
const open = <A extends { readonly ":page-id": number }>(
  prefix: string,
  element: string,
  schema: Schema.Decoder<A>,
) => {
  const decode = Schema.decodeUnknownOption(schema);
  return Effect.fnUntraced(function* (entry: Entry) {
    const body = yield* get(prefix + Address.route(entry));
    if (body === undefined) return undefined;
    const tag = Option.getOrUndefined(decode(attributesOf(element, body)));
    return tag?.[":page-id"] === entry.id ? { tag, body } : yield* notThePage();
  });
};

const openView = open("", "page", PageTag);
const openSource = open("/s", "page-source", PageTag);
const openEditor = open("/e", "editor", EditorTag);

/** A draft, or a page outside its publish dates, is shown only to a key that may write it. */
export const view = Effect.fnUntraced(function* (entry: Entry) {
  const opened = yield* openView(entry);
  if (!opened) return undefined;
  const { tag, body } = opened;
  const opening = '<template slot="contents">';
  const start = body.indexOf(opening);
  const end = body.lastIndexOf('</template><template slot="comments">');
  if (start < 0 || end < start) return yield* notThePage();
  return { may: tag["effective-permissions"], html: body.slice(start + opening.length, end) };
});

/** Unlike the normal view, the source view opens drafts. That tells a draft from a page that a rule denies. */
export const permissionsBySource = (entry: Entry) =>
  Effect.map(openSource(entry), (opened) => opened?.tag["effective-permissions"]);

/** Wiki.js puts this before a downloaded Markdown or HTML page. It is not valid YAML. */
const metadataHeader = /^(?:---|<!--)\ntitle: [^]*?\ndateCreated: .*\n(?:---|-->)\n\n/;

export const download = Effect.fnUntraced(function* (entry: Entry) {
  const body = yield* get(`/d${Address.route(entry)}`);
  if (body === undefined) return yield* WikiError.denied("reading a source needs read:source");
  const header = ["markdown", "html"].includes(entry.contentType)
    ? metadataHeader.exec(body)?.[0]
    : "";
  return header === undefined ? yield* notThePage() : body.slice(header.length);
});

/** All that an update overwrites, which the API hides from a key that has only write:pages. */
export const editor = Effect.fnUntraced(function* (entry: Entry) {
  const { tag } = (yield* openEditor(entry)) ?? {};
  if (!tag) return yield* WikiError.denied("changing a page needs write:pages");
  return {
    ...entry,
    title: tag.title,
    description: tag.description ?? "",
    tags: tag[":tags"],
    isPublished: tag[":is-published"] === "true",
    updatedAt: tag["checkout-date"],
    // Buffer keeps a leading byte order mark, which a TextDecoder would drop.
    content: Buffer.from(tag["init-content"], "base64").toString(),
    publishStartDate: tag["publish-start-date"] ?? "",
    publishEndDate: tag["publish-end-date"] ?? "",
    scriptCss: tag["script-css"] ?? "",
    scriptJs: tag["script-js"] ?? "",
  };
});
