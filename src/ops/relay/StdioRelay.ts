/** MCP on stdin and stdout, carried to the running service. Every request gets a reply, service or no service. */
import type * as Cause from "effect/Cause";
import * as Console from "effect/Console";
import * as Effect from "effect/Effect";
import * as Queue from "effect/Queue";
import * as Result from "effect/Result";
import { Stdio } from "effect/Stdio";
import * as Stream from "effect/Stream";
import { randomUUID } from "node:crypto";
import { setFlagsFromString } from "node:v8";
import * as ServedTools from "../../config/ServedTools.ts";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import * as Limits from "../../protocol/Limits.ts";
import * as Lines from "../../protocol/Lines.ts";
import * as Outline from "../../protocol/Outline.ts";
import * as Payload from "../../protocol/Payload.ts";
import { invalidMessage, ProtocolError } from "../../protocol/ProtocolError.ts";
import * as Installation from "../lifecycle/Installation.ts";
import * as Offline from "./Offline.ts";
import * as Replay from "./Replay.ts";
import * as ServiceLink from "./ServiceLink.ts";

/** How long to wait for replies after stdin closes, as it does at once in `echo … | stdio`. */
const lastRepliesWait = "30 seconds";

/** Each client keeps a relay running. With V8's defaults it grows by 30 MB over its first 2,000 calls. */
const keepMemoryLow = Effect.sync(() =>
  setFlagsFromString("--no-turbofan --no-maglev --semi-space-growth-factor=1"),
);

/** The id of a request that is too large to parse, so that its sender can still get an error. */
const idIn = (outline: Buffer) => {
  const id = Json.at(Json.parse(outline), "id");
  return JsonRpc.isId(id) ? id : JsonRpc.nullId;
};

