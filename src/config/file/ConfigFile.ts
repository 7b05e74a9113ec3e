/** Reads the config file. A refusal names the line and the key, and never quotes a value. */
import * as Effect from "effect/Effect";
import * as Predicate from "effect/Predicate";
import * as Schema from "effect/Schema";
import { findNodeAtLocation, getNodePath, getNodeValue, type Node } from "jsonc-parser";
import { createHash } from "node:crypto";
import { basename, dirname } from "node:path";
import { CommandError } from "../../platform/CommandError.ts";
import * as TextFile from "../../platform/TextFile.ts";
import { policyOptions } from "../Policy.ts";
import type { ServerSpec } from "../ServerSpec.ts";
import type { Settings } from "../Settings.ts";
import * as ConfigEntry from "./ConfigEntry.ts";
import * as ConfigError from "./ConfigError.ts";
import * as Jsonc from "./Jsonc.ts";
import * as Variables from "./Variables.ts";

const maxNameLength = 64;
const usableName = /^[a-z\d][\w.-]*$/i;
const rootRoutes = "mcp sse messages healthz status metrics control assets register".split(" ");

/** A server's name is also a folder's name, on disks that may ignore case. */
export const isSameName = (one: string, other: string): boolean =>
  one.toLowerCase() === other.toLowerCase();

/** The name as written if a URL can hold it, and otherwise one like it: `@scope/tool` gives `scope-tool`. */
const toServerName = (written: string): string => {
  if (usableName.test(written) && written.length <= maxNameLength) return written;
  const words = written.match(/[a-z\d]+/gi)?.join("-") ?? "";
  const isWhole = words.length <= maxNameLength && !/(?![a-z])\p{L}/iu.test(written);
  if (isWhole) return words;

  // Names that differ only in what was left out must stay apart.
  const digest = createHash("sha256").update(written).digest("hex").slice(0, 6);
  return `${words.slice(0, 50) || "server"}-${digest}`;
};

/** Why `name` cannot be used, if it cannot. */
const whyInvalidName = (name: string): string | undefined => {
  if (name === "") return "A server's name goes into its URL, and needs a letter or digit.";
  return rootRoutes.some((route) => isSameName(route, name))
    ? `The service uses /${name.toLowerCase()} itself. Choose another name.`
    : undefined;
};

const formatVersion = 1;
const maxMegabytes = 1;
const maxServers = 64;

/** VS Code has `servers`. */
const listKeys = ["mcpServers", "servers"];

const Entries = Schema.optionalKey(Schema.Record(Schema.String, Schema.Unknown));

const Document = Schema.Struct({
  mcpServers: Entries,
  servers: Entries,
  default: Schema.optionalKey(Schema.String),
  // A string is some other program's version.
  version: Schema.optionalKey(Schema.Union([Schema.Literal(formatVersion), Schema.String])),
});

export interface ConfigFile {
  /** Those that are not disabled, in the file's order. */
  readonly servers: ReadonlyArray<ServerSpec>;
  readonly defaultName: string | undefined;
  /** The names in their `${...}`. */
  readonly variables: ReadonlyArray<string>;
  readonly warnings: ReadonlyArray<string>;
}

const empty: ConfigFile = { servers: [], defaultName: undefined, variables: [], warnings: [] };

const findRepeated = (node: Node): Jsonc.Member | undefined =>
  Jsonc.repeatedMember(node) ??
  Jsonc.members(node)
    .map(({ value }) => findRepeated(value))
    .find(Predicate.isNotUndefined);

const checkName = (name: string, earlier: ReadonlyArray<ServerSpec>) => {
  const duplicate = earlier.find((server) => isSameName(server.name, name));
  const text = duplicate
    ? `Another server already has the path /${duplicate.name}, and case does not count. Rename one.`
    : whyInvalidName(name);
  return text === undefined ? Effect.void : Effect.fail(ConfigError.at([], text));
};

