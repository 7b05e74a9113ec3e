/** The simulators that the service made, and the open device sessions. No other simulator is ever shut down or deleted. */
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { join } from "node:path";
import { Home } from "../../platform/Home.ts";
import * as RecordStore from "../../platform/RecordStore.ts";
import * as Disk from "../project/Disk.ts";
import * as Simctl from "./Simctl.ts";

const maybeText = Schema.optional(Schema.String);

/** It is stored before it is made, under a name with a random part, so that it can be found after a crash. */
const Made = Schema.Struct({
  name: Schema.String,
  udid: maybeText,
  checkout: Schema.String,
  deviceType: Schema.String,
  runtime: Schema.String,
  app: maybeText,
});
export type Made = typeof Made.Type;

const Session = Schema.Struct({
  /** What Xcode knows it by: its agent's `name` for it, and a random part. */
  key: Schema.String,
  name: Schema.String,
  agent: Schema.String,
  agentName: Schema.String,
  /** Its device's title, where that is known. */
  destination: maybeText,
  app: maybeText,
});
export type Session = typeof Session.Type;

const Stored = Schema.Struct({
  format: Schema.Literal(1),
  simulators: Schema.Array(Made),
  sessions: Schema.Array(Session),
});

const folder = Home.useSync(({ state }) => join(state, "devices"));

export const open = Effect.fnUntraced(function* (server: string) {
  const empty: typeof Stored.Type = { format: 1, simulators: [], sessions: [] };
  const states = { empty, damaged: empty };
  const find = yield* RecordStore.open(join(yield* folder, server), Stored, states);
  return find("devices");
});

/** Its name counts only until its UDID is known, since the user can give that name to another. */
export const findIn = (all: ReadonlyArray<Simctl.Simulator>, made: Made) => {
  const found = all.filter(({ udid, name }) =>
    made.udid === undefined ? name === made.name : udid === made.udid,
  );
  return found.length === 1 ? found[0] : undefined;
};

/** Every server's that still exist, for the commands. */
export const existing = Effect.gen(function* () {
  const made: Array<Made> = [];
  for (const server of (yield* Disk.entries(yield* folder)) ?? []) {
    if (server.isDirectory()) made.push(...(yield* yield* open(server.name)).get().simulators);
  }
  const all = made.length > 0 ? yield* Simctl.list(made.at(-1)?.app) : [];
  return made.flatMap((each) => {
    const found = findIn(all, each);
    return found ? { ...each, ...found } : [];
  });
}).pipe(Effect.scoped);

/** For `uninstall`. Gives what happened, a line each. */
export const removeAll = existing.pipe(
  Effect.flatMap(
    Effect.forEach(({ app, udid, name }) =>
      Effect.match(Simctl.remove(app, udid), {
        onSuccess: () => `Deleted the simulator ${name}.`,
        onFailure: ({ message }) =>
          `The simulator ${name} is left, so delete it in Xcode. ${message}`,
      }),
    ),
  ),
  Effect.orElseSucceed(({ message }) => [
    `The service's simulators are left. Run this again once you have mended this: ${message}`,
  ]),
);
