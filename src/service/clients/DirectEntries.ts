/** Clients that still start mcpbridge themselves, and so keep raising Xcode's dialog. */
import * as Effect from "effect/Effect";
import { resolve } from "node:path";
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
        .map(({ name }): DirectEntry => ({ client: client.name, file, entry: name })),
    ),
  );

const among = Effect.fnUntraced(function* (
  choose: (client: Client, userFiles: ReadonlyArray<string>) => ReadonlyArray<string>,
) {
  const found: Array<DirectEntry> = [];
  for (const client of clients) {
    const { existing } = yield* Locations.find(client);
    for (const file of choose(client, existing)) found.push(...(yield* inFile(client, file)));
  }
  return found;
});

/** Those that `connect` replaces. */
export const ofUser = () => among((_client, userFiles) => userFiles);

/** Those in the current folder. A team may share these files, so `connect` leaves them alone. */
export const ofProject = () =>
  among(({ projectFile }, userFiles) =>
    // In the home folder, a project's file can be the user's own.
    projectFile === undefined || userFiles.includes(resolve(projectFile))
      ? []
      : [`./${projectFile}`],
  );

export const describe = ({ client, file, entry }: DirectEntry): string =>
  `${client} runs mcpbridge itself (${JSON.stringify(entry)} in ${file}), so Xcode keeps asking.`;

export const projectFix = "Remove that entry by hand: `connect` does not change a project's files.";
