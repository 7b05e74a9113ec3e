import * as Effect from "effect/Effect";
import * as Command from "effect/cli/Command";
import { json, optionalText, port } from "./Flags.ts";

const loadDoctor = Effect.promise(() => import("../ops/doctor/Doctor.ts"));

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
