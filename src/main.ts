/** The only place where an Effect is run. */
import * as NodeRuntime from "@effect/platform-node/NodeRuntime";
import * as NodeServices from "@effect/platform-node/NodeServices";
import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as Predicate from "effect/Predicate";
import * as Runtime from "effect/Runtime";
import * as Root from "./cli/Root.ts";
import * as LocalHttp from "./ops/control/LocalHttp.ts";
import * as AwakeClock from "./platform/AwakeClock.ts";
import { CommandError } from "./platform/CommandError.ts";
import * as GuardedRead from "./platform/GuardedRead.ts";
import * as Home from "./platform/Home.ts";

const report = Effect.fnUntraced(function* (error: CommandError) {
  if (error.message !== "") yield* Console.error(error.message);
  process.exitCode = error.exitCode ?? 1;
});

/** Node throws this wherever a relative path is resolved, so it is explained here for all of them. */
const explainMissingFolder = (defect: unknown) =>
  Predicate.hasProperty(defect, "syscall") && defect.syscall === "uv_cwd"
    ? new CommandError({ message: "The current folder no longer exists. Change to one that does." })
    : Effect.die(defect);

/** A command may choose its exit code, even for being interrupted. */
const teardown: Runtime.Teardown = (exit, onExit) =>
  process.exitCode === undefined
    ? Runtime.defaultTeardown(exit, onExit)
    : onExit(Number(process.exitCode));

process.on("exit", GuardedRead.killIfBlocked);

Root.run.pipe(
  Effect.provide(Layer.mergeAll(AwakeClock.layer, Home.layer, NodeServices.layer, LocalHttp.layer)),
  Effect.catchDefect(explainMissingFolder),
  Effect.catchTag("CommandError", report),
  NodeRuntime.runMain({ teardown }),
);
