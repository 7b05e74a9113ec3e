/** What the service remembers of each agent and each workspace, on disk so that a restart loses none of it. */
import * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Layer from "effect/Layer";
import * as Schema from "effect/Schema";
import { join } from "node:path";
import { ServerConfig } from "../../config/ServerSpec.ts";
import type { Agent } from "../../contract/Call.ts";
import { Home } from "../../platform/Home.ts";
import * as RecordStore from "../../platform/RecordStore.ts";
import { pathExists } from "../../platform/TextFile.ts";
import type { Bridge } from "../discovery/Bridges.ts";
import { WorkspaceError } from "../WorkspaceError.ts";

/** What lasts of an open workspace when its identifier changes. A headless copy belongs to no one Xcode. */
export interface Place {
  readonly path: string;
  readonly isWindow: boolean;
  readonly bridge?: Bridge;
}

const Selection = Schema.Struct({
  scheme: Schema.String,
  /** What to switch by, which differs when two schemes share a name. */
  disambiguatedName: Schema.optional(Schema.String),
  destination: Schema.optional(Schema.String),
});
export type Selection = typeof Selection.Type;

const LearnedIdentifier = Schema.Struct({
  identifier: Schema.String,
  path: Schema.String,
  isWindow: Schema.Boolean,
  app: Schema.optional(Schema.String),
});
export type LearnedIdentifier = typeof LearnedIdentifier.Type;

/** What an agent has switched to in one workspace. Each scheme has a test plan of its own. */
const Chosen = Schema.Struct({
  selection: Selection,
  /** The destination only came with a switch of something else. */
  isDestinationImplied: Schema.optional(Schema.Boolean),
  testPlans: Schema.Array(Schema.Struct({ scheme: Schema.String, testPlan: Schema.String })),
});

const Switch = Schema.Struct({
  scheme: Schema.optional(Schema.String),
  destination: Schema.optional(Schema.String),
});
export type Switch = typeof Switch.Type;

/** An agent's last launch of the app. */
const Launch = Schema.Struct({
  agent: Schema.String,
  description: Schema.String,
  /** Its workspace's. A launch does not outlast the window or copy. */
  identifier: Schema.optional(Schema.String),
  device: Schema.optional(Schema.String),
  reference: Schema.optional(Schema.String),
  pid: Schema.optional(Schema.Number),
});
export type Launch = typeof Launch.Type;

const AgentRecord = Schema.Struct({
  format: Schema.Literal(1),
  identifiers: Schema.Array(LearnedIdentifier),
  choices: Schema.Array(Schema.Struct({ path: Schema.String, ...Chosen.fields })),
  /** The last file could not be decoded, and no result has said so yet. */
  wasDamaged: Schema.optional(Schema.Boolean),
});
export type AgentRecord = RecordStore.StoredRecord<typeof AgentRecord.Type>;

/**
 * `user` is the user's choice, kept while Xcode shows an agent's. `applied` is what the service left
 * Xcode at, and `switchingTo` a switch from there whose reply has not come.
 */
const WorkspaceRecord = Schema.Struct({
  format: Schema.Literal(1),
  selection: Schema.optional(
    Schema.Struct({
      user: Selection,
      applied: Schema.optional(Selection),
      switchingTo: Schema.optional(Switch),
    }),
  ),
  testPlans: Schema.Array(
    Schema.Struct({
      scheme: Schema.String,
      user: Schema.String,
      applied: Schema.optional(Schema.String),
      switchingTo: Schema.optional(Schema.String),
    }),
  ),
  /** What each script has switched to. `latest` is the last such switch: if the user's selection differs, they have picked it in Xcode. */
  scripts: Schema.optional(
    Schema.Struct({
      latest: Selection,
      choices: Schema.Array(Schema.Struct({ process: Schema.String, ...Chosen.fields })),
    }),
  ),
  /** Its identifier, if the service opened it by itself. */
  openedAs: Schema.optional(Schema.String),
  /** For a window: the pid of the Xcode that it was opened in, and whether closing it has been tried. */
  openedIn: Schema.optional(Schema.Number),
  isLeftOpen: Schema.optional(Schema.Boolean),
  /** The calls that the build log may be of, oldest first. */
  builds: Schema.Array(
    Schema.Struct({
      agent: Schema.String,
      description: Schema.String,
      succeeded: Schema.optional(Schema.Boolean),
    }),
  ),
  /** The last of them was sent, and has not been seen to end. */
  mayBeBuilding: Schema.optional(Schema.Boolean),
  /** Oldest first. */
  launches: Schema.optional(Schema.Array(Launch)),
  wasDamaged: Schema.optional(Schema.Boolean),
});
export type Stored = typeof WorkspaceRecord.Type;
export type WorkspaceRecord = RecordStore.StoredRecord<Stored>;

export interface Records {
  /** This run of the service or an earlier one has used a workspace, and so may have left work undone in Xcode. */
  readonly hasWorkspaces: () => boolean;
  readonly ofAgent: (agent: Agent) => Effect.Effect<AgentRecord, WorkspaceError>;
  /** What one-shot callers have in common. */
  readonly ofUser: AgentRecord;
  readonly ofWorkspace: (workspace: Place) => Effect.Effect<WorkspaceRecord, WorkspaceError>;
}

export const Records = Context.Service<Records>("xcode-mcp-bridge/Records");

const maxItems = 500;

/** The list with `item` in place of any that has the same `key`. Past the limit, the oldest go. */
export const upsert = <A>(list: ReadonlyArray<A>, key: keyof A, item: A): ReadonlyArray<A> => {
  const index = list.findIndex((other) => other[key] === item[key]);
  return index < 0 ? [...list, item].slice(-maxItems) : list.with(index, item);
};

const unreadable = Effect.mapError(
  (error: Error) => new WorkspaceError({ _tag: "RecordUnreadable", error }),
);

const make = Effect.gen(function* () {
  const { state } = yield* Home;
  const { name } = yield* ServerConfig;
  const newAgent: typeof AgentRecord.Type = { format: 1, identifiers: [], choices: [] };
  const newWorkspace: Stored = { format: 1, testPlans: [], builds: [] };
  const agents = yield* RecordStore.open(join(state, "agents", name), AgentRecord, {
    empty: newAgent,
    damaged: { ...newAgent, wasDamaged: true },
  });
  const workspaces = yield* RecordStore.open(join(state, "workspaces", name), WorkspaceRecord, {
    empty: newWorkspace,
    damaged: { ...newWorkspace, wasDamaged: true },
  });
  const oneShots = new WeakMap<Agent, AgentRecord>();
  let hasWorkspaces = yield* pathExists(join(state, "workspaces", name));

  const ofOneShot = (agent: Agent) => {
    const record = oneShots.get(agent) ?? RecordStore.inMemory(newAgent);
    oneShots.set(agent, record);
    return record;
  };

  return Records.of({
    hasWorkspaces: () => hasWorkspaces,
    ofAgent: (agent) =>
      agent.isOneShot ? Effect.succeed(ofOneShot(agent)) : unreadable(agents(agent.key)),
    ofUser: RecordStore.inMemory(newAgent),
    ofWorkspace: ({ bridge, isWindow, path }) => {
      hasWorkspaces = true;
      return unreadable(workspaces(isWindow ? `${bridge?.app()?.path} ${path}` : path));
    },
  });
});

export const layer = Layer.effect(Records, make);
