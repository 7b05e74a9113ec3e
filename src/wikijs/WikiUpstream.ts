/** A Wiki.js 2 site as an upstream that lives in the process. Every call uses its caller's own key. */
import * as Clock from "effect/Clock";
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as FiberSet from "effect/FiberSet";
import * as Layer from "effect/Layer";
import * as Predicate from "effect/Predicate";
import type * as Scope from "effect/Scope";
import * as Stream from "effect/Stream";
import { setFlagsFromString } from "node:v8";
import type { WikijsSource } from "../config/ServerSpec.ts";
import type { Call } from "../contract/Call.ts";
import * as State from "../contract/State.ts";
import { Upstream } from "../contract/Upstream.ts";
import { Observations } from "../platform/Observations.ts";
import * as Product from "../platform/Product.ts";
import * as Json from "../protocol/Json.ts";
import * as JsonRpc from "../protocol/JsonRpc.ts";
import { methodNotFound } from "../protocol/ProtocolError.ts";
import * as Keys from "./Keys.ts";
import * as Operations from "./Operations.ts";
import * as Session from "./Session.ts";
import { editPage, restorePage } from "./tools/EditPage.ts";
import { listPages, listTags, pageTree, searchPages } from "./tools/FindPages.ts";
import { createPage, deletePage, movePage } from "./tools/ManagePages.ts";
import { getPage, pageHistory } from "./tools/ReadPage.ts";
import type { Tool } from "./tools/WikiTool.ts";
import * as Transport from "./Transport.ts";
import type { WikiError } from "./WikiError.ts";
import * as Limits from "./WikiLimits.ts";
import * as Writer from "./Writer.ts";

const unchecked: State.State = {
  name: "starting",
  calls: "send",
  cause: "The wiki has not answered yet.",
};

/** An error's first sentence becomes the state's cause, and the rest its next step. */
const stateAfter = ({ reason, message }: WikiError): State.State => {
  if (reason !== "unreachable" && reason !== "unexpected") return State.ready;
  const [cause = message, ...nextStep] = message.split(/(?<=\.) /);
  return { name: "unresponsive", calls: "send", cause, nextStep: nextStep.join(" ") };
};

/** Whether the wiki answers, as the last probe or call found. Calls are sent whatever the state. */
const watchHealth = Effect.fnUntraced(function* (transport: Transport.Transport) {
  const { note } = yield* Observations;
  let current = { state: unchecked, stateSince: yield* Clock.currentTimeMillis };

  const enter = Effect.fnUntraced(function* (state: State.State) {
    const isNew = state.name !== current.state.name;
    current = { state, stateSince: isNew ? yield* Clock.currentTimeMillis : current.stateSince };
    if (isNew) note("otherStates", { kind: "wikijs", state: state.name });
    if (isNew && state.name === "unresponsive") yield* Effect.logWarning(State.describe(state));
  });

  const observe = <A>(exchange: Effect.Effect<A, WikiError>) =>
    exchange.pipe(
      Effect.tap(() => enter(State.ready)),
      Effect.tapError((error) => enter(stateAfter(error))),
    );

  // The probe asks for the locale: that needs no key, and only a working Wiki.js API answers it.
  const ask = Session.graphQl(transport, undefined, Limits.probeSeconds);
  const probe = ask(Operations.localeConfig, undefined).pipe(
    observe,
    Effect.ignore,
    Effect.map(() => current.state),
  );
  yield* Effect.forkScoped(probe);

  return { current: () => current, observe, probe };
});

const offered = ({ readOnly, allowDelete }: WikijsSource): ReadonlyArray<Tool> => {
  const reading = [searchPages, getPage, listPages, pageTree, listTags, pageHistory];
  const writing = [createPage, editPage, movePage, restorePage];
  if (readOnly) return reading;
  return allowDelete ? [...reading, ...writing, deletePage] : [...reading, ...writing];
};

const handshakeFor = (base: string) =>
  Json.encode({
    protocolVersion: "2025-11-25",
    capabilities: { tools: {} },
    serverInfo: { name: "wikijs", title: "Wiki.js", version: Product.version },
    instructions: `These tools reach the Wiki.js knowledge base at ${base}. Find pages with search_pages or page_tree, read them with get_page, and cite their URLs.`,
  });

