/** Starts the mcpbridge simulator, reads its journal, and plays the user in front of it. */
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { readOrigin } from "../fixtures/simulator/mac/artifacts.mjs";
import { runOpen } from "../fixtures/simulator/mac/openCommand.mjs";
import { runSimctl } from "../fixtures/simulator/mac/simulators.mjs";
import { toFlags, withDefaults } from "../fixtures/simulator/options.mjs";
import { simulate } from "../fixtures/simulator/simulator.mjs";
import { folderState, memoryState } from "../fixtures/simulator/state.mjs";
import { xcodeUser } from "./xcodeUser.ts";

/** See fixtures/simulator/options.mjs. */
export type SimulatorOptions = Record<string, string | number | boolean>;

export interface Timers {
  now(): number;
  sleep(milliseconds: number): Promise<unknown>;
}

const entryPoint = fileURLToPath(new URL("../fixtures/simulator/main.mjs", import.meta.url));

/** The program and its arguments, as they go after `--`. */
export const simulatorCommand = (options: SimulatorOptions = {}) => [
  process.execPath,
  entryPoint,
  ...toFlags(options),
];

/** Removed when the current test ends. */
export function scratchFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "simulator-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

/** What a tool's result holds, on any release. */
export const payloadOf = (result) => JSON.parse(result.content[0].text);

/** The workspace and selection that a build, a log or a test run was of, from the file it names. */
export function originOf(result) {
  const { fullLogPath, fullSummaryPath, fullTestListPath } =
    result.structuredContent ?? payloadOf(result);
  return readOrigin(fullLogPath ?? fullSummaryPath ?? fullTestListPath);
}

function controlsFor(state, now: () => number, options: SimulatorOptions) {
  const events = (name: string) => state.journal().filter((entry) => entry.event === name);
  const ofTool = (entries, tool?: string) =>
    entries.filter((entry) => !tool || entry.tool === tool);

  /** Calls that have begun and not ended. */
  function running(tool?: string) {
    const open = new Map();
    for (const entry of state.journal()) {
      if (entry.event === "callBegan") open.set(`${entry.pid}/${entry.id}`, entry);
      if (entry.event === "callEnded") open.delete(`${entry.pid}/${entry.id}`);
    }
    return ofTool([...open.values()], tool);
  }

  return {
    journal: state.journal,
    events,
    children: () => events("started"),
    dialogs: () => events("dialog"),
    received: (method?: string) =>
      events("received")
        .map((entry) => entry.message)
        .filter((message) => !method || message.method === method),
    calls: (tool?: string) => ofTool(events("callBegan"), tool),
    running,
    /** Each answers one dialog, the open one or the next. They need `dialog: "manual"`. */
    allow: () => state.raise("allow"),
    deny: () => state.raise("deny"),
    ...xcodeUser(state, now, () => withDefaults(options).profile),
  };
}

/** Every child that is started with `command` shares one journal and one Mac. */
export function makeSimulator(options: SimulatorOptions = {}, folder = scratchFolder()) {
  return {
    command: simulatorCommand({ ...options, state: folder }),
    folder,
    ...controlsFor(folderState(folder), Date.now, options),
  };
}

/** The same without processes, for a test that owns the clock. Each `spawn` is one child. */
export function makeInProcessSimulator(timers: Timers, options: SimulatorOptions = {}) {
  const disk = scratchFolder();
  const state = memoryState(() => disk);
  let lastPid = 1000;

  function spawn(env: Record<string, string> = {}, overrides: SimulatorOptions = {}) {
    const [stdin, stdout, stderr] = [new PassThrough(), new PassThrough(), new PassThrough()];
    const pid = ++lastPid;
    let onExit;
    const exited = new Promise<{ code?: number; signal?: string }>((resolve) => {
      onExit = (status) => {
        stdout.end();
        stderr.end();
        resolve(status);
      };
    });
    const streams = { input: stdin, output: stdout, errorOutput: stderr };
    const identity = { pid, parentPid: process.pid, env };
    const { kill, xcodeQuit } = simulate({
      ...streams,
      timers,
      state,
      identity,
      options: { ...options, ...overrides },
      onExit,
    });
    return { pid, stdin, stdout, stderr, exited, kill, xcodeQuit };
  }

  const open = (args: string[]) => runOpen(state, timers.now(), args);
  const simctl = (args: string[]) => runSimctl(state, timers.now(), args);
  return { spawn, runOpen: open, simctl, ...controlsFor(state, timers.now, options) };
}
