/** A device session is its agent's alone, stays with the Xcode and device that it began on, and ends with its agent. */
import * as Effect from "effect/Effect";
import * as Scope from "effect/Scope";
import { randomBytes } from "node:crypto";
import { currentPolicy } from "../../config/ServerSpec.ts";
import type { Agent } from "../../contract/Call.ts";
import * as Json from "../../protocol/Json.ts";
import type * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import { type Bridge, Bridges, takesCalls } from "../discovery/Bridges.ts";
import * as Project from "../project/Project.ts";
import * as Replies from "../Replies.ts";
import { contentOf, errorOf, resultOf, withNote } from "../results/Content.ts";
import {
  type Outcome,
  type Run,
  type Services,
  textArgument,
  type ToolCall,
  withArguments,
} from "../ToolCall.ts";
import * as Builds from "../workspace/Builds.ts";
import { patience } from "../workspace/Listings.ts";
import { type Destination, withDestination } from "../workspace/OwnSelection.ts";
import { upsert } from "../workspace/Records.ts";
import * as Requests from "../workspace/Requests.ts";
import { type Open, Workspaces } from "../workspace/Workspace.ts";
import { WorkspaceError } from "../WorkspaceError.ts";
import type { Session } from "./DeviceRecord.ts";
import { Devices } from "./Devices.ts";
import * as Launches from "./Launches.ts";
import * as OwnDevice from "./OwnDevice.ts";
import * as Simctl from "./Simctl.ts";

const stored = Devices.use((devices) => devices.stored);
const sessions = Effect.map(stored, (record) => record.get().sessions);

const save = Effect.fnUntraced(function* (session: Session) {
  yield* (yield* stored).update({ sessions: upsert(yield* sessions, "key", session) });
});

const forget = Effect.fnUntraced(function* ({ key }: Session) {
  const others = (yield* sessions).filter((each) => each.key !== key);
  yield* (yield* stored).update({ sessions: others });
  (yield* Devices).watched.delete(key);
});

const bridgeOf = ({ app }: Session) =>
  Bridges.useSync(({ all }) => all().find((bridge) => bridge.app()?.path === app));

const endUnasked = Effect.fnUntraced(function* (session: Session) {
  const bridge = yield* bridgeOf(session);
  const call = Replies.toCall(Replies.endSession, { interactionSessionKey: session.key });
  if (bridge !== undefined) {
    const request = Effect.andThen(bridge.untilTakingCalls, bridge.upstream.request(call));
    yield* Effect.ignore(Effect.timeout(request, yield* Builds.callTimeout));
  }
  yield* forget(session);
});

/** Agents also go when the service stops. The wait keeps their sessions for them through a restart. */
const endWith = Effect.fnUntraced(function* (agent: Agent, session: Session) {
  const { watched, scope } = yield* Devices;
  if (agent.isOneShot || watched.has(session.key)) return;
  watched.add(session.key);
  const end = Effect.suspend(() => (watched.has(session.key) ? endUnasked(session) : Effect.void));
  const services = yield* Effect.context<Services>();
  const endSoon = end.pipe(
    Effect.ignore,
    Effect.delay("500 millis"),
    Effect.provideContext(services),
  );
  yield* Scope.addFinalizer(yield* agent.scope, Effect.forkIn(endSoon, scope));
});

const startAgain =
  "Start a session with DeviceInteractionStartWorkspaceSession, call DeviceInteractionInstallAndRun, and look at the screen before you go on.";

const refuse = (cause: string) => new WorkspaceError({ _tag: "NoSession", cause });

/** The caller's session that the call names, by its key or its name, and the call as Xcode takes it. */
const find = Effect.fnUntraced(function* (call: ToolCall, argument = "interactionSessionKey") {
  const given = textArgument(call, argument) ?? "";
  const agent = yield* call.caller.agent;
  const named = (yield* sessions).filter(({ key, name }) => key === given || name === given);
  const own = named.filter((each) => each.agent === Builds.keyOf(agent));
  const [session] = own;
  if (own.length > 1) {
    const keys = own.map(({ key }) => `'${key}'`).join(" or ");
    return yield* refuse(`You have several sessions of that name. Pass ${keys}.`);
  }
  if (session === undefined) {
    const whose = named[0] ? `is ${named[0].agentName}'s` : "has ended, or never began";
    return yield* refuse(`The session '${given.slice(0, 200)}' ${whose}. ${startAgain}`);
  }
  const bridge = yield* bridgeOf(session);
  if (bridge === undefined) {
    yield* forget(session);
    return yield* refuse(`The session's Xcode has quit. ${startAgain}`);
  }
  yield* endWith(agent, session);
  return { session, bridge, sent: withArguments(call, { [argument]: Json.encode(session.key) }) };
});

