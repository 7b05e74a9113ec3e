/** A simulated Xcode that has been approved, and has one project open. */
import assert from "node:assert/strict";
import { mkdtempSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { toFlags } from "../fixtures/simulator/options.mjs";
import { folderState } from "../fixtures/simulator/state.mjs";
import { scratch } from "../load/measured.mjs";
import { inRepository } from "../support/service.mjs";

const filePath = "Weather/Note.swift";
const byTool = { XcodeRead: { filePath }, XcodeWrite: { filePath, content: "let note = 1\n" } };
export const argumentsOf = (tool) => byTool[tool] ?? {};

export function approvedXcode(profile) {
  const folder = realpathSync(mkdtempSync(join(scratch, "xcode-")));
  const state = folderState(folder);
  state.update((mac) => void (mac.approvedAt = Date.now()));
  const main = inRepository("test/fixtures/simulator/main.mjs");
  return { state, args: [main, ...toFlags({ profile, state: folder })] };
}

export async function call(client, name, args) {
  const { result, error } = await client.ask("tools/call", { name, arguments: args });
  assert.ok(result && !result.isError, JSON.stringify(error ?? result));
  return result;
}

/** `named` is the argument that names the project. */
export async function workspaceOf(client, profile) {
  const list = await call(client, profile === "27.0" ? "XcodeListWorkspaces" : "XcodeListWindows");
  const [, argument, identifier, path] = /(\w+): (\S+), workspacePath: (.*Weather.*)/.exec(
    list.structuredContent.message,
  );
  return { named: { [argument]: identifier }, path };
}
