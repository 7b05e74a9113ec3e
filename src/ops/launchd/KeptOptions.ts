/** What an upgrade takes over from the installation before it: whatever this command does not set itself. */
import * as Effect from "effect/Effect";
import { delimiter } from "node:path";
import * as Option from "../../config/Option.ts";
import { policyOptions } from "../../config/Policy.ts";
import { serviceOptions, type Settings } from "../../config/Settings.ts";
import { CommandError } from "../../platform/CommandError.ts";
import * as Environment from "../lifecycle/Environment.ts";
import * as Installation from "../lifecycle/Installation.ts";
import * as Startup from "../lifecycle/Startup.ts";
import * as InstallPlan from "./InstallPlan.ts";
import * as Plist from "./Plist.ts";

/** Also gives this process the variables that its shell lacks, since the config file may refer to them. */
export const addTo = Effect.fnUntraced(function* (given: InstallPlan.Wanted) {
  const previous = yield* Installation.read;
  const { plist = "", secrets } = yield* InstallPlan.readFiles;
  const secret = secrets === undefined ? {} : Environment.fromPreload(secrets);
  if (secret === undefined || (previous === undefined && plist !== "")) {
    return yield* new CommandError({
      message:
        "The options of the installed service cannot be read, so they would be lost. Run `xcode-mcp-bridge install --reset` with all that you want.",
    });
  }
  if (previous === undefined) return given;

  const stored = Startup.fromArguments(previous.args);
  const namesServer = given.settings.command.length > 0 || given.settings.wikijsUrl !== undefined;
  const { command, wikijsUrl } = namesServer ? given.settings : stored;
  const settings: Settings = {
    ...Option.overlay(serviceOptions, stored, given.settings),
    policy: Option.overlay(policyOptions, stored.policy, given.settings.policy),
    command,
    wikijsUrl,
  };

  const variables = { ...Plist.environmentIn(plist), ...secret };
  for (const [name, value] of Object.entries(variables)) process.env[name] ??= value;
  // A server's command may lie in a folder that only the earlier shell had.
  process.env.PATH = [process.env.PATH, variables.PATH].join(delimiter);
  const [logLevel] = Option.isGiven("log-level") ? [] : Option.valuesIn(previous.args, "log-level");
  return {
    settings,
    variables: [...Object.keys(secret), ...given.variables],
    folder: namesServer ? undefined : previous.folder,
    logLevel,
  } satisfies InstallPlan.Wanted;
});
