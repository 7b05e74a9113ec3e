/** Sessions on disk, because the official clients never recover from a 404. */
import * as Effect from "effect/Effect";
import * as Option from "effect/Option";
import * as Schema from "effect/Schema";
import { join } from "node:path";
import { Home } from "../../platform/Home.ts";
import * as KeyedFiles from "../../platform/KeyedFiles.ts";
import { ClientCapability } from "../../protocol/ClientCapabilities.ts";
import * as SystemError from "../../platform/SystemError.ts";
import * as Limits from "../../protocol/Limits.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import { ProtocolError } from "../../protocol/ProtocolError.ts";
import type { Client } from "./Client.ts";

const Stored = Schema.Struct({
  format: Schema.Literal(1),
  name: Schema.String,
  revision: Schema.Literals(Mcp.legacyRevisions),
  abilities: Schema.Array(ClientCapability),
  logLevel: Schema.optional(Schema.Literals(Mcp.logLevels)),
  subscriptions: Schema.Array(Schema.String),
  wantsCore: Schema.optional(Schema.Boolean),
});
export type Stored = typeof Stored.Type;

const decode = Schema.decodeUnknownOption(Schema.fromJsonString(Stored));

const encode = (client: Client) => {
  const { name, revision, capabilities: abilities, logLevel, wantsCore } = client;
  if (!Mcp.isLegacyRevision(revision)) return undefined;
  const subscriptions = [...client.subscriptions];
  const stored: Stored = { format: 1, name, revision, abilities, logLevel, subscriptions };
  return JSON.stringify({ ...stored, wantsCore });
};

/** A session with more is written once a second, as writing it for each change would cost the square of its size. */
const subscriptionsWrittenAtOnce = 16;

export const open = Effect.fnUntraced(function* (
  serverName: string,
  idsInUse: () => ReadonlyArray<string>,
) {
  const files = yield* KeyedFiles.open(join((yield* Home).state, "sessions", serverName), {
    maxFiles: Limits.storedSessions,
    encode,
    keysInUse: idsInUse,
  });

  return {
    ...files,
    save: (id: string, client: Client) =>
      Effect.suspend(() =>
        client.subscriptions.size > subscriptionsWrittenAtOnce
          ? files.saveSoon(id, client)
          : files.save(id, client),
      ),
    /** Undefined when there is no such session, or its file is damaged. */
    load: (id: string) =>
      Effect.mapBoth(files.read(id), {
        onSuccess: (text) => Option.getOrUndefined(decode(text)),
        onFailure: (error) =>
          new ProtocolError({ _tag: "SessionUnreadable", explanation: SystemError.explain(error) }),
      }),
    isSaved: (id: string) => files.unsaved(id) === undefined,
  };
});
