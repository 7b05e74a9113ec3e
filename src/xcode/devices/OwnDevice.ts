/** Gives a call its device: its checkout's own simulator, or else its turn on the destination that it shares. */
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Schedule from "effect/Schedule";
import * as Scope from "effect/Scope";
import { currentPolicy } from "../../config/ServerSpec.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import { folderOf } from "../project/Candidates.ts";
import * as Checkout from "../project/Checkout.ts";
import * as ProjectFile from "../project/ProjectFile.ts";
import type { Outcome, ToolCall } from "../ToolCall.ts";
import type { Destination } from "../workspace/OwnSelection.ts";
import { isRefused } from "../workspace/Selection.ts";
import type { Open } from "../workspace/Workspace.ts";
import { Devices } from "./Devices.ts";
import * as OtherCheckout from "./OtherCheckout.ts";
import * as Simctl from "./Simctl.ts";
import { SimulatorError } from "./Simctl.ts";

export interface Taken {
  readonly title: string;
  /** Known for a simulator that the service made. */
  readonly udid?: string;
  /** What the result should tell the agent. */
  readonly note?: string | undefined;
}

const listedWithinSeconds = 30;
const retryAfterMillis = 10 * 60_000;

/** What it acquires is kept in the call's scope, unless it fails: the call may then go on to another device. */
export const releasedOnFailure = Effect.fnUntraced(function* <A, E, R>(
  work: Effect.Effect<A, E, R>,
) {
  const scope = yield* Scope.fork(yield* Effect.scope);
  return yield* Effect.tapError(Scope.provide(work, scope), () => Scope.close(scope, Exit.void));
});

/** The root of the checkout that is to have its own simulator in place of this destination, if any is. */
const checkoutFor = Effect.fnUntraced(function* (open: Open, destination: Destination) {
  const { title, isChosen, listed } = destination;
  const isSimulator = listed.find(({ displayTitle }) => displayTitle === title)?.isSimulator;
  if (isChosen || isSimulator === false || (yield* currentPolicy).sharedSimulators) return;

  const { simulators } = (yield* (yield* Devices).stored).get();
  const haveOwn = simulators.map(({ checkout }) => checkout);
  // A call that names an identifier needs no access to its folder, and turns are safe.
  const root = yield* Effect.orElseSucceed(OtherCheckout.rootOf(open, haveOwn), () => undefined);
  const file = root && (yield* ProjectFile.nearest(Checkout.levels(folderOf(open.path), root)));
  return file && file.destination === title ? undefined : root;
});

const takeOwn = Effect.fnUntraced(function* (
  call: ToolCall,
  open: Open,
  { title, listed, switchTo }: Destination,
  checkout: string,
) {
  const devices = yield* Devices;
  const app = open.bridge.app()?.path;
  const all = yield* Simctl.list(app);
  const osVersion = listed.find(({ displayTitle }) => displayTitle === title)?.osVersion;
  const [original] = Simctl.titled(all, title, osVersion ?? undefined);
  if (original === undefined) return undefined;

  const isNew = (own: string) => all.every(({ udid }) => udid !== own);
  const { name, udid } = yield* devices.ownLike(call, app, checkout, original, all);
  yield* switchTo(name).pipe(
    Effect.retry({
      while: isRefused,
      schedule: Schedule.spaced("1 second"),
      times: listedWithinSeconds,
    }),
    Effect.catchIf(isRefused, () => {
      const message = `Xcode did not list '${name}' within ${listedWithinSeconds} s.`;
      return new SimulatorError({ message });
    }),
  );
  yield* devices.take(call, name);
  yield* devices.boot(call, app, udid);
  const note = `This checkout now has its own simulator in place of '${title}': '${name}', UDID ${udid}. It starts with no accounts or app data.`;
  return { title: name, udid, note: isNew(udid) ? note : undefined };
}, releasedOnFailure);

/** Waits for that very device. One of ours is booted here, so that it counts towards the cap. */
export const takeNamed = Effect.fnUntraced(function* (
  call: ToolCall,
  app: Simctl.App,
  title: string,
) {
  const devices = yield* Devices;
  yield* devices.take(call, title);
  const udid = (yield* devices.stored).get().simulators.find(({ name }) => name === title)?.udid;
  if (udid) yield* Effect.catchTag(devices.boot(call, app, udid), "SimulatorError", Effect.succeed);
  return { title, udid };
});

const takeShared = Effect.fnUntraced(function* (call: ToolCall, open: Open, to: Destination) {
  // Before the wait, so that a destination that has gone is refused at once.
  yield* to.switchTo(to.title);
  return yield* takeNamed(call, open.bridge.app()?.path, to.title);
});

/** When this ends, the call has the device's turn, and Xcode has the device as its destination. */
export const take: (call: ToolCall, open: Open, destination: Destination) => Outcome<Taken> =
  Effect.fnUntraced(function* (call, open, destination) {
    const { failures } = yield* Devices;
    const now = yield* AwakeClock.reader;
    for (const [root, { at }] of failures) if (now() - at > retryAfterMillis) failures.delete(root);

    const checkout = yield* checkoutFor(open, destination);
    let taken: Taken | undefined;
    if (checkout !== undefined && !failures.has(checkout)) {
      taken = yield* Effect.catchTag(
        takeOwn(call, open, destination, checkout),
        "SimulatorError",
        (error) => Effect.sync(() => void failures.set(checkout, { error, at: now() })),
      );
    }
    const cause = failures.get(checkout ?? "")?.error.message;
    const note = `This checkout could not have its own simulator, so it takes turns on '${destination.title}', where another's build may replace its app. ${cause}`;
    taken ??= { ...(yield* takeShared(call, open, destination)), note: cause && note };
    yield* destination.switchTo(taken.title);
    return taken;
  });
