/** The command line. A command that has much code of its own loads it with `import()` when it runs. */
import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import * as CliConfig from "effect/cli/CliConfig";
import type * as CliError from "effect/cli/CliError";
import * as CliOutput from "effect/cli/CliOutput";
import * as Command from "effect/cli/Command";
import * as GlobalFlag from "effect/cli/GlobalFlag";
import { printable } from "../ops/Terminal.ts";
import * as Product from "../platform/Product.ts";
import { connect, disconnect } from "./ConnectCommands.ts";
import { reconnect, reload, status } from "./ControlCommands.ts";
import { doctor, selftest } from "./DoctorCommand.ts";
import { serveFlags } from "./Flags.ts";
import { install, restart, start, stop, uninstall } from "./LifecycleCommands.ts";
import { logs } from "./LogsCommand.ts";
import { stdio } from "./StdioCommand.ts";
import { call, tools, which } from "./ToolCommands.ts";

const loadService = Effect.promise(() => import("./Serve.ts"));

const root = Command.make(Product.name, serveFlags, (settings) =>
  Effect.flatMap(loadService, ({ serve }) => serve(settings)),
).pipe(
  Command.withDescription(
    "Share one Xcode mcpbridge, or any stdio MCP server, with every MCP client. With no subcommand, runs the service in the foreground.",
  ),
  Command.withSubcommands([
    install,
    uninstall,
    connect,
    disconnect,
    start,
    stop,
    restart,
    status,
    logs,
    reconnect,
    reload,
    doctor,
    selftest,
    tools,
    call,
    which,
    stdio,
  ]),
);

const describe = (error: CliError.NonShowHelpErrors) => {
  if (error._tag !== "UnrecognizedOption") return error.message.replace(/\.?$/, ".");
  const [likeliest] = error.suggestions;
  return `Unknown flag ${error.option}.${likeliest ? ` Did you mean ${likeliest}?` : ""}`;
};

/** A mistake on the command line gets one line on stderr. Effect would bury it under the whole help. */
const briefMistakes = CliOutput.layerPresenter({
  present: (event) => {
    if (event._tag !== "InvalidInvocation") return CliOutput.defaultPresenter.present(event);
    // Later errors mostly follow from the first.
    const mistake = event.errors.slice(0, 1).map(describe);
    const help = `See \`${event.commandPath.join(" ")} --help\`.`;
    return Console.error(printable([...mistake, help].join(" ")));
  },
});

const builtIns = [GlobalFlag.Help, GlobalFlag.Version, GlobalFlag.LogLevel];

export const run = Command.run(root, { version: Product.version }).pipe(
  Effect.provide([CliConfig.layer({ builtIns }), briefMistakes]),
);
