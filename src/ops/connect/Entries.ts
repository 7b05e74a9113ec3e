/** Finds the entries in a client's parsed file, and reads what they do. */
import * as Predicate from "effect/Predicate";
import {
  type Client,
  type Entry,
  type Layout,
  type Transport,
  urlKeys,
} from "../../config/clients/ClientTable.ts";
import * as DirectBridge from "../../config/DirectBridge.ts";
import type { Path } from "./TextEdits.ts";

export interface Found {
  readonly path: Path;
  readonly name: string;
  readonly entry: Entry;
  readonly layout: Layout;
  /** The project's folder, for an entry that holds only there. */
  readonly project: string | undefined;
}

export const valueAt = (data: unknown, path: Path): unknown =>
  path.reduce(
    (value, key) =>
      Predicate.isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined,
    data,
  );

export const objectAt = (data: unknown, path: Path): Entry => {
  const value = valueAt(data, path);
  return Predicate.isObject(value) ? value : {};
};

/** `data` without what is at `path`, or the empty objects that lead there. */
export const without = (data: Entry, [key, ...deeper]: Path): Entry => {
  if (key === undefined) return {};
  const { [key]: inner, ...others } = data;
  const kept = Predicate.isObject(inner) ? without(inner, deeper) : {};
  return Object.keys(kept).length === 0 ? others : { ...others, [key]: kept };
};

/** Cline's CLI nests the command or URL under `transport`, and reads the flat form as well. */
export const flat = (entry: Entry): Entry => {
  const { transport, ...others } = entry;
  return Predicate.isObject(transport) ? { ...transport, ...others } : entry;
};

/** The layout in which this file takes a new entry. */
export const layoutOf = (client: Client, data: unknown): Layout => {
  const section = client.newer && valueAt(data, client.newer.section);
  // An object with a "type" is a server that happens to be named like the newer section.
  const isNewer = Predicate.isObject(section) && !Predicate.isString(section.type);
  return isNewer && client.newer ? client.newer : client;
};

export const all = (client: Client, data: unknown): ReadonlyArray<Found> => {
  const within = (layout: Layout, section: Path, project?: string) =>
    Object.entries(objectAt(data, section)).flatMap(([name, entry]) =>
      Predicate.isObject(entry)
        ? [{ path: [...section, name], name, entry: flat(entry), layout, project }]
        : [],
    );
  const inProjects = (key: string) =>
    Object.keys(objectAt(data, [key])).flatMap((project) =>
      within(client, [key, project, ...client.section], project),
    );

  return [
    ...[...new Set([client, layoutOf(client, data)])].flatMap((each) => within(each, each.section)),
    ...(client.projectsKey === undefined ? [] : inProjects(client.projectsKey)),
  ];
};

export const describe = ({ name, project }: Pick<Found, "name" | "project">): string =>
  JSON.stringify(name) + (project === undefined ? "" : ` of the project ${project}`);

/** opencode writes the command as one list, and older Zed as `{ path, args }`. */
export const commandLine = ({ command, args }: Entry): ReadonlyArray<string> =>
  (Predicate.isObject(command) ? [command.path, command.args] : [command, args])
    .flat()
    .filter(Predicate.isString);

export const listsCore = (entry: Entry): boolean =>
  /\btools[ =]core\b/.test([...urlKeys.map((key) => entry[key]), ...commandLine(entry)].join(" "));

/** The keys that only an entry of one transport may have. */
export const keysOf: Record<Transport, ReadonlyArray<string>> = {
  stdio: ["command", "args", "env", "environment", "env_vars", "envFile", "cwd", "source"],
  http: [
    ...urlKeys,
    "headers",
    "http_headers",
    "requestInit",
    "oauth",
    "bearer_token_env_var",
    "env_http_headers",
    "headersHelper",
  ],
};

export const transportOf = (entry: Entry) =>
  (["stdio", "http"] as const).find((transport) => keysOf[transport].some((key) => key in entry));

export const isDirect = (entry: Entry): boolean =>
  DirectBridge.recognise(commandLine(entry)) !== undefined;

export const isOff = (entry: Entry): boolean => entry.disabled === true || entry.enabled === false;
