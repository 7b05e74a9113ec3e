/** Runs `xcrun simctl`. `app` is the Xcode whose copy of it to use, since `xcode-select` may name one that has none. */
import * as Data from "effect/Data";
import * as Effect from "effect/Effect";
import * as Schedule from "effect/Schedule";
import * as Schema from "effect/Schema";
import * as Program from "../../platform/Program.ts";
import { developerDirOf, hasMcpbridge } from "../discovery/Developer.ts";

export type App = string | undefined;

/** Why a simulator cannot be had. */
export class SimulatorError extends Data.TaggedError("SimulatorError")<{
  readonly message: string;
  /** The command was given up on, so what it began may yet be finished. */
  readonly mayFinish?: boolean;
}> {}

const run = Effect.fnUntraced(function* (app: App, ...args: Array<string>) {
  const env = app && (yield* hasMcpbridge(app)) ? { DEVELOPER_DIR: developerDirOf(app) } : {};
  const { status, stdout, stderr } = yield* Program.output("xcrun", ["simctl", ...args], env);
  if (status === 0) return stdout;
  const message = `\`simctl ${args[0]}\` failed: ${stderr.trim().replace(/\s+/g, " ").slice(-300)}`;
  return yield* new SimulatorError({ message, mayFinish: status === undefined });
});

const Listed = Schema.Struct({
  udid: Schema.String,
  name: Schema.String,
  state: Schema.String,
  isAvailable: Schema.optional(Schema.Boolean),
  deviceTypeIdentifier: Schema.optional(Schema.String),
  dataPathSize: Schema.optional(Schema.Number),
});
export type Simulator = typeof Listed.Type & { readonly runtime: string };

const decodeList = Schema.decodeEffect(
  Schema.fromJsonString(
    Schema.Struct({ devices: Schema.Record(Schema.String, Schema.Array(Listed)) }),
  ),
);

export const list = Effect.fnUntraced(function* (app: App) {
  const { devices } = yield* Effect.mapError(
    decodeList(yield* run(app, "list", "devices", "-j")),
    () => new SimulatorError({ message: "`simctl list` printed no list of devices." }),
  );
  return Object.entries(devices).flatMap(([runtime, listed]) =>
    listed.map((each): Simulator => ({ ...each, runtime })),
  );
});

/** Gives its UDID. A clone would need the user's simulator shut down. */
export const create = Effect.fnUntraced(function* (
  app: App,
  name: string,
  deviceType: string,
  runtime: string,
) {
  const printed = yield* run(app, "create", name, deviceType, runtime);
  const [udid] = /^[\dA-F]{8}(-[\dA-F]+){4}$/m.exec(printed) ?? [];
  const message = "`simctl create` printed no UDID.";
  return udid ?? (yield* new SimulatorError({ message, mayFinish: true }));
});

/** A first boot takes minutes, which is longer than a program may run, and can end before apps can be installed. */
export const boot = Effect.fnUntraced(function* (app: App, udid: string) {
  yield* Effect.retry(run(app, "bootstatus", udid, "-b"), {
    while: ({ mayFinish }) => mayFinish === true,
    times: 12,
  });
  yield* Effect.retry(run(app, "listapps", udid), {
    schedule: Schedule.spaced("1 second"),
    while: ({ mayFinish }) => !mayFinish,
    times: 60,
  });
});

const isNeedless = ({ message }: SimulatorError) =>
  /Invalid device|current state: Shutdown/.test(message);

export const shutDown = (app: App, udid: string) =>
  Effect.catchIf(run(app, "shutdown", udid), isNeedless, () => Effect.void);

export const remove = Effect.fnUntraced(function* (app: App, udid: string) {
  yield* shutDown(app, udid);
  yield* Effect.catchIf(run(app, "delete", udid), isNeedless, () => Effect.void);
});

/** A destination's title without what Xcode adds to tell namesakes, or one device's variants, apart. */
export const nameIn = (title: string): string =>
  title.replace(/ \((\d+\.\d|[\dA-F]{8}|Rosetta|arm64|x86_64|Designed for|Mac Catalyst).*$/, "");

/** Those that a destination may be. A title can say 26.4.1 where the runtime's identifier says `iOS-26-4`. */
export const titled = (all: ReadonlyArray<Simulator>, title: string, osVersion?: string) => {
  const usable = all.filter(({ isAvailable }) => isAvailable !== false);
  const exact = usable.filter(({ name, udid }) => name === title || title.includes(udid));
  if (exact.length === 1) return exact;
  const version = /\((\d+)\.(\d+)/.exec(osVersion ? `(${osVersion}` : title);
  return usable.filter(
    ({ name, runtime }) =>
      (name === title || name === nameIn(title)) &&
      (!version || `${runtime}-`.includes(`-${version[1]}-${version[2]}-`)),
  );
};
