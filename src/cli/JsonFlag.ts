import * as Console from "effect/Console";
import * as Flag from "effect/cli/Flag";

export const json = Flag.Boolean("json").pipe(
  Flag.withDescription("Print JSON instead of text"),
  Flag.withDefault(false),
);

export const printJson = (value: unknown) => Console.log(JSON.stringify(value, null, 2));
