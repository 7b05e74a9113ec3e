/**
 * Codex merges a project's entry into the user's own of the same name, key by key. If one of them
 * has a URL and the other a command, it will not start in that project.
 */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import { dirname, join } from "node:path";
import { type Client, clients } from "../../config/clients/ClientTable.ts";
import * as ClientFile from "./ClientFile.ts";
import * as DirectEntries from "./DirectEntries.ts";
import * as Entries from "./Entries.ts";
import * as Locations from "./Locations.ts";

const withParents = (folder: string): ReadonlyArray<string> =>
  folder === dirname(folder) ? [folder] : [folder, ...withParents(dirname(folder))];

/** With no deadline, since a file that is slow to read may still clash. */
const realPath = (path: string) =>
  FileSystem.use((fs) => fs.realPath(path)).pipe(Effect.orElseSucceed(() => undefined));

const entriesIn = Effect.fnUntraced(function* (client: Client, file: string) {
  const found = Entries.all(client, yield* ClientFile.dataIn(client, file));
  return found.map(({ name, entry }) => ({ file, name, transport: Entries.transportOf(entry) }));
});

/** Those that the client would merge with the user's own: in this folder, in the projects that it lists, and above them. */
export const projectEntries = Effect.fnUntraced(function* (client: Client) {
  const { mergesProjects, projectFile } = client;
  if (!mergesProjects || projectFile === undefined) return [];

  const folders = [process.cwd(), ...(yield* DirectEntries.projectsOf(client))];
  const paths = new Set(folders.flatMap(withParents).map((folder) => join(folder, projectFile)));
  const own = yield* Effect.forEach(Locations.candidatesOf(client), realPath);
  const files = (yield* Effect.forEach(paths, realPath)).flatMap((file) =>
    file === undefined || own.includes(file) ? [] : file,
  );
  return (yield* Effect.forEach(new Set(files), (file) => entriesIn(client, file))).flat();
});

/** Each project's entry that keeps its client from starting there. */
export const search = Effect.forEach(
  clients.filter(({ mergesProjects }) => mergesProjects),
  Effect.fnUntraced(function* (client) {
    const own = yield* entriesIn(client, (yield* Locations.find(client)).main);
    return (yield* projectEntries(client)).flatMap(({ file, name, transport }) => {
      const ownTransport = own.find((each) => each.name === name)?.transport;
      return transport && ownTransport && transport !== ownTransport ? { client, file, name } : [];
    });
  }),
).pipe(Effect.map((lists) => lists.flat()));
