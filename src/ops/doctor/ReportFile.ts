/** What `doctor --report` writes. Fields are picked by name, so that one added to the status cannot leak here. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import * as Struct from "effect/Struct";
import { join } from "node:path";
import type { ServerStatus } from "../../contract/Status.ts";
import { CommandError } from "../../platform/CommandError.ts";
import { Home } from "../../platform/Home.ts";
import * as Observations from "../../platform/Observations.ts";
import * as Process from "../../platform/Process.ts";
import * as Program from "../../platform/Program.ts";
import * as SystemError from "../../platform/SystemError.ts";
import * as TextFile from "../../platform/TextFile.ts";
import * as Json from "../../protocol/Json.ts";
import * as CatalogStore from "../../stdio/CatalogStore.ts";
import * as Developer from "../../xcode/discovery/Developer.ts";
import * as Processes from "../../xcode/discovery/Processes.ts";
import { isXcode } from "../../xcode/Replies.ts";
import * as ServiceApi from "../control/ServiceApi.ts";
import * as Check from "./Check.ts";

const printed = (command: string, ...args: ReadonlyArray<string>) =>
  Effect.map(Program.output(command, args), ({ status, stdout }) =>
    status === 0 ? stdout.trim() : undefined,
  );

/** Looks up our own process as the service looks up an agent's, to see whether that works here. */
const machine = Effect.gen(function* () {
  const self = yield* Process.fromPrograms(process.pid);
  return {
    macOS: yield* printed("sw_vers", "-productVersion"),
    node: process.versions.node,
    hasUtf8Locale: (yield* printed("locale", "charmap")) === "UTF-8",
    psGivesStartTime: self !== undefined,
    lsofGivesFolder: self && (yield* self.folder) === process.cwd(),
  };
});

const runningXcodes = Effect.flatMap(Processes.runningXcodes, (xcodes) =>
  Effect.forEach(xcodes, (xcode) =>
    Effect.all({
      version: Developer.versionOf(xcode.path),
      hasMcpbridge: Developer.hasMcpbridge(xcode.path),
      headlessServer: Developer.headlessStatus(xcode.path),
    }).pipe(Effect.map((details) => ({ ...xcode, ...details }))),
  ),
);

/** Only Xcode's, since another server's descriptions may quote its private settings. */
const xcodeToolLists = Effect.map(CatalogStore.all, (catalogs) => {
  const lists = catalogs
    .filter(({ handshake }) => isXcode(handshake))
    .map(({ handshake, tools }) =>
      Json.object({
        serverInfo: Json.at(handshake, "serverInfo"),
        protocolVersion: Json.at(handshake, "protocolVersion"),
        capabilities: Json.at(handshake, "capabilities"),
        tools: Json.array(tools),
      }),
    );
  return Array.from(new Set(lists), Json.decode);
});

const describeServer = (server: ServerStatus) => ({
  ...Struct.pick(server, ["name", "kind", "restartCount", "clientCount", "activeCount"]),
  state: server.state.name,
  xcodes: server.xcodes?.map(({ state, ...xcode }) => ({
    ...Struct.pick(xcode, ["path", "version", "pid", "child"]),
    state: state.name,
  })),
  tools: server.tools.map(({ name }) => name),
});

const describeService = Effect.fnUntraced(
  function* (port: number | undefined) {
    const service = yield* ServiceApi.find(port);
    const { version, startedAt, tokenRequired, servers } = yield* ServiceApi.status(service);
    return {
      version,
      startedAt: new Date(startedAt).toISOString(),
      tokenRequired,
      servers: servers.map(describeServer),
      observations: yield* ServiceApi.ask(service, "GET", "/observations", Observations.Snapshot),
    };
  },
  Effect.orElseSucceed(({ message }) => ({ error: message })),
);

/** Holds the findings of the last `selftest`. */
export const selftestFile = Home.useSync(({ state }) => join(state, "selftest.json"));

const lastSelftest = selftestFile.pipe(
  Effect.flatMap((file) => TextFile.read(file, 1)),
  Effect.map((text = "") => Json.decode(Json.parse(text))),
  Effect.orElseSucceed(() => undefined),
);

export const write = Effect.fnUntraced(function* (
  path: string,
  report: Check.Report,
  port: number | undefined,
) {
  const fs = yield* FileSystem;
  const contents = {
    ...report,
    writtenAt: new Date().toISOString(),
    selftest: yield* lastSelftest,
    machine: yield* machine,
    xcodes: yield* runningXcodes,
    programs: (yield* Observations.Observations).snapshot().programs,
    service: yield* describeService(port),
    xcodeToolLists: yield* xcodeToolLists,
  };
  const text = JSON.stringify(
    contents,
    (_key, value: unknown) => (typeof value === "string" ? Check.withoutHome(value) : value),
    2,
  );
  yield* Effect.mapError(fs.writeFileString(path, `${text}\n`), (error) => {
    const cause = SystemError.explain(error, "Name a file in a folder that you can write to.");
    return new CommandError({ message: `Cannot write ${path}: ${cause}` });
  });
});
