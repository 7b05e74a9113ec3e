/** Clients that still start mcpbridge themselves, and so keep raising Xcode's dialog. */
import * as Effect from "effect/Effect";
import type { FileSystem } from "effect/FileSystem";
import { type Client, clients } from "../../config/ClientTable.ts";
import * as ClientFile from "./ClientFile.ts";
import * as Entries from "./Entries.ts";
import * as Locations from "./Locations.ts";

export interface DirectEntry {
  readonly client: string;
  readonly file: string;
  readonly entry: string;
}

const inFile = (client: Client, file: string) =>
  ClientFile.open(client, file).pipe(
    Effect.map(({ data }) => Entries.all(client, data)),
    // The client cannot start anything from a broken file either.
    Effect.orElseSucceed(() => []),
    Effect.map((found) =>
      found
        .filter(({ entry }) => Entries.isDirect(entry) && !Entries.isOff(entry))
        .map(({ name }) => ({ client: client.name, file, entry: name })),
    ),
  );

export const find: Effect.Effect<ReadonlyArray<DirectEntry>, never, FileSystem> = Effect.gen(
  function* () {
    const found: Array<DirectEntry> = [];
    for (const client of clients) {
      const { existing } = yield* Locations.find(client);
      for (const file of existing) found.push(...(yield* inFile(client, file)));
    }
    return found;
  },
);
