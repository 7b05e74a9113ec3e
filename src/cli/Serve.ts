/** The root command: run the service in the foreground. */
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as Queue from "effect/Queue";
import * as Registry from "../app/Registry.ts";
import * as ServedToolsWriter from "../app/ServedToolsWriter.ts";
import { load } from "../config/ConfiguredServers.ts";
import { originOf, type Settings } from "../config/Settings.ts";
import * as Token from "../config/Token.ts";
import * as PeerOwner from "../http/auth/PeerOwner.ts";
import * as Routes from "../http/Routes.ts";
import * as Server from "../http/Sockets.ts";
import * as Backlogs from "../http/transport/OpenResponses.ts";
import * as Resumption from "../http/transport/Resumption.ts";
import * as Listener from "../ops/control/Listener.ts";
import * as Environment from "../ops/lifecycle/Environment.ts";
import * as Installation from "../ops/lifecycle/Installation.ts";
import * as Startup from "../ops/lifecycle/Startup.ts";
import { untilStopped } from "../ops/Terminal.ts";
import { CommandError } from "../platform/CommandError.ts";
import * as Log from "../platform/Log.ts";
import * as Product from "../platform/Product.ts";
import * as Shellwords from "../platform/Shellwords.ts";
import * as SystemError from "../platform/SystemError.ts";
import { Servers } from "../server/McpServer.ts";

const explainBindFailure = Effect.fnUntraced(function* (
  settings: Settings,
  { code }: Server.CannotListen,
) {
  const { host, port } = settings;
  if (code !== "EADDRINUSE") {
    const explanation = SystemError.explain({ code, message: code }, "Check --host and --port.");
    return `Cannot listen on ${host}, port ${port}: ${explanation}`;
  }
  const listener = yield* Listener.identify(settings);
  return listener._tag === "Service"
    ? `Port ${port} is already in use by this service (${Product.name} ${listener.version}, pid ${listener.pid}). Use that one at ${listener.origin}/mcp, or stop it first.`
    : `Port ${port} is already in use by another program. Find it with \`lsof -nP -iTCP:${port} -sTCP:LISTEN\`, or choose another port with --port.`;
});

/** If a `restart` is holding the port, asks it to let go. */
const bind = (settings: Settings) =>
  Server.bind(settings).pipe(
    Effect.catch(
      Effect.fnUntraced(function* (error) {
        const isReleased = error.code === "EADDRINUSE" && (yield* Listener.askForPort(settings));
        return yield* isReleased ? Server.bind(settings) : Effect.fail(error);
      }),
    ),
    Effect.catch((error) =>
      Effect.flatMap(
        explainBindFailure(settings, error),
        (message) => new CommandError({ message }),
      ),
    ),
  );

const hangUps = Effect.gen(function* () {
  const signals = yield* Queue.dropping<void>(1);
  const onSignal = () => Queue.offerUnsafe(signals, undefined);
  yield* Effect.acquireRelease(
    Effect.sync(() => process.on("SIGHUP", onSignal)),
    () => Effect.sync(() => process.off("SIGHUP", onSignal)),
  );
  return signals;
});

/** For the page, whose reader may have neither our name on the PATH nor our variables. */
const commandsFor = Effect.fnUntraced(function* (settings: Settings) {
  const { node, script } = yield* Installation.ownLauncher;
  const variables = Object.entries(yield* Environment.forHome).map((pair) => pair.join("="));
  const program = Shellwords.join([
    ...(variables.length > 0 ? ["env", ...variables] : []),
    node,
    script,
  ]);
  const options = Startup.toArguments(settings);
  const start = `${program} start ${Shellwords.join(options)}`;
  if (settings.command.length === 0) return { program, start };
  return { program, start: `(cd ${Shellwords.join([process.cwd()])} && ${start})` };
});

/** Exits even if something has not finished in 3.5 s, such as a write to a slow wiki. */
const exitInTime = Effect.sync(() => setTimeout(() => process.exit(0), 3_500).unref());

const run = Effect.fnUntraced(function* (requested: Settings) {
  const servers = yield* load(requested);
  const reloads = yield* hangUps;

  // The port comes first: a second copy must not start a child, which would raise a dialog.
  const server = yield* bind(requested);
  const settings = { ...requested, port: server.port };
  const token = yield* Token.readOrCreate;

  const services = yield* Layer.build(
    Layer.merge(Registry.layer(settings, servers), PeerOwner.layer),
  );
  yield* Effect.gen(function* () {
    yield* server.serve(yield* Routes.make(settings, token, yield* commandsFor(settings)));
    yield* Effect.logInfo(`Listening on ${originOf(settings)} (MCP at /mcp and /sse).`);
    yield* Effect.addFinalizer(() => Effect.andThen(Effect.logInfo("Stopping."), exitInTime));

    yield* ServedToolsWriter.run(settings.port);

    const registry = yield* Servers;
    return yield* Effect.forever(
      Effect.andThen(Queue.take(reloads), Effect.ignore(registry.reload(false))),
    );
  }).pipe(Effect.provide(services));
}, Effect.scoped);

export const serve = (settings: Settings) =>
  run(settings).pipe(
    // launchd's own capture of stderr never rotates, so a quiet service reports in its log alone.
    Effect.catchIf(
      () => settings.quiet,
      ({ message }) => Effect.andThen(Effect.logError(message), new CommandError({ message: "" })),
    ),
    Effect.provide(Layer.mergeAll(Log.layer(settings), Resumption.layer, Backlogs.layer)),
    untilStopped,
  );
