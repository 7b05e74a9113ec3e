/** Checks of what keeps a client from using the service. */
import * as Effect from "effect/Effect";
import type { ServerIdentity } from "../../config/clients/ServerIdentity.ts";
import { count } from "../../platform/Plural.ts";
import * as Clashes from "../connect/Clashes.ts";
import * as DirectEntries from "../connect/DirectEntries.ts";
import * as Ownership from "../connect/Ownership.ts";
import * as WikiKeys from "../connect/WikiKeys.ts";
import { proxyVariables } from "../lifecycle/Environment.ts";
import * as Check from "./Check.ts";

const connectFix = "Run `xcode-mcp-bridge connect`, which replaces that entry.";

export const directEntries = Effect.gen(function* () {
  const check = Check.named("clients");
  const warn = (fix: string) => (entry: DirectEntries.DirectEntry) =>
    check.warn(DirectEntries.describe(entry), fix);
  const { ofUser, ofProjects, projectCount, readCount, unreadable } = yield* DirectEntries.search;
  const warnings = [
    ...ofUser.map(warn(connectFix)),
    ...ofProjects.map(warn(DirectEntries.projectFix)),
  ];
  const skipped = unreadable.map((file) => check.skip(`${file} could not be read or parsed.`));
  const clean = check.ok(
    `No entry runs mcpbridge itself in the ${count(readCount, "file")} read: your own, this folder's and those of ${count(projectCount, "listed project")}.`,
  );
  return [...(warnings.length > 0 ? warnings : [clean]), ...skipped];
});

export const clashes = Effect.map(Clashes.search, (found) =>
  found.map(({ client, file, name }) =>
    Check.named("clients").fail(
      `${client.name} will not start beside ${file}: it merges ${JSON.stringify(name)} there with your own entry of that name, and one has a URL, the other a command.`,
      `Run \`xcode-mcp-bridge connect ${client.id}\`, or remove or rename one of the two.`,
    ),
  ),
);

/** Names the variables only, since a proxy's URL may hold a password. */
export const proxy = (environment: NodeJS.ProcessEnv, origin: string) => {
  const check = Check.named("proxy");
  const set = proxyVariables.filter((name) => environment[name]);
  if (set.length === 0) return check.ok("No proxy variable is set in this shell.");

  // Clients differ in which spelling they read first, so each one that is set must exempt us.
  const { host, hostname } = new URL(origin);
  const exempts = (list: string) =>
    list.split(/[\s,]+/).some((entry) => ["*", host, hostname].includes(entry));
  const lists = [environment.NO_PROXY, environment.no_proxy].flatMap((list) => list || []);
  if (lists.length > 0 && lists.every(exempts)) return check.ok(`NO_PROXY exempts ${hostname}.`);

  return check.warn(
    `Clients started from this shell may send ${hostname} through the proxy in ${set.join(", ")}.`,
    `Add ${hostname},localhost to NO_PROXY and no_proxy, then restart those clients.`,
  );
};

const keysFor = Effect.fnUntraced(function* (port: number, wiki: ServerIdentity) {
  const check = Check.named(`keys for ${wiki.name}`);
  const entries = yield* WikiKeys.entriesFor(yield* Ownership.locate(port), wiki);
  if (entries.length === 0) return [check.skip("No client's own settings lead to this wiki.")];

  const keyless = entries.filter(({ hasKey }) => !hasKey);
  if (keyless.length === 0) {
    return [check.ok(`A key is set in ${count(entries.length, "client setting")}.`)];
  }
  return keyless.map(({ client, file, name }) =>
    check.fail(
      `${client.name} has no Wiki.js API key (${name} in ${file}), so every call fails.`,
      `Run \`xcode-mcp-bridge connect ${client.id} --server ${wiki.name}\`, which asks for the key.`,
    ),
  );
});

/** A wiki lists its tools without a key, so a client that has none looks connected until it calls one. */
export const wikiKeys = (port: number, servers: ReadonlyArray<ServerIdentity> = []) =>
  Effect.forEach(
    servers.filter(({ kind }) => kind === "wikijs"),
    (wiki) => keysFor(port, wiki),
  ).pipe(Effect.map((checks) => checks.flat()));
