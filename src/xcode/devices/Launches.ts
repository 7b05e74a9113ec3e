/** Runs and tests on the caller's device, and keeps the console, the debugger and StopProject to the caller's own app. */
import * as Effect from "effect/Effect";
import * as Json from "../../protocol/Json.ts";
import * as Replies from "../Replies.ts";
import { contentOf, errorOf, withNote } from "../results/Content.ts";
import * as Verdict from "../results/Verdict.ts";
import { argumentOf, type Run, type ToolCall, withArguments } from "../ToolCall.ts";
import * as Builds from "../workspace/Builds.ts";
import { withDestination } from "../workspace/OwnSelection.ts";
import { type Launch, upsert } from "../workspace/Records.ts";
import * as Requests from "../workspace/Requests.ts";
import type { Open } from "../workspace/Workspace.ts";
import { WorkspaceError } from "../WorkspaceError.ts";
import { Devices } from "./Devices.ts";
import * as OwnDevice from "./OwnDevice.ts";

/** From `Launch Session: Shop, ref: 7cec051200, PID: 486, State: started`. */
const sessionIn = (launchSessionInfo = "") => {
  const [, reference, pid, state] =
    /, ref: (\w+)(?:, PID: (\d+))?(?:, State: (\w+))?[^,]*$/.exec(launchSessionInfo) ?? [];
  return { reference, pid: pid ? Number(pid) : undefined, hasEnded: state === "expired" };
};

/** The workspace's latest launch, whoever made it. */
const askLatest = (open: Open) =>
  Requests.ask(open, Replies.getConsoleOutput, { tailLimit: 1 }).pipe(
    Effect.map(({ launchSessionInfo, error }) => ({ ...sessionIn(launchSessionInfo), error })),
  );

/** For a call that has the device's turn. `title` is undefined where Xcode does not name its destination. */
export const install = Effect.fnUntraced(function* (
  call: ToolCall,
  open: Open,
  title: string | undefined,
  run: Run,
) {
  const { workspace } = open;
  const installer = yield* Builds.authorOf(call);
  if (title !== undefined) {
    const device = (yield* Devices).get(title);
    device.installer = installer;
    device.isShowing = !call.traits.usesTestPlan;
  }
  yield* Effect.acquireRelease(
    Effect.sync(() => (workspace.launching = installer)),
    () => Effect.sync(() => (workspace.launching = undefined)),
  );
  return yield* run({ ...call, device: title }, open);
});

export const onDevice = (run: Run): Run =>
  withDestination(
    Effect.fnUntraced(function* (call, open, destination) {
      const taken = destination && (yield* OwnDevice.take(call, open, destination));
      const reply = yield* install(call, open, taken?.title, run);
      return taken?.note ? withNote(reply, taken.note) : reply;
    }, OwnDevice.releasedOnFailure),
  );

const launchAndRecord = Effect.fnUntraced(function* (call: ToolCall, open: Open) {
  const reply = yield* Builds.sendAndRecord(call, open);
  if (errorOf(reply) !== undefined || Verdict.failureOf(Verdict.ofRun, reply)) return reply;

  const said = Replies.launch(contentOf(reply));
  // An install in a session names no launch. Xcode has acted by now, so a failure must not escape.
  const latest = said.launchSessionReference
    ? { reference: said.launchSessionReference, pid: said.processIdentifier }
    : yield* Effect.orElseSucceed(askLatest(open), () => undefined);
  const own = {
    ...(yield* Builds.authorOf(call)),
    device: call.device,
    identifier: open.identifier,
  };
  const others = (open.record.get().launches ?? []).filter(({ agent }) => agent !== own.agent);
  const isNew = others.every(({ reference }) => reference !== latest?.reference);
  const launch = isNew ? { ...own, reference: latest?.reference, pid: latest?.pid } : own;
  yield* open.record.update({ launches: upsert(others, "agent", launch) });
  return reply;
});

