/** An agent of the self-test: a session of its own with the service, and a worktree. */
import * as Data from "effect/Data";
import * as Effect from "effect/Effect";
import * as Json from "../../protocol/Json.ts";
import * as JsonRpc from "../../protocol/JsonRpc.ts";
import { contentOf, errorOf } from "../../xcode/results/Content.ts";
import { workspaceArgumentOf } from "../../xcode/ToolCall.ts";
import * as HttpSession from "../control/HttpSession.ts";
import type * as Listener from "../control/Listener.ts";
import * as McpClient from "../control/McpClient.ts";

export class Differs extends Data.TaggedError("Differs")<{ readonly message: string }> {}
export class NotReached extends Data.TaggedError("NotReached")<{ readonly message: string }> {}

export interface Answer {
  readonly content: Json.Members;
  readonly error: string | undefined;
  /** The error, or else the content as JSON. */
  readonly text: string;
  /** Fails with what Xcode sent, unless `condition` holds. */
  readonly expect: (condition: unknown) => Effect.Effect<void, Differs>;
}

const answerOf = (tool: string, reply: JsonRpc.Reply): Answer => {
  const [content, error] = [contentOf(reply), errorOf(reply)];
  const text = error ?? JSON.stringify(Json.decode(Json.fromMembers(content)));
  const expect = (condition: unknown) =>
    condition ? Effect.void : Effect.fail(new Differs({ message: `${tool} sent: ${text}` }));
  return { content, error, text, expect };
};

export const make = Effect.fnUntraced(function* (
  service: Listener.Service,
  server: string,
  folder: string,
) {
  const send = yield* HttpSession.make(service, server);
  const definitions = yield* McpClient.greetAndList(send, "selftest");
  const tools = new Map(definitions.map((tool) => [Json.string(Json.at(tool, "name")), tool]));
  let lastId = 2;

  /** The call names its workspace, so that no fault of the service's can take it to a project of the user's. */
  const attempt = Effect.fnUntraced(function* (
    tool: string,
    args: object = {},
    workspace: string | null = folder,
    post: typeof send = send,
  ) {
    if (!tools.has(tool)) return yield* new NotReached({ message: `${tool} is not offered.` });
    const argument = workspace && workspaceArgumentOf(tools.get(tool));
    const params = {
      name: Json.encode(tool),
      arguments: Json.encode({ ...args, ...(argument && { [argument]: workspace }) }),
    };
    const id = ++lastId;
    const result = yield* post(McpClient.request(id, "tools/call", params)).pipe(
      Effect.flatMap((messages) => McpClient.resultIn(messages, id)),
      Effect.onInterrupt(() =>
        send(
          JsonRpc.encodeNotification(
            "notifications/cancelled",
            JsonRpc.params({ requestId: Json.encode(id) }),
          ),
        ).pipe(Effect.timeout("2 seconds"), Effect.ignore),
      ),
      Effect.scoped,
      Effect.mapError(({ message }) => new Differs({ message: `${tool} failed: ${message}` })),
    );
    return answerOf(tool, JsonRpc.result(result));
  });

  /** The same, for a call that must not give an error. */
  const call = (...args: Parameters<typeof attempt>) =>
    Effect.tap(attempt(...args), (answer) => answer.expect(answer.error === undefined));

  /** A request with no session is the user's. */
  const asUser = (tool: string, args: object) =>
    call(tool, args, folder, (message) =>
      McpClient.send(`${service.origin}/${server}/mcp`, service.headers, message).pipe(
        Effect.map(McpClient.messagesIn),
      ),
    );

  return { folder, attempt, call, asUser };
});

export type Tester = Effect.Success<ReturnType<typeof make>>;
