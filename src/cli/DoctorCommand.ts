import * as Effect from "effect/Effect";
import * as Command from "effect/cli/Command";
import { json, optionalText, port, toggle } from "./Flags.ts";

const loadDoctor = Effect.promise(() => import("../ops/doctor/Doctor.ts"));
const loadSelftest = Effect.promise(() => import("../ops/selftest/Selftest.ts"));

const reportFile = optionalText(
  "report",
  "FILE",
  "Also write a fuller report, to attach to a bug report",
);

export const doctor = Command.make("doctor", { json, port, reportFile }, (flags) =>
  Effect.flatMap(loadDoctor, (Doctor) => Doctor.run(flags)),
).pipe(
  Command.withShortDescription("Find what is wrong, and print the fix"),
  Command.withDescription(
    "Find what is wrong, and print the fix. Exits with 1 if a check fails. The output is safe to paste into a bug report.",
  ),
);

const simulators = toggle("simulators", "Also test on two simulators, and start a device session");

export const selftest = Command.make("selftest", { json, port, reportFile, simulators }, (flags) =>
  Effect.flatMap(loadSelftest, (Selftest) => Selftest.run(flags)),
).pipe(
  Command.withShortDescription("Check that your Xcode behaves as the service assumes"),
  Command.withDescription(
    "Check that your Xcode behaves as the service assumes. Two agents build and test a small package in a temporary folder, which takes a few minutes. Exits with 1 if an assumption differs, or the package cannot be opened.",
  ),
);
