/** Turns one entry under `mcpServers` into what to serve, and how. */
import * as Effect from "effect/Effect";
import * as Predicate from "effect/Predicate";
import * as Schema from "effect/Schema";
import * as Struct from "effect/Struct";
import { resolve } from "node:path";
import * as NodeUtil from "node:util";
import * as TextFile from "../../platform/TextFile.ts";
import { urlKeys } from "../clients/ClientTable.ts";
import * as DirectBridge from "../DirectBridge.ts";
import { column } from "../Option.ts";
import { maxCallTimeoutSeconds, type Policy, policyOptions } from "../Policy.ts";
import type { Source, StdioSource } from "../ServerSpec.ts";
import type { Settings } from "../Settings.ts";
import * as WikiUrl from "../WikiUrl.ts";
import * as ConfigError from "./ConfigError.ts";
import { expand, namesIn } from "./Variables.ts";

const withoutNul = Schema.makeFilter((value: unknown) => !String(value).includes("\0"), {
  message: "A program cannot be given a NUL character",
});

const Text = Schema.NonEmptyString.check(withoutNul);
const Word = Schema.Union([Schema.String, Schema.Boolean]).check(withoutNul);
const Variables = Schema.Record(Schema.String, Schema.NullOr(Word));
const Names = Schema.Array(Schema.NonEmptyString);
const Local = Schema.Literals(["stdio", "local"]);
const Timeout = Schema.Int.check(
  Schema.isBetween(
    { minimum: 1, maximum: maxCallTimeoutSeconds * 1000 },
    { message: "Expected seconds up to 3600, or else milliseconds. Or use callTimeoutSeconds" },
  ),
);

const optional = <Fields extends Record<string, Schema.Top>>(fields: Fields) =>
  Struct.map(fields, Schema.optionalKey);

/** The policy's keys, then those that clients write, so that a pasted entry is accepted. */
const common = optional({
  ...column(policyOptions, "schema"),
  disabled: Schema.Boolean,
  enabled: Schema.Boolean,
  timeout: Timeout,
  disabledTools: Names,
  excludeTools: Names,
  includeTools: Names,
  tools: Names,
  // The rest have no effect. Asking the user before a call stays the client's job.
  autoApprove: Schema.Unknown,
  alwaysAllow: Schema.Unknown,
  trust: Schema.Unknown,
  name: Schema.Unknown,
  description: Schema.Unknown,
  version: Schema.Unknown,
  gallery: Schema.Unknown,
  dev: Schema.Unknown,
  watchPaths: Schema.Unknown,
});

const Stdio = Schema.Struct({
  type: Schema.optionalKey(Local),
  command: Schema.Union([Text, Schema.NonEmptyArray(Text)]),
  ...optional({
    args: Schema.Array(Word),
    env: Variables,
    environment: Variables,
    envFile: Text,
    cwd: Text,
    transport: Local,
    transportType: Local,
  }),
  ...common,
});
type Stdio = typeof Stdio.Type;

const Xcode = Schema.Struct({
  type: Schema.Literal("xcode"),
  path: Schema.optionalKey(Text),
  ...common,
});

const Wikijs = Schema.Struct({
  type: Schema.Literal("wikijs"),
  url: Text,
  readOnly: Schema.optionalKey(Schema.Boolean),
  allowDelete: Schema.optionalKey(Schema.Boolean),
  ...common,
});
type Wikijs = typeof Wikijs.Type;

type Entry = Stdio | typeof Xcode.Type | Wikijs;

export interface Context {
  readonly settings: Settings;
  /** The config file's folder, where relative paths start. */
  readonly folder: string;
  /** The project that the file belongs to, when that is certain. */
  readonly workspace: string | undefined;
}

const keysOf = (input: unknown) => (Predicate.isObject(input) ? input : {});

export const isEnabled = (input: unknown) =>
  keysOf(input).disabled !== true && keysOf(input).enabled !== false;

export const isRemote = (input: unknown) => {
  const keys = keysOf(input);
  if (keys.type === "wikijs") return false;
  return /http|^sse$|^remote$/i.test(String(keys.type)) || urlKeys.some((key) => key in keys);
};

const decode = (input: unknown): Effect.Effect<Entry, ConfigError.ConfigError> => {
  const { type = "stdio" } = keysOf(input);
  if (type === "xcode") return ConfigError.decode(Xcode, input);
  if (type === "wikijs") return ConfigError.decode(Wikijs, input);
  return type === "stdio" || type === "local"
    ? ConfigError.decode(Stdio, input)
    : Effect.fail(ConfigError.at(["type"], `Expected "stdio", "xcode" or "wikijs".`));
};

const pathOf = (text: string, { folder, workspace }: Context, ...key: ConfigError.Path) =>
  Effect.map(expand(text, workspace, ...key), (path) => resolve(folder, path));

