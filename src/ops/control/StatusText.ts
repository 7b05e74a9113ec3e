/** The service's status, for a terminal. */
import * as ServerIdentity from "../../config/clients/ServerIdentity.ts";
import * as Activity from "../../contract/Activity.ts";
import { describeXcode } from "../../contract/Activity.ts";
import type {
  ActiveCall,
  ClientStatus,
  FinishedCall,
  ServerStatus,
  Status,
} from "../../contract/Status.ts";
import { count } from "../../platform/Plural.ts";
import { printable } from "../Terminal.ts";

const listedAtMost = 10;
const recentShown = 3;

const span = (milliseconds: number) => {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < 120) return `${seconds} s`;
  if (seconds < 2 * 3600) return `${Math.floor(seconds / 60)} min`;
  if (seconds < 2 * 86_400) return `${Math.floor(seconds / 3600)} h`;
  return `${Math.floor(seconds / 86_400)} days`;
};

export const stateName = ({ state }: Pick<ServerStatus, "state">) =>
  state.name.replaceAll("-", " ").replace("xcode", "Xcode");

const row = (label: string, values: ReadonlyArray<string>) =>
  values.map((value, index) => `  ${(index === 0 ? label : "").padEnd(10)}${printable(value)}`);

const more = (unlisted: number) => (unlisted > 0 ? [`and ${unlisted} more`] : []);

const clientLine = (client: ClientStatus) =>
  [`${client.name} (${client.transport})`, client.folder, Activity.describeSelection(client)]
    .filter(Boolean)
    .join(", ");

const times = (call: ActiveCall, now: number) => {
  const { startedAt, blocker, heldUntil: since = call.sentAt } = call;
  if (since === undefined || blocker !== undefined) return `waiting for ${span(now - startedAt)}`;
  const wait = since - startedAt < 1000 ? "" : ` after waiting ${span(since - startedAt)}`;
  return `running for ${span(now - since)}${wait}`;
};

const activeCall = (call: ActiveCall, now: number) => {
  const { id, name, client, behind, blocker } = call;
  const facts = [`${name} for ${client}`, Activity.describeSelection(call), times(call, now)];
  const line = `${facts.filter(Boolean).join(", ")} (id ${id})`;
  if (blocker === undefined) return line;
  return [line, `  behind ${behind} (id ${blocker.id})${Activity.describeEnding(call)}`];
};

const activeCalls = ({ active, activeCount, unfinished }: ServerStatus, now: number) => {
  const listed = active.slice(0, listedAtMost);
  const lines = Activity.byWorkspace({
    active: listed,
    unfinished: unfinished?.slice(0, listedAtMost),
  }).flatMap(({ xcode, workspace, ...group }) => {
    const own = [
      ...group.unfinished.map(
        ({ name, client, outcome }) => `${name} for ${client}, ${outcome} but maybe still running`,
      ),
      ...group.calls.flatMap((call) => activeCall(call, now)),
    ];
    if (workspace === undefined) return own;
    const heading = xcode ? `${workspace}, in ${describeXcode(xcode)}` : workspace;
    return [heading, ...own.map((line) => `  ${line}`)];
  });
  return [...lines, ...more(activeCount - listed.length)];
};

const finishedCall = ({ name, client, outcome, endedAt, reason }: FinishedCall, now: number) => {
  const line = `${name} for ${client}: ${outcome}, ${span(now - endedAt)} ago`;
  return reason === undefined ? line : [line, `  ${reason}`];
};

const restarts = (server: ServerStatus, now: number) => {
  const last = server.restarts.at(-1);
  return last
    ? [`${server.restartCount}, the last ${span(now - last.at)} ago: ${last.reason}`]
    : [];
};

/** With only one Xcode its state is the server's, so it is not repeated. */
const xcodes = ({ xcodes = [] }: ServerStatus) =>
  xcodes.flatMap((xcode) => {
    const { name, cause, nextStep = "" } = xcode.state;
    if (xcodes.length === 1) return describeXcode(xcode);
    const line = `${describeXcode(xcode)}: ${stateName(xcode)}`;
    return name === "ready" ? line : [line, `  ${cause} ${nextStep}`];
  });

const describeServer = (server: ServerStatus, { url, now }: Status) => {
  const { state, child } = server;
  const clients = server.clients.slice(0, listedAtMost).map(clientLine);
  const unlisted = more(server.clientCount - clients.length);
  const recent = server.recent.slice(-recentShown).flatMap((call) => finishedCall(call, now));
  return [
    `${server.name}: ${stateName(server)} (${span(now - state.since)})`,
    ...row("Why", state.name === "ready" ? [] : [state.cause]),
    ...row("Next", state.nextStep ? [state.nextStep] : []),
    ...row("Xcode", xcodes(server)),
    ...row("URL", [ServerIdentity.url(url, server)]),
    ...row("Tools", [String(server.tools.length)]),
    ...row("Child", child ? [`pid ${child.pid}, up ${span(now - child.startedAt)}`] : []),
    ...row("Restarts", restarts(server, now)),
    ...row("Clients", server.clientCount === 0 ? ["none"] : [...clients, ...unlisted]),
    ...row("Calls", activeCalls(server, now)),
    ...row("Recent", recent),
  ].join("\n");
};

export const render = (status: Status): string => {
  const { version, url, pid, now, startedAt } = status;
  const token = status.tokenRequired ? ", token required" : "";
  return [
    `xcode-mcp-bridge ${version} at ${url} (pid ${pid}, up ${span(now - startedAt)}${token})`,
    ...status.servers.map((server) => describeServer(server, status)),
  ].join("\n\n");
};

/** One line a server, for after a start. */
export const summary = ({ url, servers }: Status): ReadonlyArray<string> => {
  const width = Math.max(...servers.map((server) => ServerIdentity.url(url, server).length));
  return servers.map((server) => {
    const { name, state, tools } = server;
    const detail =
      state.name === "ready"
        ? `ready, ${count(tools.length, "tool")}`
        : `${state.cause} ${state.nextStep ?? ""}`;
    return printable(
      `  ${ServerIdentity.url(url, server).padEnd(width)}  ${name}: ${detail}`,
    ).trimEnd();
  });
};