const noKey = JsonRpc.failure(
  JsonRpc.Code.serverError,
  "This tool needs your Wiki.js API key. Send it in the header 'Authorization: Bearer KEY', or in 'X-Wikijs-Token' if the service's own token takes that header; with the stdio command, set WIKIJS_TOKEN. Keys are made in the wiki under Administration > API Access.",
);

const invalidParams = (message: string) => JsonRpc.failure(JsonRpc.Code.invalidParams, message);

const toolResult = (text: string, rest: object) =>
  JsonRpc.result(Json.encode({ content: [{ type: "text", text }], ...rest }));

const toReply = Effect.match({
  onSuccess: (output: object) => toolResult(JSON.stringify(output), { structuredContent: output }),
  onFailure: ({ message }: WikiError) => toolResult(message, { isError: true }),
});

export const make = Effect.fnUntraced(function* (
  source: WikijsSource,
): Effect.fn.Return<Upstream, never, Scope.Scope> {
  const transport = yield* Transport.make(source.url);
  const health = yield* watchHealth(transport);
  const keys = yield* Keys.make;
  const services = Context.make(Keys.Keys, keys).pipe(
    Context.add(Writer.WriteLocks, yield* Writer.makeLocks),
  );
  const running = yield* FiberSet.make<JsonRpc.Reply, never>();

  const handshake = handshakeFor(transport.base);
  const tools = offered(source);
  const definitions = new Map(tools.map((tool) => [tool.name, tool.definition]));

  const callTool = (tool: Tool, input: Record<string, unknown>, key: Session.Key) =>
    tool.call(input).pipe(
      Effect.scoped,
      Effect.provideServiceEffect(Session.Session, health.observe(Session.open(transport, key))),
      Effect.provideContext(services),
      Effect.tapError((error) => (error.reason === "bad-key" ? keys.forget(key) : Effect.void)),
      toReply,
    );

  /** In a fiber of its own, so that a cancelled call returns at once while a write under way finishes. */
  const detached = Effect.fnUntraced(function* (work: Effect.Effect<JsonRpc.Reply>, call: Call) {
    const fiber = yield* Effect.acquireRelease(FiberSet.run(running, work), (started) =>
      Effect.sync(() => started.interruptUnsafe()),
    );
    call.report?.({ _tag: "Sent" });
    fiber.addObserver(() => call.report?.({ _tag: "Finished" }));
    return yield* Fiber.join(fiber);
  }, Effect.scoped);

  const request = Effect.fnUntraced(function* (call: Call) {
    const name = call.tool;
    if (name === undefined) return yield* methodNotFound(call.method);
    const tool = tools.find((candidate) => candidate.name === name);
    const input = Json.decode(call.params.get("arguments")) ?? {};
    const key = call.caller?.credential;
    if (!key) return noKey;
    if (!tool) {
      return invalidParams(
        `Unknown tool '${name.slice(0, 200)}'. This wiki offers ${[...definitions.keys()].join(", ")}.`,
      );
    }
    if (!Predicate.isObject(input)) return invalidParams('"arguments" must be an object.');
    return yield* detached(callTool(tool, input, key), call);
  });

  return {
    handshake: () => handshake,
    tools: () => definitions,
    health: () => ({ ...health.current(), child: undefined, restartCount: 0, restarts: [] }),
    awaitHandshake: Effect.void,
    awaitTools: Effect.void,
    ready: Effect.void,
    request,
    events: Stream.never,
    probe: health.probe,
    reconnect: Effect.andThen(keys.clear, Effect.asVoid(health.probe)),
  };
});

/** Building the index makes much garbage, and by default V8 would keep the room that this took. */
const keepHeapSmall = Effect.sync(() =>
  setFlagsFromString("--heap-growing-percent=20 --semi-space-growth-factor=1"),
);

export const layer = (source: WikijsSource) =>
  Layer.effect(Upstream, Effect.andThen(keepHeapSmall, make(source)));
