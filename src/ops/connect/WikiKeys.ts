/** The user's own Wiki.js API key, in the entries of clients. */
import * as Effect from "effect/Effect";
import * as Predicate from "effect/Predicate";
import * as Record from "effect/Record";
import * as Redacted from "effect/Redacted";
import { clients, type Entry, type Layout, nest } from "../../config/clients/ClientTable.ts";
import type { ServerIdentity } from "../../config/clients/ServerIdentity.ts";
import * as Token from "../../config/Token.ts";
import * as ClientFile from "./ClientFile.ts";
import * as Connections from "./Connections.ts";
import * as Entries from "./Entries.ts";
import * as Locations from "./Locations.ts";
import * as Ownership from "./Ownership.ts";

export const header = "X-Wikijs-Token";
export const variable = "WIKIJS_TOKEN";

/** Where an entry keeps the key: among its headers, or in its program's environment. */
const placeIn = (layout: Layout, entry: Entry) =>
  layout.remote === undefined || "command" in entry
    ? { path: [Array.isArray(entry.command) ? "environment" : "env"], name: variable }
    : { path: layout.remote.headersPath, name: header };

const isNamed = (name: string, other: string) => name.toLowerCase() === other.toLowerCase();

export const put = (layout: Layout, entry: Entry, key: Token.Token): Entry => {
  const { path, name } = placeIn(layout, entry);
  const others = Record.filter(Entries.objectAt(entry, path), (_, each) => !isNamed(each, name));
  const [outer = "", ...inner] = path;
  const holder = nest(inner, { ...others, [name]: Redacted.value(key) });
  return {
    ...entry,
    [outer]: inner.length > 0 ? { ...Entries.objectAt(entry, [outer]), ...holder } : holder,
  };
};

/** Settings by which a client gets headers or variables from somewhere that we do not read. */
const indirections = [
  "bearer_token_env_var",
  "env_http_headers",
  "env_vars",
  "envFile",
  "headersHelper",
];

export const isIndirect = (entry: Entry): boolean => indirections.some((each) => each in entry);

/** `isServiceToken` tells our own token from a key, when it is given an Authorization header. */
export const keyIn = (layout: Layout, entry: Entry, isServiceToken: (value: string) => boolean) => {
  const { path, name } = placeIn(layout, entry);
  const values = Object.entries(Entries.objectAt(entry, path));
  const places = name === header ? [header, "Authorization"] : [name];
  const key = places
    .flatMap((place) => values.filter(([each]) => isNamed(each, place)))
    .flatMap(([, value]) => (Predicate.isString(value) && !isServiceToken(value) ? value : []))
    .map((value) => value.replace(/^Bearer\b/i, "").trim())
    .find((text) => !["", "KEY", "YOUR_KEY"].includes(text));
  return key === undefined ? undefined : Redacted.make(key);
};

/** The entries in the user's own files that lead to a wiki and are switched on. */
export const entriesFor = Effect.fnUntraced(function* (
  service: Ownership.Service,
  wiki: ServerIdentity,
) {
  const token = yield* Token.read;
  const isServiceToken = (value: string) =>
    token !== undefined && value.endsWith(Redacted.value(token));
  const leadsToWiki = ({ destination: { server }, entry }: Ownership.OwnEntry) =>
    !Entries.isOff(entry) && (server === undefined ? wiki.isDefault : server === wiki.name);

  const found = [];
  for (const client of clients) {
    for (const file of (yield* Locations.find(client)).existing) {
      const data = yield* ClientFile.dataIn(client, file);
      const record = yield* Effect.orElseSucceed(Connections.read(file), () => undefined);
      const ours = Ownership.ours(Entries.all(client, data), record, service);
      for (const each of ours.filter(leadsToWiki)) {
        const hasKey =
          isIndirect(each.entry) || keyIn(each.layout, each.entry, isServiceToken) !== undefined;
        found.push({ client, file, name: Entries.describe(each), hasKey });
      }
    }
  }
  return found;
});
