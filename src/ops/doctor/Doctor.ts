/** Runs every check that applies. It changes nothing, and starts no mcpbridge of its own. */
import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import { originOf } from "../../config/Settings.ts";
import type { ServerStatus } from "../../contract/Status.ts";
import { CommandError } from "../../platform/CommandError.ts";
import * as Listener from "../control/Listener.ts";
import * as ServiceApi from "../control/ServiceApi.ts";
import * as Installation from "../lifecycle/Installation.ts";
import { printJson } from "../Terminal.ts";
import * as Check from "./Check.ts";
import * as ClientChecks from "./ClientChecks.ts";
import * as ReportFile from "./ReportFile.ts";
import * as ServerChecks from "./ServerChecks.ts";
import * as ServiceChecks from "./ServiceChecks.ts";
import * as SimulatorChecks from "./SimulatorChecks.ts";
import * as XcodeChecks from "./XcodeChecks.ts";

interface Findings {
  readonly checks: ReadonlyArray<Check.Check>;
  /** Unknown unless the service has said. */
  readonly servers?: ReadonlyArray<ServerStatus>;
}

const askService = Effect.fnUntraced(
  function* (service: Listener.Service, port: number) {
    const { servers } = yield* ServiceApi.settledStatus(service, "5 seconds");
    const checks = yield* Effect.forEach(servers, (each) => ServerChecks.run(service, port, each));
    // The checks have probed each server, so its state is now up to date.
    return { servers: (yield* ServiceApi.status(service)).servers, checks: checks.flat() };
  },
  Effect.orElseSucceed(({ message }) => {
    const fix =
      "Run this as the user who started the service. If you are, run `xcode-mcp-bridge restart`.";
    return { checks: [Check.named("access").fail(message, fix)] };
  }),
);

const sharesXcode = ({ servers }: Findings, installation: Installation.Installation | undefined) =>
  servers
    ? servers.some(({ kind }) => kind === "xcode")
    : !installation?.args.some((arg) => arg === "--" || arg.startsWith("--wikijs="));

const servedXcodes = ({ servers = [] }: Findings) => servers.flatMap(({ xcodes = [] }) => xcodes);

export const examine = Effect.fnUntraced(function* (port: number | undefined) {
  const installation = yield* Installation.read;
  const address = yield* Installation.address(port);
  const listener = yield* Listener.identify(address);
  const service = listener._tag === "Service" ? listener : undefined;
  const findings: Findings = service ? yield* askService(service, address.port) : { checks: [] };

  const xcodeChecks = sharesXcode(findings, installation)
    ? [
        ...(yield* XcodeChecks.run(
          service?.pid,
          installation?.node ?? process.execPath,
          servedXcodes(findings),
        )),
        ...(yield* ClientChecks.directEntries),
      ]
    : [];

  return Check.toReport([
    ServiceChecks.node(process.versions.node),
    yield* ServiceChecks.paths(installation),
    yield* ServiceChecks.job(installation, listener),
    yield* ServiceChecks.port(address, listener),
    ...(service ? [ServiceChecks.version(service.version, installation)] : []),
    ...xcodeChecks,
    ...(yield* SimulatorChecks.run),
    ...(yield* ClientChecks.clashes),
    ClientChecks.proxy(process.env, originOf(address)),
    ...findings.checks,
    ...(yield* ClientChecks.wikiKeys(address.port, findings.servers)),
  ]);
});

export interface Flags {
  readonly json: boolean;
  readonly port: number | undefined;
  readonly reportFile: string | undefined;
}

export const run = Effect.fnUntraced(function* (flags: Flags) {
  const report = yield* examine(flags.port);
  yield* flags.json ? printJson(report) : Console.log(Check.render(report));
  if (flags.reportFile !== undefined) {
    yield* ReportFile.write(flags.reportFile, report, flags.port);
    if (!flags.json) yield* Console.log(`Wrote ${flags.reportFile}.`);
  }
  // The report is already printed, so this only sets the exit code.
  if (!report.ok) return yield* new CommandError({ message: "" });
});
