import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import * as Command from "effect/cli/Command";
import * as Flag from "effect/cli/Flag";
import { clients } from "../config/ClientTable.ts";
import * as Disconnecting from "../service/clients/Disconnecting.ts";
import * as Saving from "../service/clients/Saving.ts";
import * as EachClient from "./EachClient.ts";
import { port } from "./ServeFlags.ts";

const server = Flag.String("server").pipe(
  Flag.withMetavar("NAME"),
  Flag.withDescription("Take out only this server (default: all)"),
  Flag.optional,
);

export const disconnect = Command.make(
  "disconnect",
  { port, server, clients: EachClient.argument },
  Effect.fnUntraced(function* (given) {
    const { done, failed } = yield* EachClient.run(
      given.clients.length > 0 ? given.clients : clients,
      (client) => Disconnecting.disconnect(client, given),
    );
    if (done.length > 0) {
      const backups = yield* Saving.backupFolder;
      yield* Console.log(
        `\nRestart any of these that is open. The earlier files are in ${backups}.`,
      );
    }
    yield* EachClient.failFor(failed, "disconnect");
    if (done.length === 0) yield* Console.log("Found no entry to take out.");
  }),
).pipe(
  Command.withShortDescription("Take the service out of your MCP clients"),
  Command.withDescription(
    "Take the service out of the named clients, or out of all. An entry that `connect` replaced comes back.",
  ),
);
