/** `connect` and `disconnect` as the user sees them: which clients, what is asked and what is printed. */
import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import * as Redacted from "effect/Redacted";
import * as Prompt from "effect/cli/Prompt";
import { type Client, clientIds, clients, snippet } from "../../config/clients/ClientTable.ts";
import * as Token from "../../config/Token.ts";
import { CommandError } from "../../platform/CommandError.ts";
import { printable } from "../Terminal.ts";
import * as ClientFile from "./ClientFile.ts";
import * as Connecting from "./Connecting.ts";
import * as Connections from "./Connections.ts";
import * as DirectEntries from "./DirectEntries.ts";
import * as Disconnecting from "./Disconnecting.ts";
import * as Locations from "./Locations.ts";
import * as Target from "./Target.ts";
import * as WikiKeys from "./WikiKeys.ts";

interface Named {
  /** Those on the command line. */
  readonly clients: ReadonlyArray<Client>;
}

/** Prints what was done to each client. One that fails does not stop the others. */
const eachClient = Effect.fnUntraced(function* <R>(
  chosen: ReadonlyArray<Client>,
  act: (client: Client) => Effect.Effect<ReadonlyArray<string>, CommandError, R>,
) {
  yield* Connections.followMigrations;
  const done: Array<Client> = [];
  const failed: Array<Client> = [];
  for (const client of new Set(chosen)) {
    const result = yield* Effect.result(act(client));
    if (result._tag === "Failure") {
      failed.push(client);
      yield* Console.error(`${client.name}: ${result.failure.message}`);
      continue;
    }
    if (result.success.length > 0) done.push(client);
    for (const line of result.success) yield* Console.log(`${client.name}: ${line}`);
  }
  return { done, failed };
});

const failFor = (failed: ReadonlyArray<Client>, what: string) => {
  const message = `Could not ${what} ${failed.map(({ name }) => name).join(", ")}.`;
  return failed.length === 0 ? Effect.void : Effect.fail(new CommandError({ message }));
};

const prompt = Prompt.run(
  Prompt.Hidden({ message: "Your Wiki.js API key (hidden; leave empty to keep any that is set)" }),
).pipe(
  Effect.map(Redacted.value),
  Effect.mapError(() => new CommandError({ message: "Nothing was changed.", exitCode: 130 })),
);

/** Undefined when none is given. It has no flag, since a command line shows in `ps` and in history. */
const askForWikiKey = Effect.gen(function* () {
  const canPrompt = process.stdin.isTTY && process.stdout.isTTY;
  const given = process.env[WikiKeys.variable]?.trim() || (canPrompt ? yield* prompt : "");
  const text = given.trim().replace(/^Bearer +/i, "");
  if (text === "") return undefined;

  const key = Redacted.make(text);
  if (Token.fitsInHeader(key)) return key;
  return yield* new CommandError({
    message:
      "That is not a Wiki.js API key, which is one word of plain ASCII. Copy it again from the wiki's Administration > API Access.",
  });
});

const wikiAdvice = (target: Target.Target) => {
  if (target.server.kind !== "wikijs") return [];
  if (target.wikiKey) return ["Files that hold your Wiki.js key are now readable by you alone."];
  return [
    `The wiki's tools need your own Wiki.js API key. If an entry has none yet, connect at a terminal, which asks for it, or with ${WikiKeys.variable} set. By hand, it goes in the header ${WikiKeys.header}, or in a command's ${WikiKeys.variable}.`,
  ];
};

const nextSteps = (target: Target.Target, connected: ReadonlyArray<Client>) => {
  const others = target.otherServers.join(", ");
  return [
    `Restart any of these that is open. It then reaches ${target.url}.`,
    connected.map(({ name, lastStep }) => lastStep && `${name}: ${lastStep}`),
    target.hasOtherAccounts &&
      target.transport === undefined &&
      "Entries run `stdio`, which checks who listens, since this machine may have other accounts.",
    target.authorization && "Files that hold the service's token are now readable by you alone.",
    wikiAdvice(target),
    !target.isRunning && "The service is not running. Run `xcode-mcp-bridge install`, or `start`.",
    others && `To add another server (${others}), run \`xcode-mcp-bridge connect --server NAME\`.`,
  ]
    .flat()
    .filter(Boolean);
};

/** For one client, only the snippet goes to stdout, so it can be piped. The token is never shown. */
const print = Effect.fnUntraced(function* (chosen: ReadonlyArray<Client>, target: Target.Target) {
  const headers: Record<string, string> = target.authorization
    ? { Authorization: "Bearer TOKEN" }
    : {};
  for (const client of chosen) {
    const heading = `${client.name}, in ${(yield* Locations.find(client)).main}:`;
    const transport = Target.transportFor(client, target);
    const text = snippet(client, target.entryName, { ...target, headers, transport });
    if (chosen.length === 1) yield* Console.error(heading);
    yield* Console.log(chosen.length === 1 ? text : `${heading}\n${text}\n`);
  }
  if (target.authorization) yield* Console.error(`TOKEN is the text in ${yield* Token.path}.`);
  for (const line of wikiAdvice(target)) yield* Console.error(line);
});

const warnOfProject = Effect.gen(function* () {
  for (const entry of (yield* DirectEntries.search).ofProjects) {
    yield* Console.error(printable(`${DirectEntries.describe(entry)} ${DirectEntries.projectFix}`));
  }
});

const installed = Effect.gen(function* () {
  const found = yield* Effect.filter(clients, (client) =>
    Effect.map(Locations.find(client), ({ isInstalled }) => isInstalled),
  );
  if (found.length > 0) return found;
  return yield* new CommandError({
    message: `Found no client's settings. Name a client (${clientIds}), or see the entries with --print.`,
  });
});

export const connect = Effect.fnUntraced(function* (
  given: Target.Flags & Named & { readonly print: boolean },
) {
  const found = yield* Target.find(given);
  const named = given.clients.length > 0 ? given.clients : undefined;
  if (given.print) return yield* print(named ?? clients, found);

  const chosen = named ?? (yield* installed);
  const wikiKey = found.server.kind === "wikijs" ? yield* askForWikiKey : undefined;
  const target = { ...found, wikiKey };
  const { done, failed } = yield* eachClient(chosen, (client) =>
    Connecting.connect(client, target),
  );
  if (done.length > 0) yield* Console.log(["", ...nextSteps(target, done)].join("\n"));
  if (target.isXcode) yield* warnOfProject;
  yield* failFor(failed, "connect");
});

export const disconnect = Effect.fnUntraced(function* (given: Disconnecting.Filter & Named) {
  const { done, failed } = yield* eachClient(
    given.clients.length > 0 ? given.clients : clients,
    (client) => Disconnecting.disconnect(client, given),
  );
  if (done.length > 0) {
    const backups = yield* ClientFile.backupFolder;
    yield* Console.log(`\nRestart any of these that is open. The earlier files are in ${backups}.`);
  }
  yield* failFor(failed, "disconnect");
  if (done.length === 0) yield* Console.log("Found no entry to take out.");
});
