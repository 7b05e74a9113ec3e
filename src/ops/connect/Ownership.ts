/** Tells which of a client's entries lead to this service. */
import * as Effect from "effect/Effect";
import * as Predicate from "effect/Predicate";
import { type Entry, urlKeys } from "../../config/clients/ClientTable.ts";
import { type Address, isLoopback, originOf } from "../../config/Settings.ts";
import * as Product from "../../platform/Product.ts";
import * as Installation from "../lifecycle/Installation.ts";
import type { Launcher } from "../lifecycle/Installation.ts";
import * as Connections from "./Connections.ts";
import * as Entries from "./Entries.ts";

export interface Service extends Address {
  readonly origin: string;
  /** Where `stdio` goes when it is given no port. */
  readonly installedPort: number;
  readonly launcher: Launcher;
}

export const locate = Effect.fnUntraced(function* (port: number | undefined) {
  const address = yield* Installation.address(port);
  return {
    ...address,
    origin: originOf(address),
    installedPort: (yield* Installation.address()).port,
    launcher: yield* Installation.launcher,
  } satisfies Service;
});

interface Destination {
  readonly port: number;
  /** `undefined` for the default one. */
  readonly server: string | undefined;
}

export interface OwnEntry extends Entries.Found {
  readonly destination: Destination;
  readonly written: Connections.EntryRecord | undefined;
}

const byUrl = (entry: Entry, isOurHost: (url: URL) => boolean): Destination | undefined => {
  const text = urlKeys.map((key) => entry[key]).find(Predicate.isString);
  if (text === undefined || !URL.canParse(text)) return undefined;
  const url = new URL(text);
  const route = /^(?:\/([^/]+))?\/(?:mcp|sse)\/?$/.exec(url.pathname);
  return route && isOurHost(url) ? { port: Number(url.port || 80), server: route[1] } : undefined;
};

const byProgram = (entry: Entry, service: Service, isRecorded: boolean) => {
  const words = Entries.commandLine(entry);
  const isOurProgram = (word: string) =>
    word === service.launcher.script || word.includes(Product.name);
  if (!words.includes("stdio") || !(isRecorded || words.some(isOurProgram))) return undefined;

  const args = words.slice(words.indexOf("stdio") + 1).join(" ");
  const portFlag = /--port[ =](\d+)/;
  const port = Number(portFlag.exec(args)?.[1] ?? service.installedPort);
  // The server's name is all that is left, with or without its flag.
  const rest = args.replace(portFlag, "").replace(/--tools[ =]\w+|--server[ =]/g, "");
  return { port, server: rest.trim() || undefined };
};

/** The entries that point at the service's port, or still at the port that `connect` wrote. */
export const ours = (
  found: ReadonlyArray<Entries.Found>,
  fileRecord: Connections.FileRecord | undefined,
  service: Service,
): ReadonlyArray<OwnEntry> =>
  found.flatMap((each) => {
    const written = Connections.entryAt(fileRecord, each.path);
    const isOurHost = ({ origin, hostname }: URL) =>
      [service.origin, written?.origin].includes(origin) ||
      isLoopback(hostname.replace(/[[\]]/g, ""));
    const destination =
      byUrl(each.entry, isOurHost) ?? byProgram(each.entry, service, written !== undefined);
    return destination && [service.port, written?.port].includes(destination.port)
      ? [{ ...each, destination, written }]
      : [];
  });
