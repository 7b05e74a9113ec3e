/** Checks of Node, the installation, the job and the port. */
import * as Effect from "effect/Effect";
import { type Address, originOf } from "../../config/Settings.ts";
import * as Product from "../../platform/Product.ts";
import { pathExists } from "../../platform/TextFile.ts";
import * as Listener from "../control/Listener.ts";
import * as LaunchAgent from "../launchd/LaunchAgent.ts";
import * as Plist from "../launchd/Plist.ts";
import type { Installation } from "../lifecycle/Installation.ts";
import * as Startup from "../lifecycle/Startup.ts";
import * as Check from "./Check.ts";

const reinstall = "Run `xcode-mcp-bridge install` again, with the options that you use.";

const isOlder = (version: string, than: string) =>
  version.localeCompare(than, "en", { numeric: true }) < 0;

export const node = (version: string) => {
  const check = Check.named("node");
  return isOlder(version, "22.19")
    ? check.warn(
        `Node ${version} works, but 22.19 or later is recommended.`,
        "Upgrade Node, then run `xcode-mcp-bridge install` again.",
      )
    : check.ok(`Node ${version}.`);
};

export const paths = Effect.fnUntraced(function* (installation: Installation | undefined) {
  const check = Check.named("installation");
  if (installation?.manager !== "launchd") {
    return check.warn(
      "The service is not installed, so nothing starts it at login or after a crash.",
      "Run `xcode-mcp-bridge install`.",
    );
  }
  const plist = (yield* pathExists(Plist.path())) ? [] : [Plist.path()];
  const missing = [...(yield* Startup.missingPaths(installation)), ...plist];
  return missing.length > 0
    ? check.fail(`The service cannot start without ${missing.join(" and ")}.`, reinstall)
    : check.ok(`${installation.node} runs ${installation.script}.`);
});

export const job = Effect.fnUntraced(
  function* (installation: Installation | undefined, listener: Listener.Listener) {
    const check = Check.named("launchd job");
    if (installation?.manager !== "launchd") return check.skip("Nothing is installed.");

    const { isLoaded, lastExitCode } = yield* LaunchAgent.job;
    if (!isLoaded) {
      return check.fail(
        "The job is not loaded.",
        "Run `xcode-mcp-bridge start`. If this happens at every login, allow node under System Settings > General > Login Items.",
      );
    }
    if (listener._tag === "Service" || lastExitCode === undefined) return check.ok("Loaded.");
    return check.fail(
      `The job is loaded, but the service exited with code ${lastExitCode}.`,
      "Run `xcode-mcp-bridge start`, which shows what the service says as it fails.",
    );
  },
  Effect.orElseSucceed(({ message }) =>
    Check.named("launchd job").fail("Its state is unknown.", message),
  ),
);

export const port = Effect.fnUntraced(function* (address: Address, listener: Listener.Listener) {
  const check = Check.named("port");
  const origin = originOf(address);
  switch (listener._tag) {
    case "Service":
      return check.ok(`The service (pid ${listener.pid}) answers at ${origin}.`);
    case "None":
      return check.fail(`Nothing listens at ${origin}.`, "Run `xcode-mcp-bridge start`.");
    case "OtherProgram": {
      const holder = (yield* Listener.programOn(address.port)) ?? "a program";
      return check.fail(
        `Port ${address.port} is held by ${holder} that does not answer as this service.`,
        "End that program, or install with another --port. If it is the service and has hung, run `xcode-mcp-bridge restart`.",
      );
    }
  }
});

export const version = (running: string, installation: Installation | undefined) => {
  const check = Check.named("version");
  if (running === Product.version) return check.ok(`The service and this command are ${running}.`);
  if (!isOlder(running, Product.version)) {
    return check.warn(
      `The service (${running}) is newer than this command (${Product.version}).`,
      "Upgrade this copy of xcode-mcp-bridge.",
    );
  }
  return check.warn(
    `The service (${running}) is older than this command (${Product.version}).`,
    installation?.manager === "launchd" ? reinstall : "Run `xcode-mcp-bridge restart`.",
  );
};