/** The call is not repeated in a new session, where the screen may be another. */
const explainLapse = Effect.fnUntraced(function* (session: Session, reply: JsonRpc.Reply) {
  if (!Replies.errors.sessionLapsed.test(errorOf(reply) ?? "")) return reply;
  yield* forget(session);
  return Mcp.toolError(
    `The session '${session.name}' has lapsed, as Xcode lets one do after a few idle minutes or a long build, so this call did nothing. ${startAgain}`,
  );
});

/** Xcode's own refusal gives away the other session's key. */
const explainInUse = Effect.fnUntraced(function* (own: Session, reply: JsonRpc.Reply) {
  const key = Replies.errors.deviceInUse.exec(errorOf(reply) ?? "")?.[1];
  const holder = (yield* sessions).find((each) => each.key === key);
  if (holder === undefined) return reply;
  return Mcp.toolError(
    holder.agent === own.agent
      ? `A device has one session at a time, and this one has your session '${key}'. Use that, or end it first.`
      : `A device has one session at a time, and this one has ${holder.agentName}'s. Try again when that has ended, or pass another simulator as the deviceIdentifier.`,
  );
});

const simulatorsOf = Effect.fnUntraced(function* (bridge: Bridge) {
  const { sharedSimulators } = yield* currentPolicy;
  const all = Effect.orElseSucceed(Simctl.list(bridge.app()?.path), () => []);
  return sharedSimulators ? [] : yield* all;
});

const titleOf = (all: ReadonlyArray<Simctl.Simulator>, udid = "", destination?: Destination) =>
  destination?.listed.find(
    ({ displayTitle, osVersion }) =>
      Simctl.titled(all, displayTitle, osVersion ?? undefined)[0]?.udid === udid,
  )?.displayTitle ?? all.find((each) => each.udid === udid)?.name;

/** Xcode matches a name loosely, and could pick another checkout's simulator, so it is given a UDID where one is known. */
const takeDevice = Effect.fnUntraced(function* (
  call: ToolCall,
  bridge: Bridge,
  open?: Open,
  destination?: Destination,
) {
  const app = bridge.app()?.path;
  const given = textArgument(call, "deviceIdentifier") ?? "";
  const all = yield* simulatorsOf(bridge);
  const byUdid = all.filter(({ udid }) => udid === given.toUpperCase());
  const [named, namesake] = byUdid.length > 0 ? byUdid : Simctl.titled(all, given);
  const owed = destination?.title.toLowerCase() ?? "";
  const isListed = destination?.listed.some(({ displayTitle }) => displayTitle === given);
  const meansOwed =
    named || isListed
      ? [owed, Simctl.nameIn(owed)].includes(given.toLowerCase())
      : owed.includes(given.toLowerCase());

  let taken: Partial<OwnDevice.Taken> = {};
  if (open && destination && meansOwed) {
    taken = yield* OwnDevice.take(call, open, destination);
    const [only, other] = Simctl.titled(all, taken.title ?? "");
    taken = { ...taken, udid: taken.udid ?? (other ? undefined : only?.udid) };
  } else if (named && !namesake) {
    const title = titleOf(all, named.udid, destination) ?? named.name;
    taken = { ...(yield* OwnDevice.takeNamed(call, app, title)), udid: named.udid };
    // Should Xcode switch to the session's device by itself, that would pass for the user's choice.
    if (destination) yield* Effect.ignore(destination.switchTo(title));
  }
  // Otherwise the first install times out. If this fails, Xcode tries for itself.
  if (taken.udid) yield* Effect.ignore((yield* Devices).boot(call, app, taken.udid));
  return { ...taken, title: taken.title ?? (isListed ? given : undefined), all };
});