/** The file may be another program's, so other keys are ignored, unless they are meant for a server. */
const decodeDocument = Effect.fnUntraced(function* (root: Node) {
  // Checked first: a file in a later format would fail the other checks in confusing ways.
  const version = findNodeAtLocation(root, ["version"])?.value;
  if (Predicate.isNumber(version) && version > formatVersion) {
    const reason = `This file is for a later release, as this one reads version ${formatVersion}. Upgrade.`;
    return yield* ConfigError.at(["version"], reason);
  }
  const misplaced = Jsonc.members(root).find(({ key }) => Object.hasOwn(policyOptions, key));
  if (misplaced !== undefined) {
    return yield* ConfigError.at([misplaced.key], "This key belongs in a server's entry.");
  }
  return yield* ConfigError.decode(Document, getNodeValue(root), "ignore");
});

const enabledEntries = (root: Node, text: string) =>
  listKeys
    .flatMap((list) => Jsonc.members(findNodeAtLocation(root, [list])))
    .map(({ key, value }) => {
      for (const words of ["args", "env", "environment"]) {
        Jsonc.numbersToText(findNodeAtLocation(value, [words]), text);
      }
      return { key, path: getNodePath(value), input: getNodeValue(value) as unknown };
    })
    .filter(({ input }) => ConfigEntry.isEnabled(input));

const interpret = Effect.fnUntraced(function* (
  root: Node,
  text: string,
  context: ConfigEntry.Context,
) {
  const document = yield* decodeDocument(root);
  const servers: Array<ServerSpec> = [];
  const variables: Array<string> = [];
  const warnings: Array<string> = [];

  for (const { key, path, input } of enabledEntries(root, text)) {
    const quoted = JSON.stringify(key);
    if (ConfigEntry.isRemote(input)) {
      warnings.push(
        `Skipped ${quoted}: clients can share a remote server as it is, so add it to each directly. For a Wiki.js, set "type": "wikijs".`,
      );
      continue;
    }
    if (servers.length === maxServers) {
      return yield* ConfigError.at(path, `At most ${maxServers} servers can be enabled.`);
    }
    const name = toServerName(key);
    const entry = yield* checkName(name, servers).pipe(
      Effect.andThen(ConfigEntry.interpret(input, context)),
      ConfigError.under(...path),
    );
    servers.push({ name, ...entry });
    variables.push(...Variables.namesIn(JSON.stringify(input)));
    if (name !== key) warnings.push(`${quoted} is served as ${name}, at /${name}/mcp.`);
  }

  const names = servers.map(({ name }) => name);
  const defaultName = document.default && toServerName(document.default);
  if (defaultName !== undefined && !names.includes(defaultName)) {
    return yield* ConfigError.at(["default"], `Expected an enabled server: ${names.join(", ")}.`);
  }
  return { servers, defaultName, variables, warnings } satisfies ConfigFile;
});

/** The node at `path`, or the nearest one above it when a key is missing. */
const nearest = (root: Node, path: ConfigError.Path): Node =>
  findNodeAtLocation(root, [...path]) ?? nearest(root, path.slice(0, -1));

const parse = Effect.fnUntraced(function* (file: string, text: string, settings: Settings) {
  const refuse = (node: Node, error: ConfigError.ConfigError) =>
    new CommandError({ message: error.describe(file, Jsonc.lineAt(text, node.offset)) });

  const root = yield* Effect.fromResult(Jsonc.parse(text)).pipe(
    Effect.mapError(
      ({ line, reason }) => new CommandError({ message: `${file}, line ${line}: ${reason}.` }),
    ),
  );
  if (root === undefined) return empty;

  const repeated = findRepeated(root);
  if (repeated !== undefined) {
    const error = ConfigError.at(
      getNodePath(repeated.value),
      "This key is given twice. Remove one.",
    );
    return yield* refuse(repeated.property, error);
  }
  const folder = dirname(file);
  const workspace = basename(folder) === ".vscode" ? dirname(folder) : undefined;
  return yield* interpret(root, text, { settings, folder, workspace }).pipe(
    Effect.mapError((error) => refuse(nearest(root, error.path), error)),
  );
});

/** `undefined` when there is no such file. */
export const read = Effect.fnUntraced(function* (file: string, settings: Settings) {
  const text = yield* TextFile.read(file, maxMegabytes);
  return text === undefined ? undefined : yield* parse(file, text, settings);
});
