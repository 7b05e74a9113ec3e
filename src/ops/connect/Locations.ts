/** Where a client's files are on this machine. */
import * as Effect from "effect/Effect";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import type { Client } from "../../config/clients/ClientTable.ts";
import { pathExists } from "../../platform/TextFile.ts";

export const absolute = ({ movedBy }: Client, path: string): string => {
  const moved = movedBy && process.env[movedBy.variable];
  return moved
    ? resolve(moved + path.slice(movedBy.folder.length))
    : resolve(homedir() + path.slice("~".length));
};

export const candidatesOf = (client: Client) => client.files.map((path) => absolute(client, path));

const anyExists = (client: Client, paths: ReadonlyArray<string> = []) =>
  Effect.map(
    Effect.filter(paths, (path) => pathExists(absolute(client, path))),
    (found) => found.length > 0,
  );

export const find = Effect.fnUntraced(function* (client: Client) {
  const candidates = candidatesOf(client);
  const existing = yield* Effect.filter(candidates, pathExists);
  const inOwnFolder = yield* Effect.filter(
    candidates.filter((file) => dirname(file) !== resolve(homedir())),
    (file) => pathExists(dirname(file)),
  );
  const hasOwnFolder = inOwnFolder.length > 0 && !(yield* anyExists(client, client.othersMarkers));

  const [first, second = first] = client.files;
  const usual = first.startsWith("~/Library/") && process.platform !== "darwin" ? second : first;
  const ideFile = client.ideFile && absolute(client, client.ideFile);
  const main = existing[0] ?? ideFile ?? inOwnFolder[0] ?? absolute(client, usual);
  // The client reads only the first of its files, so a new one ahead of `main` would hide the user's servers.
  const isIdeFileSafe = ideFile && candidates.indexOf(ideFile) > candidates.indexOf(main);
  return {
    isInstalled: existing.length > 0 || hasOwnFolder || (yield* anyExists(client, client.markers)),
    existing,
    main,
    /** Those that take a new entry. */
    targets: isIdeFileSafe ? [main, ideFile] : [main],
  };
});
