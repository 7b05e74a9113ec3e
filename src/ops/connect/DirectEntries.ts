/** Clients that still start mcpbridge themselves, and so keep raising Xcode's dialog. */
import * as Effect from "effect/Effect";
import { isAbsolute } from "node:path";
import { type Client, clients } from "../../config/clients/ClientTable.ts";
import { realPath } from "../../platform/RealPath.ts";
import * as ClientFile from "./ClientFile.ts";
import * as Entries from "./Entries.ts";
import * as Locations from "./Locations.ts";

const maxProjects = 2_000;

export interface DirectEntry {
  readonly client: string;
  readonly file: string;
  readonly entry: string;
}

const projectsIn = (data: unknown) =>
  Object.keys(Entries.objectAt(data, ["projects"]))
    .filter(isAbsolute)
    .slice(-maxProjects);

/** The folders that the client has worked in. */
export const projectsOf = (client: Client) =>
  client.projectList === undefined
    ? Effect.succeed([])
    : Effect.map(
        ClientFile.dataIn(client, Locations.absolute(client, client.projectList)),
        projectsIn,
      );

/** Reads the user's own files, and those of the current folder and of the projects that clients list. */
export const search = Effect.gen(function* () {
  const seen = new Set<string>();
  const unreadable: Array<string> = [];

  const entriesIn = Effect.fnUntraced(function* (client: Client, file: string) {
    // One file can be reached in several ways: a project's may even be the user's own.
    const real = yield* realPath(file);
    if (real === undefined || seen.has(real)) return [];
    seen.add(real);

    const data = yield* ClientFile.dataIn(client, file);
    if (data === undefined) unreadable.push(file);
    return Entries.all(client, data)
      .filter(({ entry }) => Entries.isDirect(entry) && !Entries.isOff(entry))
      .map(({ name }): DirectEntry => ({ client: client.name, file, entry: name }));
  });

  const among = (filesOf: (client: Client) => ReadonlyArray<string>) => {
    const all = clients.flatMap((client) => filesOf(client).map((file) => ({ client, file })));
    const found = Effect.forEach(all, ({ client, file }) => entriesIn(client, file));
    return Effect.map(found, (lists) => lists.flat());
  };

  // Any client may be run where another has worked.
  const listed = yield* Effect.forEach(clients, projectsOf);
  const projects = [...new Set(listed.flat())].slice(-maxProjects);
  return {
    /** Those that `connect` replaces. */
    ofUser: yield* among(Locations.candidatesOf),
    /** A team may share these files, so `connect` leaves them alone. */
    ofProjects: yield* among(({ projectFile }) =>
      projectFile ? [".", ...projects].map((folder) => `${folder}/${projectFile}`) : [],
    ),
    projectCount: projects.length,
    readCount: seen.size - unreadable.length,
    unreadable,
  };
});

export const describe = ({ client, file, entry }: DirectEntry): string =>
  `${client} runs mcpbridge itself (${JSON.stringify(entry)} in ${file}), so Xcode keeps asking.`;

export const projectFix = "Remove that entry by hand: `connect` does not change a project's files.";
