/** Tells the user which running calls a command is waiting for. */
import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import * as Schema from "effect/Schema";
import { printable } from "../Terminal.ts";
import * as Control from "./Control.ts";
import type * as Listener from "./Listener.ts";

/** As little of the status as will do, since `install` may be replacing an older service. */
const Activity = Schema.Struct({
  servers: Schema.Array(
    Schema.Struct({
      isDraining: Schema.optional(Schema.Boolean),
      active: Schema.Array(
        Schema.Struct({
          client: Schema.String,
          name: Schema.String,
          sentAt: Schema.optional(Schema.Number),
        }),
      ),
    }),
  ),
});

const namedAtMost = 5;

/** Gives an Effect that names the calls whenever they change, and tells whether there are any. */
const makeReporter = (service: Listener.Service) => {
  let lastSaid = "";
  return Effect.gen(function* () {
    const { servers } = yield* Control.ask(service, "GET", "/status", Activity);
    const names = servers
      .flatMap(({ isDraining, active }) => (isDraining === false ? [] : active))
      .flatMap(({ client, name, sentAt }) => (sentAt === undefined ? [] : `${client}'s ${name}`));
    if (names.length === 0) return false;

    const rest = names.length > namedAtMost ? [`${names.length - namedAtMost} more`] : [];
    const list = new Intl.ListFormat("en").format([...names.slice(0, namedAtMost), ...rest]);
    const line = printable(`Waiting for ${list} to finish. Use --now to skip the wait.`);
    if (line !== lastSaid) yield* Console.error(line);
    lastSaid = line;
    return true;
  }).pipe(Effect.delay("200 millis"));
};

/** Reports while the service works on `request`. That has no time limit, so this fails if the service stops answering. */
export const during = <A, E, R>(service: Listener.Service, request: Effect.Effect<A, E, R>) =>
  Effect.raceFirst(request, Effect.forever(makeReporter(service)));

/** For before the service is stopped. One that cannot be asked is not waited for. */
export const letFinish = Effect.fnUntraced(function* (service: Listener.Service) {
  const status = yield* during(service, Control.drain(service));
  // A service from before 0.2.0 cannot hold new calls back, so wait for a moment when none runs.
  if (status === 404) yield* Effect.repeat(makeReporter(service), { while: (isBusy) => isBusy });
}, Effect.ignore());
