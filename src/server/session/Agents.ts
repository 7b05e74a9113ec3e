/** Tells which agent a client is. */
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Scope from "effect/Scope";
import { createHash, randomUUID } from "node:crypto";
import { basename } from "node:path";
import type { Agent, Call, Whereabouts } from "../../contract/Call.ts";
import type { Process } from "../../platform/Process.ts";
import * as Mcp from "../../protocol/Mcp.ts";
import type { Client } from "./Client.ts";
import * as Folders from "./Folders.ts";

interface Holder {
  readonly isGone: () => boolean;
}

/** Past this many with one name, a newcomer does not check which have gone: that would be quadratic. */
const mostHoldersChecked = 16;

/** Gives each live agent a name of its own, by numbering those that would share one. */
export class AgentNames {
  private readonly byName = new Map<string, { holders: Set<Holder>; count: number }>();
  private readonly held = new WeakMap<Holder, { wanted: string; given: string }>();

  /** The same name until the holder wants another, or is released. */
  nameOf(holder: Holder, wanted: string): string {
    const held = this.held.get(holder);
    if (held?.wanted === wanted && this.byName.get(wanted)?.holders.has(holder)) return held.given;
    // A session can go on in a new process, and its name may have been given away by then.
    this.release(holder);
    if (holder.isGone()) return held?.wanted === wanted ? held.given : wanted;

    const rivals = this.byName.get(wanted)?.holders ?? new Set();
    if (rivals.size <= mostHoldersChecked) {
      for (const rival of rivals) if (rival.isGone()) this.release(rival);
    }
    const entry = this.byName.get(wanted) ?? { holders: new Set(), count: 0 };
    this.byName.set(wanted, entry);
    entry.holders.add(holder);
    const given = ++entry.count === 1 ? wanted : `${wanted} #${entry.count}`;
    this.held.set(holder, { wanted, given });
    return given;
  }

  release(holder: Holder): void {
    const wanted = this.held.get(holder)?.wanted ?? "";
    const holders = this.byName.get(wanted)?.holders;
    holders?.delete(holder);
    if (holders?.size === 0) this.byName.delete(wanted);
  }
}

export interface Agents {
  readonly ofSession: (client: Client, sessionId: string) => Agent;
  /** For a client with no session. */
  readonly ofProcess: (client: Client) => Effect.Effect<Agent>;
  /** Frees the name of a session that has ended. */
  readonly release: (agent: Agent) => void;
}

interface Origin {
  readonly id: string;
  readonly clientName: () => string;
  readonly isOneShot: boolean;
  readonly session?: Client;
  readonly process?: Process | undefined;
}

/** A request with neither a session nor a modern envelope comes from a script, not from an MCP client. */
const isOneShot = ({ revision, isCommand }: Client) => isCommand || revision !== Mcp.modernRevision;

/** The system gives no notice of another process's end. */
const lookInterval = "1 second";

