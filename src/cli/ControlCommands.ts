/** `status`, `reload` and `reconnect`, which each send one request to the running service. */
import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import * as Command from "effect/cli/Command";
import * as ServiceApi from "../ops/control/ServiceApi.ts";
import * as StatusText from "../ops/control/StatusText.ts";
import { printErrorAsJson, printJson } from "../ops/Terminal.ts";
import { CommandError } from "../platform/CommandError.ts";
import { json, now, optionalArgument, port } from "./Flags.ts";

const look = Effect.fnUntraced(function* (port: number | undefined, only: string | undefined) {
  const all = yield* ServiceApi.status(yield* ServiceApi.find(port));
  if (only === undefined) return all;

  const servers = all.servers.filter(({ name }) => name === only);
  if (servers.length > 0) return { ...all, servers };
  const names = all.servers.map(({ name }) => name).join(", ");
  return yield* new CommandError({
    message: `No server is named "${only}". The service has: ${names}.`,
  });
});

export const status = Command.make(
  "status",
  { json, port, server: optionalArgument("server", "Show only this server") },
  Effect.fnUntraced(function* (flags) {
    const found = yield* look(flags.port, flags.server).pipe(printErrorAsJson(flags.json));
    yield* flags.json ? printJson(found) : Console.log(StatusText.render(found));
  }),
).pipe(
  Command.withShortDescription("Show each server's state, clients and calls"),
  Command.withDescription(
    "Show each server's state, clients and calls. Exits with 3 when the service is not running.",
  ),
);

export const reload = Command.make(
  "reload",
  { port, now },
  Effect.fnUntraced(function* (flags) {
    const service = yield* ServiceApi.find(flags.port);
    yield* Console.log(yield* ServiceApi.reload(service, flags.now));
  }),
).pipe(Command.withDescription("Apply a changed config file, leaving unchanged servers alone"));

export const reconnect = Command.make(
  "reconnect",
  {
    port,
    now,
    server: optionalArgument("server", "The server to reconnect, if not the default one"),
  },
  Effect.fnUntraced(function* (flags) {
    const service = yield* ServiceApi.find(flags.port);
    yield* Console.log(yield* ServiceApi.reconnect(service, flags.server, flags.now));
  }),
).pipe(Command.withDescription("Replace a server's child process; Xcode may ask again"));
