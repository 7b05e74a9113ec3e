/**
 * How long a client waits for what the catalog does not have yet. The user's approval can take
 * any time, so the clients of a server that needs it go on with what is known before they would give up.
 * The clients of another server wait for it, and get its own answer or the reason that there is none.
 */
import * as Effect from "effect/Effect";
import { CallError } from "../contract/CallError.ts";
import { Availability } from "./Availability.ts";
import { Catalog, type Contents } from "./Catalog.ts";
import { Handshake } from "./Handshake.ts";
import { ToolLister } from "./ToolLister.ts";

/** Some clients give up on `initialize` or `tools/list` after 5 seconds. */
const briefly = Effect.timeoutOption("3 seconds");

/** The rest of 25 seconds, since Codex and Claude Code allow 30. Codex never asks again. */
const whileUserApproves = Effect.timeoutOption("22 seconds");

const hasHandshake = ({ handshake }: Contents) => handshake !== undefined;
const hasTools = ({ tools }: Contents) => tools.size > 0;

export const make = Effect.gen(function* () {
  const availability = yield* Availability;
  const catalog = yield* Catalog;
  const handshake = yield* Handshake;
  const lister = yield* ToolLister;

  const awaitOtherServer = Effect.suspend(() =>
    hasHandshake(catalog.current()) || catalog.needsApproval()
      ? Effect.void
      : Effect.raceFirst(catalog.until(hasHandshake), Effect.asVoid(availability.connection)),
  );

  // A child takes calls once it has listed its tools, or once it has been too slow to.
  const awaitFirstList = Effect.andThen(availability.connection, () =>
    availability.current().state.name === "ready" || catalog.current().failure
      ? Effect.void
      : Effect.asVoid(briefly(catalog.until(hasTools))),
  );

  const awaitApproval = Effect.gen(function* () {
    const state = () => availability.current().state;
    if (hasTools(catalog.current())) {
      // A child that is starting is about to name its version, whose tools may be others.
      yield* briefly(availability.until(({ name }) => name !== "starting"));
    } else {
      yield* briefly(catalog.until(hasTools));
    }
    if (state().calls === "wait") yield* whileUserApproves(catalog.until(hasTools));
  });

  const awaitTools = Effect.gen(function* () {
    yield* awaitOtherServer;
    // Without tools an agent has nothing to call, so its asking counts as wanting the server.
    if (!hasTools(catalog.current())) yield* availability.want;
    yield* lister.catchUp;
    if (catalog.needsApproval()) return yield* awaitApproval;

    if (catalog.current().failure) yield* briefly(lister.refresh);
    else if (!hasTools(catalog.current())) yield* awaitFirstList;

    const { failure, tools } = catalog.current();
    const { state } = availability.current();
    if (failure) return yield* new CallError({ _tag: "ListFailed", reply: failure });
    if (tools.size === 0 && state.name !== "ready") {
      return yield* new CallError({ _tag: "Unavailable", state });
    }
  });

  return {
    awaitHandshake: awaitOtherServer.pipe(
      Effect.andThen(briefly(catalog.until(hasHandshake))),
      Effect.asVoid,
    ),
    awaitTools,
    discovery: awaitOtherServer.pipe(
      Effect.andThen(handshake.discover),
      Effect.map(catalog.discovery),
    ),
  };
});
