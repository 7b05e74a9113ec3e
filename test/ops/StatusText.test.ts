import { expect, test } from "vitest";
import { render } from "../../src/ops/control/StatusText.ts";

const now = 10_000_000;
const ago = (seconds: number) => now - seconds * 1000;
const call = (name: string, client: string, times: object) => ({ name, client, ...times });
const shop = {
  xcode: { path: "/Xcode.app", version: "27.0", pid: 9 },
  workspace: "/shop/Shop.xcodeproj",
  scheme: "Shop",
  destination: "My Mac",
};

test("it shows who is doing what, and lets no name steer the terminal", () => {
  const server = {
    name: "xcode",
    isDefault: true,
    state: { name: "ready", cause: "The server is answering.", since: ago(600) },
    child: { pid: 71, startedAt: ago(605) },
    restartCount: 1,
    restarts: [{ at: ago(606), reason: "Xcode restarted." }],
    tools: [{ name: "BuildProject" }, { name: "RunAllTests" }],
    clientCount: 3,
    clients: [{ name: "cursor\u001b[2J\n", transport: "sse", folder: "/shop", scheme: "Watch" }],
    activeCount: 3,
    active: [
      call("BuildProject", "codex", { id: 1, ...shop, startedAt: ago(40), sentAt: ago(30) }),
      call("RunAllTests", "zed", {
        id: 2,
        ...shop,
        startedAt: ago(5),
        behind: "amp's BuildProject",
        blocker: { id: 0, outcome: "cancelled" },
      }),
      call("XcodeRead", "zed", {
        id: 3,
        startedAt: ago(4),
        behind: "codex's BuildProject",
        blocker: { id: 1 },
      }),
    ],
    recent: [
      call("XcodeRead", "zed", {
        endedAt: ago(9),
        outcome: "tool-error",
        reason: "No\u001b[2J file.",
      }),
    ],
  };
  const status = { version: "1.2.3", pid: 70, url: "http://127.0.0.1:4000", startedAt: 0, now };

  expect(render({ ...status, servers: [server] }).split("\n")).toEqual([
    "xcode-mcp-bridge 1.2.3 at http://127.0.0.1:4000 (pid 70, up 2 h)",
    "",
    "xcode: ready (10 min)",
    "  URL       http://127.0.0.1:4000/mcp",
    "  Tools     2",
    "  Child     pid 71, up 10 min",
    "  Restarts  1, the last 10 min ago: Xcode restarted.",
    "  Clients   cursor [2J  (sse), /shop, Watch",
    "            and 2 more",
    "  Calls     XcodeRead for zed, waiting for 4 s (id 3)",
    "              behind codex's BuildProject (id 1)",
    "            /shop/Shop.xcodeproj, in Xcode 27.0 at /Xcode.app",
    "              BuildProject for codex, Shop on My Mac, running for 30 s after waiting 10 s (id 1)",
    "              RunAllTests for zed, Shop on My Mac, waiting for 5 s (id 2)",
    "                behind amp's BuildProject (id 0), which was cancelled but may still be running",
    "  Recent    XcodeRead for zed: tool-error, 9 s ago",
    "              No [2J file.",
  ]);
});