const begin = Effect.fnUntraced(function* (
  call: ToolCall,
  bridge: Bridge,
  open?: Open,
  destination?: Destination,
) {
  const devices = yield* Devices;
  const agent = yield* call.caller.agent;
  const { title, udid, note, all } = yield* takeDevice(call, bridge, open, destination);
  const name = (textArgument(call, "sessionIdentifier") ?? "").slice(0, 100);
  const session: Session = {
    // Xcode refuses a name that anyone has used lately.
    key: `${name} ${randomBytes(4).toString("hex")}`,
    name,
    agent: Builds.keyOf(agent),
    agentName: agent.name,
    destination: title,
    app: bridge.app()?.path,
  };
  for (const old of yield* sessions) {
    const isSame = old.agent === session.agent && old.name === name && old.destination === title;
    if (isSame) yield* endUnasked(old);
  }

  const send = Effect.fnUntraced(function* (sent: ToolCall) {
    const reply = yield* open ? Requests.send(sent, open) : bridge.upstream.request(sent);
    if (errorOf(reply) !== undefined) return yield* explainInUse(session, reply);
    const { deviceUUID, interactionSessionKey: key = session.key } = Replies.session(
      contentOf(reply),
    );
    const begun = { ...session, key, destination: title ?? titleOf(all, deviceUUID, destination) };
    const isOurs = (yield* stored).get().simulators.some((each) => each.udid === deviceUUID);
    if (udid ? deviceUUID?.toUpperCase() !== udid : isOurs) {
      yield* endUnasked(begun);
      return Mcp.toolError(
        `Xcode began the session on another device than you meant, ${deviceUUID}, so it has been ended. Pass a title from XcodeListRunDestinations as the deviceIdentifier.`,
      );
    }
    yield* save(begun);
    yield* endWith(agent, begun);
    if (begun.destination) devices.get(begun.destination).isShowing = true;
    return note ? withNote(reply, note) : reply;
  });
  const renamed = withArguments(call, {
    sessionIdentifier: Json.encode(session.key),
    ...(udid && { deviceIdentifier: Json.encode(udid) }),
  });
  return yield* Requests.toItsEnd(renamed, yield* Builds.callTimeout, send);
}, OwnDevice.releasedOnFailure);

export const start: Run = withDestination((call, open, destination) =>
  begin(call, open.bridge, open, destination),
);

/** The tool takes no workspace, but the agent's tells which Xcode and which simulator are its own. */
export const startAlone = Effect.fnUntraced(function* (call: ToolCall) {
  const open = yield* Effect.gen(function* () {
    const project = yield* Project.of(call, "tabIdentifier");
    const workspace = yield* (yield* Workspaces).get(project.path);
    yield* workspace.turn.take(call);
    return yield* workspace.findOrOpen(call, project);
  }).pipe(Effect.catchTag("WorkspaceError", () => Effect.undefined));
  if (open !== undefined && Requests.offers(open, call)) {
    yield* Builds.awaitUnfinished(call, open);
    return yield* start(call, open);
  }
  const able = (yield* Bridges).all().filter(({ upstream }) => upstream.tools().has(call.tool));
  const bridge = able.find(takesCalls) ?? able[0];
  return yield* bridge ? begin(call, bridge) : (yield* Bridges).request(call);
});

export const installAndRun: Run = Effect.fnUntraced(function* (given, open) {
  const { session, bridge, sent } = yield* find(given);
  if (bridge !== open.bridge) {
    return yield* refuse(`That session is in another Xcode than ${open.path}. ${startAgain}`);
  }
  const run = withDestination(
    Effect.fnUntraced(function* (call, _open, destination) {
      const title = call.selection?.destination ?? session.destination ?? destination?.title;
      if (destination && title) {
        yield* OwnDevice.take(call, open, { ...destination, title, isChosen: true });
      }
      return yield* Launches.install(call, open, title, Launches.launch);
    }, OwnDevice.releasedOnFailure),
  );
  return yield* explainLapse(session, yield* run(sent, open));
});

/** A tap waits for the device's turn, since it would spoil a test run. */
export const synthesize: (call: ToolCall) => Outcome = Effect.fnUntraced(function* (call) {
  const { session, bridge, sent } = yield* find(call, "interactSessionKey");
  const { destination } = session;
  const device = destination ? yield* (yield* Devices).take(call, destination) : undefined;
  if (device) device.isShowing = true;
  const reply = yield* Requests.toItsEnd(sent, yield* patience, bridge.upstream.request);
  const { installer } = device ?? {};
  if (!installer || installer.agent === session.agent || errorOf(reply) !== undefined) {
    return yield* explainLapse(session, reply);
  }
  const note = `The last build on this device is from ${installer.description}. DeviceInteractionInstallAndRun puts yours there.`;
  return withNote(reply, note);
});

export const end: (call: ToolCall) => Outcome = Effect.fnUntraced(function* (call) {
  const given = textArgument(call, "interactionSessionKey");
  if ((yield* sessions).every(({ key, name }) => key !== given && name !== given)) {
    return resultOf(Json.encode({ userMessage: "Session doesn't exist anymore" }));
  }
  const { session, bridge, sent } = yield* find(call);
  const reply = yield* bridge.upstream.request(sent);
  if (errorOf(reply) === undefined) yield* forget(session);
  if (session.destination) (yield* Devices).get(session.destination).isShowing = false;
  return reply;
});
