/** What several of the commands that talk to a running service take. */
import * as Console from "effect/Console";
import * as Flag from "effect/cli/Flag";
import { maxPort } from "../config/Settings.ts";
import * as OptionFlags from "./OptionFlags.ts";

export const port = OptionFlags.optional(
  "port",
  OptionFlags.integer(1, maxPort),
  "The service's port (default: the installed one)",
);

export const server = (description: string) =>
  Flag.String("server").pipe(
    Flag.withMetavar("NAME"),
    Flag.withDescription(description),
    Flag.optional,
  );

export const json = Flag.Boolean("json").pipe(
  Flag.withDescription("Print JSON instead of text"),
  Flag.withDefault(false),
);

export const printJson = (value: unknown) => Console.log(JSON.stringify(value, null, 2));
