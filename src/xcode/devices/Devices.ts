/**
 * Each device's turn, and the life of the simulators that the service makes.
 * A call takes its workspace's turn, then its device's, and then waits for memory, so none can wait for another in a circle.
 */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as RcMap from "effect/RcMap";
import * as Semaphore from "effect/Semaphore";
import { randomBytes } from "node:crypto";
import os from "node:os";
import { basename, join } from "node:path";
import { ServerConfig } from "../../config/ServerSpec.ts";
import type { Call } from "../../contract/Call.ts";
import * as AwakeClock from "../../platform/AwakeClock.ts";
import * as Json from "../../protocol/Json.ts";
import * as Turn from "../../tools/Turn.ts";
import { Bridges } from "../discovery/Bridges.ts";
import * as Disk from "../project/Disk.ts";
import type { Author } from "../workspace/Builds.ts";
import { WorkspaceError } from "../WorkspaceError.ts";
import * as DeviceRecord from "./DeviceRecord.ts";
import type { Made } from "./DeviceRecord.ts";
import * as Simctl from "./Simctl.ts";
import { type Simulator, SimulatorError } from "./Simctl.ts";

interface Device {
  readonly turn: Turn.Turn;
  /** The last call that had its turn. */
  user?: Call;
  /** By `AwakeClock`. */
  usedAt: number;
  /** Its last user left an app or a session on it. */
  isShowing?: boolean;
  /** For one of ours: false once it is known to be shut down. */
  mayBeBooted?: boolean;
  /** A call has been given memory for it, and is not done yet. */
  isAdmitted?: boolean;
  /** The agent that last put a build on it. */
  installer?: Author;
}

const minutes = 60_000;
const idleMillis = 10 * minutes;
/** An agent may be about to look at its app, so for this long no other worktree gets its simulator's memory. */
const showingMillis = 2 * minutes;
const maxSimulators = 100;

/** A booted simulator takes up to 4 GB. macOS, Xcode and one simulator of the user's get 8. */
const maxBooted = (others: number) =>
  Math.max(1, Math.round(os.totalmem() / 2 ** 32) - 2 - Math.max(0, others - 1));

const isBooted = ({ state }: Simulator) => state !== "Shutdown";

const say = (call: Call, message: string) =>
  call.report?.({ _tag: "Progress", params: new Map([["message", Json.encode(message)]]) });

/** Such as `shop-login: iPhone 17 Pro 3fa9c2`. A namesake of the user's simulator would change that one's title. */
const newName = (checkout: string, deviceType: string) => {
  const folder = basename(checkout).replace(/^-|[^\p{L}\p{N}._-]+/gu, "_");
  const model = deviceType.replace(/.*\./, "").replaceAll("-", " ");
  return `${Array.from(folder).slice(0, 40).join("")}: ${model} ${randomBytes(3).toString("hex")}`;
};

