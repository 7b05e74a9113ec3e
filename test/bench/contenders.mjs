/** The relays under comparison, each with the arguments that make it serve one transport. */
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { ourService } from "../load/measured.mjs";
import { inRepository } from "../support/service.mjs";

const peers = ["mcp-proxy@6.11.8", "supergateway@4.0.0"];
const folder = inRepository(`node_modules/.cache/bench/${peers.join("+")}`);
const bin = (name) => join(folder, "node_modules", ".bin", name);

const upstream = [process.execPath, inRepository("test/bench/echo.mjs")];

export function installPeers() {
  if (existsSync(bin("supergateway"))) return;
  mkdirSync(folder, { recursive: true });
  const options = ["--prefix", folder, "--ignore-scripts", "--no-audit", "--loglevel=error"];
  execFileSync("npm", ["install", ...options, ...peers], { stdio: ["ignore", 2, 2] });
}

export const ours = ourService(upstream);

export const contenders = {
  floor: () => (port) => [inRepository("test/bench/floor.mjs"), port, ...upstream],
  "mcp-proxy": () => (port) => [
    bin("mcp-proxy"),
    "--host",
    "127.0.0.1",
    "--port",
    port,
    "--",
    ...upstream,
  ],
  // At its fastest: one child a session instead of one a request, and no logging.
  supergateway: (transport) => (port) => [
    bin("supergateway"),
    `--port=${port}`,
    "--logLevel=none",
    "--stdio",
    upstream.map((word) => `'${word}'`).join(" "),
    ...(transport === "mcp" ? ["--outputTransport", "streamableHttp", "--stateful"] : []),
  ],
  ours: () => ours,
};
