/** Opens a project that an agent needs, in an Xcode that is already running. */
import * as Context from "effect/Context";
import * as Duration from "effect/Duration";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import type { FileSystem } from "effect/FileSystem";
import * as Layer from "effect/Layer";
import * as Predicate from "effect/Predicate";
import type { ChildProcessSpawner } from "effect/process/ChildProcessSpawner";
import { ServerSpec } from "../../config/ServerSpec.ts";
import type { Call } from "../../contract/Call.ts";
import { CallError, type RequestError } from "../../contract/CallError.ts";
import * as Poll from "../../platform/Poll.ts";
import * as Program from "../../platform/Program.ts";
import { realPath } from "../../platform/RealPath.ts";
import * as Json from "../../protocol/Json.ts";
import type * as JsonRpc from "../../protocol/JsonRpc.ts";
import { matchesAny } from "../../tools/Filter.ts";
import { runningXcodes } from "../discovery/Processes.ts";
import { contentOf, errorOf } from "../results/Content.ts";
import { openTool } from "../Tools.ts";
import { type Xcode, Xcodes } from "../Xcodes.ts";
import { Copies } from "./Copies.ts";
import { Listings, takesCalls } from "./Listings.ts";
import { Records } from "./Records.ts";
import { toolCall, type Workspace } from "./WorkspaceCall.ts";
import { WorkspaceError } from "./WorkspaceError.ts";

export interface Opener {
  readonly open: (path: string) => Effect.Effect<Workspace, WorkspaceError | RequestError>;
}

export const Opener = Context.Service<Opener>("xcode-mcp-bridge/Opener");

const listedWithinSeconds = 30;

const cannotOpen = (path: string, cause: string) =>
  new WorkspaceError({ _tag: "CannotOpen", path, cause });

/** The headless copy that an agent's own call of `XcodeOpenWorkspace` has opened, if it has. */
export const openedBy = Effect.fnUntraced(function* ({ params }: Call, reply: JsonRpc.Reply) {
  const content = contentOf(reply);
  const identifier = Json.string(content.get("workspaceIdentifier"));
  const said = Json.string(
    content.get("workspacePath") ?? Json.at(params.get("arguments"), "path"),
  );
  if (identifier === undefined || said === undefined) return undefined;
  return { identifier, path: (yield* realPath(said)) ?? said, isWindow: false };
});

/** `open -a` would launch an Xcode that is not running, so the app is taken from the running ones. */
const openWindow = Effect.fnUntraced(function* (xcode: Xcode, path: string) {
  const pid = String(xcode.app()?.pid ?? process.env.MCP_XCODE_PID);
  const running = (yield* runningXcodes).filter(({ isServer }) => !isServer);
  const only = running.length === 1 && xcode.app() === undefined ? running[0] : undefined;
  const app = running.find((each) => String(each.pid) === pid) ?? only;
  if (app === undefined) {
    return yield* cannotOpen(path, "It cannot tell which running Xcode it is connected to.");
  }

  const { status, stderr } = yield* Program.output("open", ["-g", "-a", app.path, path]);
  if (status !== 0) return yield* cannotOpen(path, `\`open\` said: ${stderr.trim().slice(0, 300)}`);
});

const make = Effect.gen(function* () {
  const services = yield* Effect.context<FileSystem | ChildProcessSpawner>();
  const scope = yield* Effect.scope;
  const xcodes = yield* Xcodes;
  const listings = yield* Listings;
  const { policy } = yield* ServerSpec;
  const records = yield* Records;
  const copies = yield* Copies;
  const underWay = new Map<string, Fiber.Fiber<Workspace, WorkspaceError | RequestError>>();

  const openCopy = Effect.fnUntraced(function* (xcode: Xcode, path: string) {
    const seconds = policy.callTimeoutSeconds;
    const reply = yield* Effect.timeoutOrElse(
      xcode.upstream.request(toolCall(openTool, { path })),
      {
        duration: Duration.seconds(seconds),
        orElse: () =>
          cannotOpen(path, `Xcode did not answer in ${seconds} s, and may be showing a dialog.`),
      },
    );
    const refusal = errorOf(reply);
    if (refusal !== undefined) return yield* cannotOpen(path, `Xcode said: ${refusal}`);
    copies.closeWhenUnused(path);
  });

  const open = Effect.fnUntraced(function* (path: string) {
    const isDenied = matchesAny(policy.denyTools);
    if (isDenied(openTool)) return yield* cannotOpen(path, `The tool filters deny ${openTool}.`);
    const usable = xcodes.all().filter(takesCalls);
    const xcode =
      usable.find(({ upstream }) => upstream.health().state.name !== "unresponsive") ?? usable[0];
    if (xcode === undefined) return yield* new CallError({ _tag: "WorkspaceChanged" });

    yield* Effect.logInfo(`Opening ${path}.`);
    yield* xcode.upstream.tools().has(openTool) ? openCopy(xcode, path) : openWindow(xcode, path);
    const find = Effect.map(listings.current, (all) => {
      const listed = all.filter((workspace) => workspace.path === path);
      return listed.find(({ isWindow }) => isWindow) ?? listed[0];
    });
    const opened = yield* Poll.until(
      find,
      Predicate.isNotUndefined,
      `${listedWithinSeconds} seconds`,
    );
    if (opened?.isWindow === false) {
      yield* (yield* records.ofWorkspace(opened)).update({ openedAs: opened.identifier });
    }
    return (
      opened ?? (yield* cannotOpen(path, `Xcode did not list it within ${listedWithinSeconds} s.`))
    );
  }, Effect.provide(services));

  return Opener.of({
    // Forked, so that the agents who want one path share one attempt, whichever of them gives up.
    open: Effect.fnUntraced(function* (path) {
      const attempt = Effect.acquireUseRelease(
        Effect.sync(() => copies.hold(path)),
        () => open(path),
        (release) =>
          Effect.andThen(
            Effect.sync(release),
            Effect.sync(() => underWay.delete(path)),
          ),
      );
      const fiber = underWay.get(path) ?? (yield* Effect.forkIn(attempt, scope));
      underWay.set(path, fiber);
      return yield* Fiber.join(fiber);
    }),
  });
});

export const layer = Layer.effect(Opener, make);
