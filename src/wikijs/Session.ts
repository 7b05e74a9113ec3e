/** Requests to the wiki with one caller's key, which is checked at the start of each tool call. */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Option from "effect/Option";
import * as Redacted from "effect/Redacted";
import * as Schema from "effect/Schema";
import { createHash } from "node:crypto";
import { fitsInHeader } from "../config/Token.ts";
import * as Operations from "./Operations.ts";
import type { Transport } from "./Transport.ts";
import * as WikiError from "./WikiError.ts";

const ReportedError = Schema.Struct({
  message: Schema.String,
  extensions: Schema.optional(Schema.Unknown),
});

const decodeAnswer = Schema.decodeUnknownOption(
  Schema.fromJsonString(
    Schema.Union([
      Schema.Struct({ errors: Schema.NonEmptyArray(ReportedError) }),
      Schema.Struct({
        data: Schema.Struct({ group: Schema.Struct({ result: Schema.Unknown }) }),
      }),
    ]),
  ),
);

const hasCode = Schema.is(Schema.Struct({ exception: Schema.Struct({ code: Schema.Int }) }));

const fromError = ({ message, extensions }: typeof ReportedError.Type, needs: string) =>
  WikiError.aboutKey(message) ??
  WikiError.fromReport(
    { message, code: hasCode(extensions) ? extensions.exception.code : undefined },
    needs,
  );

/** The last answer to an operation. If the wiki sends the same again, it is not decoded again. */
interface Memo<A> {
  last?: { readonly digest: string; readonly result: A };
}

/** Sends one GraphQL operation. Wiki.js reports failures in several ways; each becomes a WikiError. */
export const graphQl = (transport: Transport, key: Key | undefined, seconds?: number) =>
  Effect.fnUntraced(function* <Variables, A>(
    operation: Operations.Operation<Variables, A>,
    variables: Variables,
    memo?: Memo<A>,
  ) {
    const json = { query: operation.text, variables };
    const isWrite = operation.text.startsWith("mutation");
    const { status, body } = yield* transport.send({
      route: "/graphql",
      key,
      json,
      seconds,
      isWrite,
    });
    const foreign = () =>
      WikiError.unexpected(
        `${transport.base}/graphql does not answer as Wiki.js 2 does (HTTP ${status}). Check the wiki's address and version, and any proxy in front of it.`,
      );

    if (status === 413) {
      return yield* WikiError.refused(
        "The page is larger than the wiki accepts (5 MiB by default). Split it into several pages.",
      );
    }
    const digest = memo ? createHash("sha256").update(body).digest("base64") : "";
    if (memo?.last?.digest === digest) return memo.last.result;

    const answer = Option.getOrUndefined(decodeAnswer(body));
    if (answer === undefined || status === 400) return yield* foreign();
    if ("errors" in answer) return yield* fromError(answer.errors[0], operation.needs);
    const result = yield* Schema.decodeUnknownEffect(operation.result)(
      answer.data.group.result,
    ).pipe(Effect.mapError(foreign));
    if (memo) memo.last = { digest, result };
    return result;
  });

export type Key = Redacted.Redacted<string>;

/** The wiki as one caller's key sees it, for the length of one tool call. */
export class Session extends Context.Service<
  Session,
  {
    readonly transport: Transport;
    readonly key: Key;
    readonly defaultLocale: string;
  }
>()("xcode-mcp-bridge/wikijs/Session") {}

/** Work that asks the wiki with the caller's key. */
export type Step<A> = Effect.Effect<A, WikiError.WikiError, Session>;

/** A hash of the key, so that the key itself is kept only while it is in use. */
export const fingerprint = (key: Key): string =>
  createHash("sha256").update(Redacted.value(key)).digest("base64");

/** Checks the key on every call. A bad one would otherwise get cached text, or be served as Guest. */
export const open = Effect.fnUntraced(function* (transport: Transport, key: Key) {
  if (!fitsInHeader(key)) return yield* WikiError.unrecognisedKey();
  const ask = graphQl(transport, key);
  const [, config] = yield* Effect.all(
    [ask(Operations.profile, undefined), ask(Operations.localeConfig, undefined)],
    { concurrency: 2 },
  );
  return Session.of({ transport, key, defaultLocale: config.locale });
});

export const query = <Variables, A>(
  operation: Operations.Operation<Variables, A>,
  variables: Variables,
  memo?: Memo<A>,
) => Session.use(({ transport, key }) => graphQl(transport, key)(operation, variables, memo));

export const mutate = Effect.fnUntraced(function* <Variables>(
  mutation: Operations.Mutation<Variables>,
  variables: Variables,
) {
  const { responseResult } = yield* query(mutation, variables);
  const { succeeded, errorCode, slug, message } = responseResult;
  if (succeeded) return;
  return yield* WikiError.fromReport(
    { code: errorCode, slug, message: message ?? "" },
    mutation.needs,
  );
});