export const run = Effect.fnUntraced(function* (
  port: number | undefined,
  server: string | undefined,
  tools = "all",
) {
  yield* keepMemoryLow;
  // A client may start us in a folder that has since been deleted.
  const folder = Result.getOrElse(Result.try(process.cwd), () => "");
  const agent = { adapter: randomUUID(), folder, tools };
  // Looked up for each connection, since a new install may move the service.
  const target = Effect.map(Installation.address(port), (address) => ({ address, server, agent }));

  const stdio = yield* Stdio;
  const parentPid = process.ppid;
  const output = yield* Queue.bounded<Json.Json, Cause.Done>(16);
  const replay = Replay.make();
  const unanswered = new Map<string, JsonRpc.Request>();
  /** Requests whose POST failed, and that got an error for it, though they may have reached the service. */
  const givenUp = new Set<string>();

  let lastTarget: ServiceLink.Target | undefined;
  let hasWarned = false;

  const write = (messages: ReadonlyArray<Json.Json>) =>
    Effect.asVoid(Queue.offerAll(output, messages));

  const refuse = (id: Json.Json, { reply }: ProtocolError) =>
    write([JsonRpc.encodeResponse(id, reply)]);

  const settle = (id: Json.Json | undefined) => {
    const key = id === undefined ? "" : JsonRpc.idKey(id);
    const request = unanswered.get(key);
    unanswered.delete(key);
    return request;
  };

  const fail = (requests: ReadonlyArray<JsonRpc.Request>, message: string) =>
    Effect.forEach(requests, ({ id }) =>
      settle(id)
        ? write([JsonRpc.encodeResponse(id, JsonRpc.failure(JsonRpc.Code.internal, message))])
        : Effect.void,
    ).pipe(Effect.asVoid);

  const noteFromService = (message: JsonRpc.Message) => {
    if (message._tag === "Response") {
      const request = settle(message.id);
      if (request !== undefined && message.reply._tag === "Result") replay.remember(request);
    } else if (message._tag === "Notification") {
      const listen = settle(Replay.acknowledgedId(message));
      if (listen !== undefined) replay.keepListening(listen);
    }
  };

  const isSecondReply = (message: JsonRpc.Message) =>
    message._tag === "Response" && givenUp.delete(JsonRpc.idKey(message.id));

  const fromService = (json: Json.Json) => {
    if (Json.isArray(json)) {
      const replies = Json.elements(json).map(JsonRpc.decode);
      if (replies.some(isSecondReply)) return Effect.void;
      replies.forEach(noteFromService);
      return write([json]);
    }
    const message = JsonRpc.decode(json);
    if (isSecondReply(message)) return Effect.void;
    const instead = replay.intercept(message);
    if (instead === undefined) noteFromService(message);
    return write(instead ?? [json]);
  };

  const currentConnection = yield* ServiceLink.keep(
    Effect.map(target, (found) => (lastTarget = found)),
    {
      onMessage: fromService,
      onOpen: (connection) => Effect.forEach(replay.messages(), connection.post, { discard: true }),
      onClose: Effect.suspend(() => {
        givenUp.clear();
        return fail([...unanswered.values()], ServiceLink.lost().message);
      }),
    },
  );

  const noteCancellation = (message: JsonRpc.Message) => {
    const id = JsonRpc.cancelledId(message);
    if (id === undefined) return;
    settle(id);
    replay.stopListening(id);
  };

  const answerOffline = Effect.fnUntraced(function* (
    payload: Payload.Payload,
    error: ServiceLink.ConnectionError,
  ) {
    const { address } = lastTarget ?? (yield* target);
    // A refusal, such as of an unknown server, is the service's own answer.
    const message =
      payload._tag === "Request" && error.reason._tag !== "Refused"
        ? Offline.answer(payload, yield* ServedTools.read(address.port, server), tools === "core")
        : undefined;
    if (message === undefined) return yield* fail(Payload.requestsOf(payload), error.message);

    noteFromService(message);
    yield* write([JsonRpc.encode(message)]);
    if (!hasWarned) yield* Console.error(error.message);
    hasWarned = true;
  });

  const forward = Effect.fnUntraced(function* (payload: Payload.Payload, line: Json.Json) {
    const requests = Payload.requestsOf(payload);
    const repeated = requests.find(({ id }) => unanswered.has(JsonRpc.idKey(id)));
    if (repeated !== undefined) {
      for (const { id } of requests) {
        yield* refuse(id, new ProtocolError({ _tag: "IdInUse", id: repeated.id }));
      }
      return;
    }

    Payload.messagesOf(payload).forEach(noteCancellation);
    const connection = yield* Effect.result(currentConnection);
    for (const request of requests) {
      unanswered.set(JsonRpc.idKey(request.id), request);
      givenUp.delete(JsonRpc.idKey(request.id));
    }
    if (Result.isFailure(connection)) return yield* answerOffline(payload, connection.failure);

    yield* Effect.catch(connection.success.post(line), ({ reason, message }) => {
      const open = requests.filter(({ id }) => unanswered.has(JsonRpc.idKey(id)));
      if (reason._tag === "Lost") for (const { id } of open) givenUp.add(JsonRpc.idKey(id));
      return fail(open, message);
    });
  });

  /** The id under which the unfinished line was refused. If the real one comes last, it gets a refusal too. */
  let refusedId: Json.Json | undefined;

  const fromClient = (frame: Lines.Frame) => {
    if (frame._tag === "Oversized") {
      const id = idIn(frame.outline);
      const isRefused = id === refusedId;
      refusedId = frame.goesOn && id;
      return isRefused ? Effect.void : refuse(id, new ProtocolError({ _tag: "TooLarge" }));
    }
    const bytes = Json.toBytes(frame.text);
    const isBlank = bytes.every((byte) => byte <= 0x20);
    if (isBlank) return Effect.void;

    const json = Payload.readJson(bytes);
    if (Result.isFailure(json)) {
      if (json.failure.reason._tag !== "NotJson") {
        return refuse(idIn(Outline.of(bytes)), json.failure);
      }
      const message = Json.encode(`${json.failure.message} Write one message a line.`);
      const error = Json.patch(json.failure.reply.error, { message });
      return write([JsonRpc.encodeResponse(JsonRpc.nullId, { _tag: "Error", error })]);
    }
    const payload = Payload.fromJson(json.success);
    if (Result.isFailure(payload)) return refuse(JsonRpc.nullId, payload.failure);

    return payload.success._tag === "Invalid"
      ? refuse(payload.success.id, invalidMessage(payload.success))
      : forward(payload.success, json.success.json);
  };

  /** Once our parent has gone, writes a blank line. If nobody reads it the write fails, which ends the relay. */
  const checkForReaderOnceOrphaned = Effect.sleep("20 millis").pipe(
    Effect.repeat({ until: () => process.ppid !== parentPid }),
    Effect.andThen(write(["" as Json.Json])),
  );

  const awaitLastReplies = Effect.sleep("20 millis").pipe(
    Effect.repeat({ until: () => unanswered.size === 0 }),
    Effect.timeoutOrElse({
      duration: lastRepliesWait,
      orElse: () =>
        fail(
          [...unanswered.values()],
          "Stdin was closed, so the call was given up. It may have taken effect.",
        ),
    }),
  );

  yield* Lines.split(stdio.stdin, Limits.requestBytes, true).pipe(
    Stream.runForEach(fromClient),
    Effect.ignore,
    Effect.andThen(Effect.forkScoped(checkForReaderOnceOrphaned)),
    Effect.andThen(awaitLastReplies),
    Effect.ensuring(Queue.end(output)),
    Effect.forkScoped,
  );

  // Writing fails when the client has gone, which is an ordinary end.
  yield* Stream.fromQueue(output).pipe(
    Stream.map((message) => Json.toBytes(`${message}\n`)),
    Stream.run(stdio.stdout({ endOnDone: false })),
    Effect.ignore,
  );
}, Effect.scoped);
