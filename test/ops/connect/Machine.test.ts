import { expect, it } from "vitest";
import { clients } from "../../../src/config/clients/ClientTable.ts";
import * as Machine from "../../../src/ops/connect/Machine.ts";

it("tells people's accounts from those of macOS", () => {
  const listing =
    "_nixbld1   30001\n_www   70\ndaemon   1\nfirst   501\nnobody   -2\nsecond   502\n";
  expect(Machine.peopleInDscl(listing)).toEqual([501, 502]);
});

it.each([
  ["claude --resume", "claude-code"],
  ["node /opt/lib/node_modules/@anthropic-ai/claude-code/cli.js", "claude-code"],
  ["/Users/a b/.local/share/claude/versions/2.1.3 -p hi", "claude-code"],
  ["/Applications/Claude.app/Contents/MacOS/Claude", "claude-desktop"],
  ["/usr/bin/vim /tmp/claude", undefined],
  ["node /bin/xcode-mcp-bridge connect claude-code claude-desktop", undefined],
])("takes the process %s for %s", (command, id) => {
  expect(clients.find(({ writesBackWhile }) => writesBackWhile?.test(command))?.id).toBe(id);
});
