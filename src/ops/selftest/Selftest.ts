/** Checks each assumption about Xcode through the running service, on a sample of its own. */
import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import { CommandError } from "../../platform/CommandError.ts";
import * as PrivateFile from "../../platform/PrivateFile.ts";
import * as Product from "../../platform/Product.ts";
import type * as Listener from "../control/Listener.ts";
import * as ServiceApi from "../control/ServiceApi.ts";
import * as Doctor from "../doctor/Doctor.ts";
import * as ReportFile from "../doctor/ReportFile.ts";
import { printable, printJson } from "../Terminal.ts";
import { assumptions } from "./Assumptions.ts";
import * as Sample from "./Sample.ts";
import { simulatorAssumptions } from "./SimulatorAssumptions.ts";
import * as Tester from "./Tester.ts";

interface Finding {
  readonly claim: string;
  readonly outcome: "holds" | "differs" | "not reached";
  readonly detail?: string;
}

const stepMinutes = 3;
const maxDetailLength = 1_000;

/** Xcode's errors may list the user's projects. A path can hold anything, so the rest of its line goes with it. */
const withoutPaths = (text: string, root: string) =>
  text.replaceAll(root, "SAMPLE").replace(/(?<=^|[^\w*]|\\n)\/.*?(?=","|"}|"]|\\n|$)/gm, "PATH");

const findXcode = Effect.fnUntraced(function* (service: Listener.Service) {
  const { servers } = yield* ServiceApi.settledStatus(service, "30 seconds");
  const server =
    servers.find(({ kind }) => kind === "xcode") ??
    servers.find(({ tools }) => tools.some(({ name }) => name === "XcodeGlob"));
  return server ?? (yield* new CommandError({ message: "The service does not share Xcode." }));
});

const checkAll = Effect.fnUntraced(function* (
  service: Listener.Service,
  withSimulators: boolean,
  show: (finding: Finding) => Effect.Effect<void>,
) {
  const { name } = yield* findXcode(service);
  const { root, main, second } = yield* Sample.make;
  // The service finds an agent's project by the folder of its process.
  const before = process.cwd();
  yield* Effect.acquireRelease(
    Effect.sync(() => process.chdir(main)),
    () => Effect.sync(() => process.chdir(before)),
  );
  const [a, b] = yield* Effect.timeout(
    Effect.all([Tester.make(service, name, main), Tester.make(service, name, second)]),
    "2 minutes",
  );

  /** While Xcode is closed or has not let the service in, a failure shows nothing about it. */
  const explain = Effect.fnUntraced(function* (outcome: Finding["outcome"], detail: string) {
    const { state } = yield* findXcode(service);
    return ["ready", "unresponsive"].includes(state.name)
      ? { outcome, detail }
      : { outcome: "not reached" as const, detail: `${state.cause} ${state.nextStep ?? ""}` };
  });

  const findings: Array<Finding> = [];
  let isCutShort = false;
  // Before the agents choose a destination of their own.
  const afterOpening = assumptions.findLastIndex(({ isEssential }) => isEssential) + 1;
  const all = assumptions.toSpliced(
    afterOpening,
    0,
    ...(withSimulators ? simulatorAssumptions : []),
  );
  for (const { claim, isEssential, minutes = stepMinutes, check } of all) {
    const { outcome, detail }: Omit<Finding, "claim"> = isCutShort
      ? { outcome: "not reached" }
      : yield* check(a, b).pipe(
          Effect.timeout(`${minutes} minutes`),
          Effect.as({ outcome: "holds" as const }),
          Effect.catch(({ _tag, message }) => {
            if (_tag === "NotReached") return explain("not reached", message);
            if (_tag !== "TimeoutError") return explain("differs", message);
            isCutShort = true;
            return explain("differs", `No answer in ${minutes} minutes.`);
          }),
        );
    isCutShort ||= isEssential === true && outcome !== "holds";
    const shown = detail && printable(withoutPaths(detail, root)).slice(0, maxDetailLength);
    findings.push({ claim, outcome, ...(shown && { detail: shown }) });
    yield* Effect.forEach(findings.slice(-1), show);
  }
  const ok = !isCutShort && findings.every(({ outcome }) => outcome !== "differs");
  return { ok, version: Product.version, ranAt: new Date().toISOString(), findings };
}, Effect.scoped);

const print = ({ outcome, claim, detail }: Finding) =>
  Console.log(`${outcome.padEnd(11)}  ${claim}.${detail ? `\n${" ".repeat(13)}${detail}` : ""}`);

export const run = Effect.fnUntraced(function* (flags: Doctor.Flags & { simulators: boolean }) {
  const service = yield* ServiceApi.find(flags.port);
  const result = yield* checkAll(
    service,
    flags.simulators,
    flags.json ? () => Effect.void : print,
  ).pipe(
    Effect.tap((result) =>
      Effect.flatMap(ReportFile.selftestFile, (file) =>
        PrivateFile.write(file, JSON.stringify(result)),
      ),
    ),
    Effect.mapError(({ message }) => new CommandError({ message: printable(message) })),
  );
  if (flags.json) yield* printJson(result);
  if (flags.reportFile !== undefined) {
    yield* ReportFile.write(flags.reportFile, yield* Doctor.examine(flags.port), flags.port);
    if (!flags.json) yield* Console.log(`Wrote ${flags.reportFile}.`);
  }
  // The findings are already printed, so this only sets the exit code.
  if (!result.ok) return yield* new CommandError({ message: "" });
});
