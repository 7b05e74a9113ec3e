/** `connect` and `disconnect`. */
import * as Effect from "effect/Effect";
import * as Argument from "effect/cli/Argument";
import * as Command from "effect/cli/Command";
import * as Flag from "effect/cli/Flag";
import { clientIds, clients } from "../config/clients/ClientTable.ts";
import { textFlag } from "../config/Option.ts";
import { port, server, toggle, tools } from "./Flags.ts";

const loadSetup = Effect.promise(() => import("../ops/connect/ClientSetup.ts"));

const namedClients = Argument.ChoiceWithValue(
  "client",
  clients.map((client) => [client.id, client] as const),
).pipe(Argument.withDescription(`Any of ${clientIds}`), Argument.variadic());

const force = toggle("force", "Change the file of a running client, which may undo that");

const connectFlags = {
  print: toggle("print", "Show the entries, and change no file"),
  port,
  tools,
  force,
  transport: Flag.Literals("transport", ["http", "stdio"]).pipe(
    Flag.withDescription("Write a URL or a command (default: whichever is safe for the client)"),
    Flag.withDefault(undefined),
  ),
  server: server("The server to connect to (default: the default server)"),
  name: textFlag("name", "NAME", "What to call a new entry (default: the server's name)").pipe(
    Flag.filter(
      (name) => /^[a-z\d][\w.-]*$/i.test(name),
      () => 'letters, digits, "-", "_" and ".", starting with a letter or digit',
    ),
    Flag.withDefault(undefined),
  ),
  clients: namedClients,
};

export const connect = Command.make("connect", connectFlags, (flags) =>
  Effect.flatMap(loadSetup, (ClientSetup) => ClientSetup.connect(flags)),
).pipe(
  Command.withShortDescription("Add the service to your MCP clients"),
  Command.withDescription(
    "Add the service to the named clients, or to all that are installed. An entry that runs mcpbridge itself is replaced. A wiki's key comes from WIKIJS_TOKEN, or is asked for. Each file is backed up first, and `disconnect` undoes the change.",
  ),
);

export const disconnect = Command.make(
  "disconnect",
  {
    port,
    force,
    server: server("Take out only this server (default: all)"),
    clients: namedClients,
  },
  (flags) => Effect.flatMap(loadSetup, (ClientSetup) => ClientSetup.disconnect(flags)),
).pipe(
  Command.withShortDescription("Take the service out of your MCP clients"),
  Command.withDescription(
    "Take the service out of the named clients, or out of all. An entry that `connect` replaced comes back.",
  ),
);