const make = Effect.gen(function* () {
  const scope = yield* Effect.scope;
  const bridges = yield* Bridges;
  const now = yield* AwakeClock.reader;
  const stored = Effect.mapError(
    yield* DeviceRecord.open((yield* ServerConfig).name),
    (error) => new WorkspaceError({ _tag: "RecordUnreadable", error }),
  );
  const devices = new Map<string, Device>();
  const memory = Turn.make(bridges.ready);
  const makingLocks = yield* RcMap.make({ lookup: (_checkout: string) => Semaphore.make(1) });

  /** Namesakes share a turn, since a title changes when one of them comes or goes. */
  const get = (title: string): Device => {
    const name = Simctl.nameIn(title);
    const device = devices.get(name) ?? { turn: Turn.make(bridges.ready), usedAt: now() };
    devices.set(name, device);
    return device;
  };

  const touch = (title: string) => void (get(title).usedAt = now());

  /** Waits for the device's turn, and keeps it until the scope closes. */
  const take = Effect.fnUntraced(function* (call: Call, title: string) {
    const device = get(title);
    call.report?.({ _tag: "Routed", route: { device: title } });
    yield* device.turn.take(call);
    device.user = call;
    yield* Effect.addFinalizer(() => Effect.sync(() => touch(title)));
    return device;
  });

  const replace = Effect.fnUntraced(function* ({ name }: Made, by?: Made) {
    const record = yield* stored;
    const others = record.get().simulators.filter((each) => each.name !== name);
    yield* record.update({ simulators: by ? [...others, by] : others });
    return record.whyUnsaved();
  });

  /** Those of ours among `all`, under the names that they have now. */
  const oursIn = Effect.fnUntraced(function* (all: ReadonlyArray<Simulator>) {
    return (yield* stored).get().simulators.flatMap((made) => {
      const found = DeviceRecord.findIn(all, made);
      return found ? { ...found, made } : [];
    });
  });

  const create = Effect.fnUntraced(function* (made: Made) {
    const { app, name, deviceType, runtime } = made;
    if ((yield* stored).get().simulators.length >= maxSimulators) {
      return yield* new SimulatorError({ message: `The service has ${maxSimulators} already.` });
    }
    const udid = yield* Effect.gen(function* () {
      const message = yield* replace(made, made);
      if (message !== undefined) return yield* new SimulatorError({ message });
      return yield* Simctl.create(app, name, deviceType, runtime);
    }).pipe(
      Effect.tapErrorTag("SimulatorError", ({ mayFinish }) =>
        mayFinish ? Effect.void : Effect.asVoid(replace(made)),
      ),
    );
    yield* replace(made, { ...made, udid });
    yield* Effect.logInfo(`Made the simulator ${name}.`);
    return { name, udid };
  });

  /** The checkout's own simulator of the same model and runtime as `original`, which is made if need be. */
  const ownLike = Effect.fnUntraced(function* (
    call: Call,
    app: Simctl.App,
    checkout: string,
    { deviceTypeIdentifier: deviceType = "", runtime }: Simulator,
    all: ReadonlyArray<Simulator>,
  ) {
    const isLike = (made: Made) =>
      made.checkout === checkout && made.deviceType === deviceType && made.runtime === runtime;
    const pick = (listed: ReadonlyArray<Simulator>) =>
      Effect.map(oursIn(listed), (ours) => ours.find(({ made }) => isLike(made)));

    const findOrMake = Effect.gen(function* () {
      // Another workspace of this checkout may just have made it.
      const isRecorded = (yield* stored).get().simulators.some(isLike);
      const found = isRecorded ? yield* pick(yield* Simctl.list(app)) : undefined;
      if (found !== undefined) return found;
      const name = newName(checkout, deviceType);
      say(call, `Making the simulator '${name}' for this checkout`);
      return yield* create({ name, checkout, deviceType, runtime, app });
    });
    const lock = yield* RcMap.get(makingLocks, checkout);
    return (yield* pick(all)) ?? (yield* lock.withPermit(findOrMake));
  }, Effect.scoped);

  const ownCall = (method: string): Call => ({ method, params: Json.noMembers });

  const shutDown = Effect.fnUntraced(function* (app: Simctl.App, { name, udid }: Simulator) {
    if (!get(name).turn.free.isOpen()) return;
    const device = yield* take(ownCall("shutdown of an idle simulator"), name);
    yield* Simctl.shutDown(app, udid);
    device.mayBeBooted = false;
  }, Effect.scoped);

  /** Waits until one more of ours may be booted, and shuts down the idle one that was used longest ago to that end. */
  const awaitMemory = Effect.fnUntraced(function* (
    call: Call,
    app: Simctl.App,
    device: Device,
    justListed: ReadonlyArray<Simulator>,
  ) {
    const mustQueue = !memory.free.isOpen();
    yield* memory.take(call);
    let all = mustQueue ? yield* Simctl.list(app) : justListed;
    while (true) {
      const ours = yield* oursIn(all);
      const booted = ours
        .map((simulator) => ({ simulator, ...get(simulator.name) }))
        .filter(({ simulator, isAdmitted }) => isBooted(simulator) || isAdmitted)
        .sort((a, b) => a.usedAt - b.usedAt);
      const others = all.filter(isBooted).length - ours.filter(isBooted).length;
      if (booted.length < maxBooted(others)) break;

      const idle = booted.find(
        ({ turn, isShowing, usedAt }) =>
          turn.free.isOpen() && !(isShowing && now() - usedAt < showingMillis),
      );
      if (idle) yield* shutDown(app, idle.simulator);
      else call.report?.({ _tag: "Waiting", blocker: booted[0]?.user });
      yield* Effect.sleep(idle ? "100 millis" : "2 seconds");
      all = yield* Simctl.list(app);
    }
    call.report?.({ _tag: "Waiting", blocker: undefined });
    device.isAdmitted = true;
  }, Effect.scoped);

  /** For a call that has the simulator's turn. */
  const boot = Effect.fnUntraced(function* (call: Call, app: Simctl.App, udid: string) {
    const all = yield* Simctl.list(app);
    const simulator = all.find((each) => each.udid === udid);
    if (simulator === undefined) return yield* new SimulatorError({ message: "It was deleted." });
    if ((yield* oursIn(all)).some((each) => each.udid === udid)) {
      const device = get(simulator.name);
      yield* Effect.addFinalizer(() => Effect.sync(() => (device.isAdmitted = false)));
      if (!isBooted(simulator) && !device.isAdmitted) yield* awaitMemory(call, app, device, all);
      device.isAdmitted = device.mayBeBooted = true;
    }
    if (simulator.state === "Booted") return;
    say(call, `Booting the simulator '${simulator.name}'`);
    yield* Simctl.boot(app, udid);
  });

  const tidy = Effect.fnUntraced(function* (made: Made) {
    const device = get(made.name);
    const isIdle = now() - device.usedAt >= idleMillis;
    const hasGone = (yield* Disk.stat(join(made.checkout, ".git"))) === undefined;
    const isDue = hasGone || made.udid === undefined || (isIdle && device.mayBeBooted !== false);
    if (!isDue || !device.turn.free.isOpen()) return;

    const found = DeviceRecord.findIn(yield* Simctl.list(made.app), made);
    if (found === undefined) {
      device.mayBeBooted = false;
      // A `create` that was given up on may still finish.
      return (made.udid ? hasGone : isIdle) ? yield* replace(made) : undefined;
    }
    if (made.udid === undefined || made.name !== found.name) {
      return yield* replace(made, { ...made, udid: found.udid, name: found.name });
    }
    if (!hasGone) return yield* shutDown(made.app, found);
    yield* Simctl.remove(made.app, found.udid);
    yield* Effect.logInfo(`Deleted the simulator ${found.name}, whose checkout has gone.`);
    devices.delete(Simctl.nameIn(made.name));
    yield* replace(made);
  });

  const tidyAll = Effect.gen(function* () {
    for (const made of (yield* stored).get().simulators) yield* Effect.ignore(tidy(made));
  });
  yield* tidyAll.pipe(Effect.ignore, Effect.delay("30 seconds"), Effect.forever, Effect.forkScoped);

  /** By checkout: why it could not have a simulator, so that not every call waits to find that out. */
  const failures = new Map<string, { readonly error: SimulatorError; readonly at: number }>();
  /** The keys of the device sessions that end with their agents. */
  const watched = new Set<string>();

  return { scope, stored, failures, watched, get, touch, take, ownLike, boot };
});

export interface Devices extends Effect.Success<typeof make> {}

export const Devices = Context.Service<Devices>("xcode-mcp-bridge/Devices");

export const layer = Layer.effect(Devices, make);