/** The app is its agent's even if the call is cancelled. */
export const launch: Run = Effect.fnUntraced(function* (call, open) {
  const limit = yield* Builds.callTimeout;
  return yield* Requests.toItsEnd(call, limit, (sent) => launchAndRecord(sent, open));
});

/** Who has launched what in this workspace, as the caller sees it. What the user started is open to all. */
const launchesFor = Effect.fnUntraced(function* (call: ToolCall, { record }: Open) {
  const caller = Builds.keyOf(yield* call.caller.agent);
  const all = () => record.get().launches ?? [];
  const ifOthers = (author: Builds.Author | undefined) =>
    author?.agent === caller || author?.agent === Builds.userKey ? undefined : author;

  const own = all().find(({ agent }) => agent === caller);
  if (own?.device) (yield* Devices).touch(own.device);

  /** A launch that no record names is the user's, unless the last one's reference is unknown. */
  const authorOf = (reference: string | undefined): Launch | undefined => {
    const last = all().at(-1);
    if (reference === undefined) return last;
    return (
      all().find((each) => each.reference === reference) ?? (last?.reference ? undefined : last)
    );
  };
  return { own, all, ifOthers, authorOf };
});

const notYours = (what: string, { description }: Builds.Author, nextStep: string) =>
  new WorkspaceError({ _tag: "NotYours", what, whose: description, nextStep });

const runYourOwn = "Launch your own with RunProject.";

export const readConsole: Run = Effect.fnUntraced(function* (call, open) {
  if (argumentOf(call, "launchSessionReference")) return yield* Requests.send(call, open);
  const { own, ifOthers, authorOf } = yield* launchesFor(call, open);
  if (own?.reference !== undefined) {
    const launchSessionReference = Json.encode(own.reference);
    const ofOwn = yield* Requests.send(withArguments(call, { launchSessionReference }), open);
    if (errorOf(ofOwn) === undefined || own.identifier === open.identifier) return ofOwn;
  }

  const reply = yield* Requests.send(call, open);
  if (errorOf(reply) !== undefined) return reply;
  const { reference } = sessionIn(Replies.launch(contentOf(reply)).launchSessionInfo);
  const other = ifOthers(open.workspace.launching) ?? ifOthers(authorOf(reference));
  return other ? yield* notYours("The latest launch", other, runYourOwn) : reply;
});

/** Neither StopProject nor the debugger takes a reference, so this asks first whose app they would reach. */
const reachOwn = (stopsBuilds: boolean): Run =>
  Effect.fnUntraced(function* (call, open) {
    const { record, workspace } = open;
    const { all, ifOthers, authorOf } = yield* launchesFor(call, open);
    const othersWork = () => {
      const { mayBeBuilding, builds } = record.get();
      return ifOthers(stopsBuilds && mayBeBuilding ? builds.at(-1) : workspace.launching);
    };
    const refuseIfOthers = Effect.suspend(() => {
      const other = othersWork();
      return other ? notYours("What runs now", other, "Try again when it has ended.") : Effect.void;
    });

    // A build from before a restart may have ended since.
    if (othersWork() && workspace.turn.free.isOpen()) yield* Builds.awaitUnfinished(call, open);
    yield* refuseIfOthers;
    if (all().some(ifOthers)) {
      const { reference, hasEnded, error } = yield* askLatest(open);
      const isReopened = error !== undefined && all().at(-1)?.identifier !== open.identifier;
      const other = hasEnded || isReopened ? undefined : ifOthers(authorOf(reference));
      if (other) return yield* notYours("The running app", other, runYourOwn);
      yield* refuseIfOthers;
    }

    const reply = yield* Requests.send(call, open);
    const { processIdentifier } = Replies.launch(contentOf(reply));
    const reached = ifOthers(all().find(({ pid }) => pid && pid === processIdentifier));
    const warning = `Xcode sent this to the app of ${reached?.description}, and not to yours.`;
    return reached ? withNote(reply, warning) : reply;
  });

export const stop = reachOwn(true);
export const debug = reachOwn(false);