/** Cursor also takes a whole command line, such as `npx -y server`. A path may hold spaces. */
const commandWords = (written: Stdio["command"]) => {
  if (typeof written !== "string") return Effect.succeed(written);
  const command = written.trim();
  if (!/^[\w.-]+\s/.test(command)) return Effect.succeed([command]);
  return /["']/.test(command)
    ? Effect.fail(
        ConfigError.at(["command"], `Name only the program here, and the rest in "args".`),
      )
    : Effect.succeed(command.split(/\s+/));
};

const readEnvFile = Effect.fnUntraced(function* (file: string) {
  const text = yield* TextFile.read(file, 1).pipe(
    Effect.mapError(({ message }) => ConfigError.at(["envFile"], message)),
  );
  if (text === undefined) return yield* ConfigError.at(["envFile"], `${file} does not exist.`);
  return NodeUtil.parseEnv(text) as Record<string, string>;
});

const environment = Effect.fnUntraced(function* (entry: Stdio, context: Context) {
  const envFile = entry.envFile && (yield* pathOf(entry.envFile, context, "envFile"));
  const env = envFile ? { ...(yield* readEnvFile(envFile)) } : {};
  for (const key of ["environment", "env"] as const) {
    for (const [name, value] of Object.entries(entry[key] ?? {})) {
      if (value !== null) env[name] = yield* expand(String(value), context.workspace, key, name);
    }
  }
  return env;
});

const stdioSource = Effect.fnUntraced(function* (entry: Stdio, context: Context) {
  const { folder, workspace } = context;
  const words: ReadonlyArray<string> = yield* commandWords(entry.command);
  const [program = "", ...leading] = yield* Effect.forEach(words, (word) =>
    expand(word, workspace, "command"),
  );
  const args = yield* Effect.forEach(entry.args ?? [], (arg, index) =>
    expand(String(arg), workspace, "args", index),
  );
  const cwd = entry.cwd ? yield* pathOf(entry.cwd, context, "cwd") : (workspace ?? folder);
  const expanded = namesIn(JSON.stringify(entry)).flatMap((name) => process.env[name] ?? []);
  return {
    kind: "stdio",
    command: program.includes("/") ? resolve(cwd, program) : program,
    args: [...leading, ...args],
    env: yield* environment(entry, context),
    cwd,
    ...(expanded.length > 0 && { expanded }),
  } satisfies StdioSource;
});

/** A pasted `xcrun mcpbridge` entry means Xcode, with all that the service does for it. */
const preferXcode = Effect.fnUntraced(function* (source: StdioSource, settings: Settings) {
  const bridge = DirectBridge.recognise([source.command, ...source.args]);
  if (bridge === undefined) return source;

  const { DEVELOPER_DIR, ...others } = source.env;
  const [unused] = Object.keys(others);
  if (unused !== undefined) {
    const text = `The service sets mcpbridge's environment itself. Remove this; to choose an Xcode, write { "type": "xcode", "path": "/Applications/Xcode.app" }.`;
    return yield* ConfigError.at(["env", unused], text);
  }
  const app = bridge.app ?? DEVELOPER_DIR?.replace(/(\/Contents\/Developer)?\/?$/, "");
  return { kind: "xcode", path: app || settings.xcodePath } satisfies Source;
});

const wikiSource = Effect.fnUntraced(function* (entry: Wikijs, settings: Settings) {
  const written = yield* expand(entry.url, undefined, "url");
  const url = yield* Effect.fromResult(WikiUrl.parse(written)).pipe(
    Effect.mapError((reason) => ConfigError.at(["url"], reason)),
  );
  return {
    kind: "wikijs",
    url,
    readOnly: settings.wikijsReadOnly || entry.readOnly === true,
    allowDelete: entry.allowDelete ?? settings.wikijsAllowDelete,
  } satisfies Source;
});

const sourceOf = Effect.fnUntraced(function* (entry: Entry, context: Context) {
  const { settings } = context;
  if (entry.type === "wikijs") return yield* wikiSource(entry, settings);
  if (entry.type !== "xcode") {
    return yield* preferXcode(yield* stdioSource(entry, context), settings);
  }
  const path = entry.path ? yield* pathOf(entry.path, context, "path") : settings.xcodePath;
  return { kind: "xcode", path } satisfies Source;
});

/** Cline and Roo write seconds, and allow no more than this. The other clients write milliseconds. */
const longestInSeconds = 3_600;

const toSeconds = (timeout: number) =>
  timeout <= longestInSeconds ? timeout : Math.ceil(timeout / 1000);

const toolFilters = Effect.fnUntraced(function* (entry: Entry, base: Policy) {
  // Copilot writes `["*"]` for no filter, which must not undo one from the command line.
  const [key, second] = (["allowTools", "includeTools", "tools"] as const).filter(
    (key) => entry[key] !== undefined && !(key === "tools" && entry.tools?.includes("*")),
  );
  if (second !== undefined) {
    return yield* ConfigError.at([second], `"${key}" already says which tools to offer. Keep one.`);
  }
  const allowTools = (key && entry[key]) ?? base.allowTools;
  const allowsNone = key === "tools" && allowTools.length === 0;
  const denied = [base.denyTools, entry.denyTools, entry.disabledTools, entry.excludeTools];
  const denyTools = allowsNone ? ["*"] : [...new Set(denied.flatMap((names) => names ?? []))];
  return { allowTools, denyTools };
});

const policyOf = Effect.fnUntraced(function* (entry: Entry, context: Context) {
  const base = context.settings.policy;
  const toFolder = (root: string, index: number) => pathOf(root, context, "roots", index);
  return {
    ...base,
    ...(entry.timeout && { callTimeoutSeconds: toSeconds(entry.timeout) }),
    ...Struct.pick(entry, Struct.keys(base)),
    ...(yield* toolFilters(entry, base)),
    roots: entry.roots ? yield* Effect.forEach(entry.roots, toFolder) : base.roots,
  } satisfies Policy;
});

export const interpret = Effect.fnUntraced(function* (input: unknown, context: Context) {
  const entry = yield* decode(input);
  const source: Source = yield* sourceOf(entry, context);
  return { source, policy: yield* policyOf(entry, context) };
});
