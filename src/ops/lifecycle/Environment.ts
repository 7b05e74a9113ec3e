/** Which variables of the installing shell the service gets. launchd gives it next to none. */
import * as Effect from "effect/Effect";
import * as Option from "effect/Option";
import * as Record from "effect/Record";
import * as Schema from "effect/Schema";
import { delimiter, isAbsolute } from "node:path";
import * as ConfiguredServers from "../../config/ConfiguredServers.ts";
import type { ServerSpec, Source } from "../../config/ServerSpec.ts";
import type { Settings } from "../../config/Settings.ts";
import { CommandError } from "../../platform/CommandError.ts";
import * as Home from "../../platform/Home.ts";
import * as Product from "../../platform/Product.ts";

type Variables = Readonly<Record<string, string>>;

const inBothCases = (name: string) => [name, name.toLowerCase()];

export const proxyVariables = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"].flatMap(inBothCases);

const network = [
  ...proxyVariables,
  ...inBothCases("NO_PROXY"),
  "NODE_USE_ENV_PROXY",
  "NODE_USE_SYSTEM_CA",
  "NODE_EXTRA_CA_CERTS",
  "SSL_CERT_FILE",
];

const neededBy: Record<Source["kind"], ReadonlyArray<string>> = {
  xcode: ["DEVELOPER_DIR"],
  stdio: ["DEVELOPER_DIR", "LANG", ...network],
  wikijs: network,
};

const launchdPath = ["/usr/bin", "/bin", "/usr/sbin", "/sbin"];

// `npm run` and fnm add folders that last for one command or one shell.
const temporary = /\/(node_modules\/\.bin|node-gyp-bin)$|\/fnm_multishells\//;

/** Has node's own folder, so that `npx` is found even when it came from a temporary one. */
export const lastingPath = (path: string, nodeFolder: string): string => {
  const folders = path.split(delimiter).filter((each) => isAbsolute(each) && !temporary.test(each));
  return [...new Set([...folders, nodeFolder, ...launchdPath])].join(delimiter);
};

const pick = (names: ReadonlyArray<string>): Variables =>
  Object.fromEntries(
    names.toSorted().flatMap((name) => {
      const value = process.env[name];
      return value === undefined ? [] : [[name, value]];
    }),
  );

/** Makes the service keep its files where this command looks for them. */
export const forHome = Home.Home.useSync(({ state }): Variables =>
  process.env[Home.variable] ? { [Home.variable]: state } : pick(["XDG_STATE_HOME"]),
);

/** The `plain` variables may go in the plist. The `secret` ones go in a private file. */
export const carryOver = Effect.fnUntraced(function* (wanted: {
  readonly settings: Settings;
  readonly servers: ReadonlyArray<ServerSpec>;
  /** Asked for by the user. */
  readonly names: ReadonlyArray<string>;
  readonly nodeFolder: string;
}) {
  if (wanted.names.some((name) => name.includes("="))) {
    return yield* new CommandError({
      message: "--env takes a variable's name, not its value. Export it, then give only the name.",
    });
  }
  const unset = wanted.names.find((name) => process.env[name] === undefined);
  if (unset !== undefined) {
    return yield* new CommandError({
      message: `--env ${unset}: that variable is not set. Export it.`,
    });
  }

  const needed = wanted.servers.flatMap(({ source }) => neededBy[source.kind]);
  const holdsPassword = (name: string) =>
    proxyVariables.includes(name) && process.env[name]?.includes("@");
  const plain = {
    PATH: lastingPath(process.env.PATH ?? "", wanted.nodeFolder),
    ...(yield* forHome),
    ...pick(needed.filter((name) => !holdsPassword(name))),
  };
  const others = [
    ...needed,
    ...(yield* ConfiguredServers.variables(wanted.settings)),
    ...wanted.names,
  ];
  const secret = pick(others.filter((name) => !Object.hasOwn(plain, name)));
  return { plain, secret };
});

/** For `node --require`. Unlike `--env-file`, this can hold any value, and suits every Node 20. */
export const toPreload = (variables: Variables): string => {
  const all = { ...variables, [Product.secretsVariable]: Object.keys(variables).join(",") };
  return `Object.assign(process.env, ${JSON.stringify(all, null, 2)});\n`;
};

const Preloaded = Schema.fromJsonString(Schema.Record(Schema.String, Schema.String));

/** Undefined if the file is not as `toPreload` wrote it. */
export const fromPreload = (text: string): Variables | undefined =>
  Schema.decodeOption(Preloaded)(/\{.*\}/s.exec(text)?.[0] ?? "").pipe(
    Option.map(Record.remove<string, string>(Product.secretsVariable)),
    Option.getOrUndefined,
  );