const makeAgent = (parent: Scope.Scope, names: AgentNames, origin: Origin): Agent => {
  const { session } = origin;
  let { process } = origin;
  let folder: string | undefined;
  let hasLooked = false;

  const hasProcessEnded = () => process?.isAlive() === false;

  const findProcess = Effect.gen(function* () {
    if (session && process === undefined) {
      const found = yield* session.process;
      process ??= found;
    }
    return process;
  });

  const locate = (call: Call) =>
    Effect.suspend(() => {
      // A new call shows that the session goes on in another process, as when each of its requests is a `curl`.
      if (session && hasProcessEnded()) process = undefined;
      return hasLooked
        ? Effect.asVoid(findProcess)
        : Effect.all([findProcess, findFolders(call)], { concurrency: 2, discard: true });
    });

  const ownFolder = Effect.fnUntraced(function* (mayBeOld: boolean) {
    if (session?.adapter?.folder) return session.adapter.folder;
    const own = yield* findProcess;
    return own && (yield* (mayBeOld && own.recentFolder) || own.folder);
  });

  const listFolders = Effect.fnUntraced(function* (
    { params, caller }: Call,
    mayBeOld: boolean,
  ): Effect.fn.Return<Whereabouts> {
    const declared = Folders.declaredIn(params);
    if (declared.length > 0) {
      const processFolder = yield* ownFolder(mayBeOld);
      const isUnreadable = processFolder === undefined && process !== undefined;
      return { folders: isUnreadable ? [] : declared, processFolder };
    }
    const roots = session && caller?.listRoots ? yield* session.roots.get(caller.listRoots) : [];
    if (roots.length > 0) return { folders: roots };
    const own = yield* ownFolder(mayBeOld);
    return { folders: own === undefined ? [] : [own] };
  });

  const findFolders = (call: Call, mayBeOld = false) =>
    Effect.map(listFolders(call, mayBeOld), (found) => {
      hasLooked = true;
      folder = found.folders[0];
      return found;
    });

  const processes = Effect.gen(function* () {
    const own = yield* findProcess;
    return own && [own, ...(origin.isOneShot || session?.adapter ? yield* own.ancestors : [])];
  });

  const isGone = () => {
    if (session === undefined) return !process?.isAlive();
    return session.isClosed || (!session.isCommand && hasProcessEnded());
  };

  /** Made when it is first needed, and again if the agent's session goes on in another process. */
  let current: Scope.Closeable | undefined;
  const scope = Effect.gen(function* () {
    if (current !== undefined) return current;
    const opened = (current = Scope.forkUnsafe(parent));
    const close = Effect.suspend(() => {
      current = undefined;
      return Scope.close(opened, Exit.void);
    });
    yield* Effect.sleep(lookInterval).pipe(
      Effect.repeat({ until: isGone }),
      Effect.andThen(close),
      Effect.forkIn(parent),
    );
    return opened;
  }).pipe(Effect.uninterruptible);

  const agent: Agent = {
    // Hashed, because a session's id admits whoever knows it.
    key: createHash("sha256").update(origin.id).digest("hex"),
    isOneShot: origin.isOneShot,
    get name() {
      const place = basename(folder ?? "").slice(0, 100);
      return names.nameOf(agent, place ? `${origin.clientName()} (${place})` : origin.clientName());
    },
    get folder() {
      return folder;
    },
    findFolders,
    processes,
    locate,
    hasProcessEnded,
    isGone,
    scope,
  };
  return agent;
};

export const make = (parent: Scope.Scope): Agents => {
  const names = new AgentNames();
  const byProcess = new Map<string, Agent>();
  let sizeToSweepAt = 16;

  const sweep = () => {
    for (const [id, agent] of byProcess) {
      if (!agent.isGone()) continue;
      byProcess.delete(id);
      names.release(agent);
    }
    sizeToSweepAt = 16 + 2 * byProcess.size;
  };

  const ofProcess = (client: Client, process: Process | undefined) => {
    const { name } = client;
    const clientName = () => name;
    // With no process to know it by, the next request could not be told to be the same agent's.
    if (process === undefined) {
      return makeAgent(parent, names, { id: randomUUID(), clientName, isOneShot: true });
    }

    const id = `process ${process.id} ${isOneShot(client)}`;
    const agent =
      byProcess.get(id) ??
      makeAgent(parent, names, { id, clientName, isOneShot: isOneShot(client), process });
    if (byProcess.set(id, agent).size >= sizeToSweepAt) sweep();
    return agent;
  };

  return {
    ofSession: (session, sessionId) =>
      makeAgent(parent, names, {
        id: session.adapter ? `adapter ${session.adapter.id}` : `session ${sessionId}`,
        clientName: () => session.name,
        isOneShot: false,
        session,
      }),
    ofProcess: (client) => Effect.map(client.process, (process) => ofProcess(client, process)),
    release: (agent) => names.release(agent),
  };
};
