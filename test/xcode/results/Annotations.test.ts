import { expect, it } from "vitest";
import { greeting } from "../../stdio/support/processes.ts";
import { serveScript } from "../../stdio/support/serve.ts";
import { serveProject } from "./support.ts";

async function annotationsOf(tool: { name: string; annotations?: object }, server = "xcode-tools") {
  const { agent } = await serveScript({
    initialize: () => greeting(server),
    "tools/list": () => ({ tools: [{ ...tool, inputSchema: { type: "object" } }] }),
  });
  const [listed] = await agent.listTools();
  expect(listed.name).toBe(tool.name);
  return listed.annotations;
}

it.each(["26.3", "27.2"])("marks only reads as read-only on %s", async (profile) => {
  const { agent } = await serveProject({ profile });
  const tools = await agent.listTools();
  const reads = tools.filter((tool) => tool.annotations.readOnlyHint).map(({ name }) => name);

  expect(reads).toEqual(expect.arrayContaining(["XcodeRead", "XcodeGrep", "GetBuildLog"]));
  expect(reads).toContainEqual(expect.stringMatching(/^XcodeList(Windows|Workspaces)$/));
  const acts = /^(Xcode)?(Build|Run|Render|Execute|Invoke|Write|Update|RM|MV|Switch|Open|Close)/;
  expect(reads.filter((name) => acts.test(name))).toEqual([]);
});

it("adds nothing to an unknown tool, or to another server's", async () => {
  expect(await annotationsOf({ name: "XcodeListSecrets" })).toBeUndefined();
  expect(await annotationsOf({ name: "XcodeRead" }, "other")).toBeUndefined();
});

it.each([
  [{ title: "Read" }, { title: "Read", readOnlyHint: true }],
  [{ readOnlyHint: false }, { readOnlyHint: false }],
  [{ destructiveHint: true }, { destructiveHint: true, readOnlyHint: false }],
])("keeps Xcode's own %j", async (annotations, expected) => {
  expect(await annotationsOf({ name: "XcodeRead", annotations })).toEqual(expected);
});
