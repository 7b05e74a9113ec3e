/** Keeps `ServedTools` in step with the servers. */
import * as Effect from "effect/Effect";
import * as ServedTools from "../config/ServedTools.ts";
import * as Json from "../protocol/Json.ts";
import { type McpServer, Servers } from "../server/McpServer.ts";

const servedBy = ({ advertised, upstream }: McpServer): ServedTools.Served => {
  const { capabilities, serverInfo, instructions } = advertised();
  return {
    capabilities,
    serverInfo,
    instructions,
    tools: Json.array([...upstream.tools().values()]),
  };
};

/** Looks once a second, since a child, a reload or a policy can each change the tools. */
export const run = Effect.fnUntraced(function* (port: number) {
  const servers = yield* Servers;
  let written: ReadonlyArray<unknown> = [];

  const writeIfChanged = Effect.gen(function* () {
    const all = servers.all();
    // Each of these stays the same object until it changes.
    const parts = [
      servers.get(),
      ...all.flatMap((each) => [each.advertised(), each.upstream.tools()]),
    ];
    if (parts.length === written.length && parts.every((part, at) => part === written[at])) return;

    const served = new Map(all.map((server) => [server.spec.name, servedBy(server)]));
    yield* ServedTools.write(port, ServedTools.encode(servers.get()?.spec.name ?? "", served));
    written = parts;
  }).pipe(Effect.ignore);

  yield* Effect.addFinalizer(() => writeIfChanged);
  yield* writeIfChanged.pipe(Effect.delay("1 second"), Effect.forever, Effect.forkScoped);
});
