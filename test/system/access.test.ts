import * as NodeServices from "@effect/platform-node/NodeServices";
import * as Effect from "effect/Effect";
import * as Redacted from "effect/Redacted";
import { fork } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import * as Token from "../../src/config/Token.ts";
import * as Listener from "../../src/ops/control/Listener.ts";
import * as LocalHttp from "../../src/ops/control/LocalHttp.ts";
import * as Home from "../../src/platform/Home.ts";
import * as Product from "../../src/platform/Product.ts";
import { launch, startBridge } from "../support/bridge.ts";
import { connect, transports } from "../support/clients.ts";
import { nodeNamed } from "../support/nodeNamed.ts";
import { inRepository } from "../support/service.mjs";
import { makeSimulator, scratchFolder } from "../support/simulator.ts";
import { isRoot } from "../support/user.ts";
import { visit, visitAll } from "../support/visitor.mjs";

const nobody = 65_534;
const ping = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" });

/** Every route, with the status that someone who is let in gets from it. */
const health = { "GET /healthz": 200, "GET /default/healthz": 200 };
const pageFiles = {
  "GET /": 200,
  "GET /assets/main.js": 200,
  "GET /assets/main.css": 200,
  "GET /assets/icon.svg": 200,
};
const guarded = {
  "POST /mcp": 200,
  "GET /mcp": 405,
  "DELETE /mcp": 405,
  "GET /sse": 200,
  "POST /sse": 200,
  "POST /messages?sessionId=unknown": 404,
  "POST /default/mcp": 200,
  "GET /default/sse": 200,
  "POST /unknown/mcp": 404,
  "GET /status": 200,
  "GET /status/events": 200,
  "GET /commands": 200,
  "GET /metrics": 200,
  "GET /observations": 200,
  "POST /control/cancel?call=1": 404,
  "POST /control/reload": 200,
  "POST /control/reconnect": 200,
};
const admitted = { ...health, ...pageFiles, ...guarded };

const allWith = (status: number, routes = admitted) =>
  Object.fromEntries(Object.keys(routes).map((route) => [route, status]));

function requestFor(route: string, headers = {}) {
  const [method, path] = route.split(" ");
  const body = method === "POST" ? ping : undefined;
  return { method, path, body, headers: { "content-type": "application/json", ...headers } };
}

const visitorAs =
  (uid: number, execPath = process.execPath) =>
  async (port: number, requests) => {
    const child = fork(inRepository("test/support/visitor.mjs"), ["--as", String(uid)], {
      execArgv: [],
      execPath,
    });
    onTestFinished(() => void child.kill());
    child.send({ port, requests });
    const [responses] = await once(child, "message");
    return responses;
  };

const visitAsStranger = visitorAs(nobody);

async function start(...flags: string[]) {
  const simulator = makeSimulator();
  const bridge = await startBridge([...flags, "--", ...simulator.command]);
  const tokenFile = join(bridge.home, "token");
  const token = readFileSync(tokenFile, "utf8").trim();

  /** The status of every route. The last one reconnects, so this waits for the new child. */
  async function statuses(headers = {}, send = visitAll) {
    const routes = Object.keys(admitted);
    const responses = await send(
      bridge.port,
      routes.map((route) => requestFor(route, headers)),
    );
    await bridge.untilHealthy();
    return Object.fromEntries(routes.map((route, index) => [route, responses[index].status]));
  }
  const bearer = { authorization: `Bearer ${token}` };
  return { ...bridge, simulator, tokenFile, token, bearer, statuses };
}

it("lets the user's own processes in with no token", async () => {
  const { statuses } = await start();
  expect(await statuses()).toEqual(admitted);
});

describe.runIf(isRoot)("another user", () => {
  const turnedAway = { ...allWith(403), ...health };

  it("gets 403 everywhere but /healthz, with the reason", async () => {
    const { statuses, port, simulator } = await start();
    expect(await statuses({}, visitAsStranger)).toEqual(turnedAway);
    expect(simulator.children()).toHaveLength(1);

    const [{ text }] = await visitAsStranger(port, [requestFor("POST /mcp")]);
    expect(JSON.parse(text).error.message).toContain("only processes of the user who runs it");
  });

  it("gets in with the token, and not with a wrong one", async () => {
    const { statuses, bearer, token } = await start();
    const wrong = { authorization: `Bearer ${token.slice(0, -1)}` };
    expect(await statuses(wrong, visitAsStranger)).toEqual(turnedAway);
    expect(await statuses(bearer, visitAsStranger)).toEqual(admitted);
  });

  it("gets in with a session id that was issued, for MCP alone, until the session ends", async () => {
    const bridge = await start();
    const { transport } = await connect(bridge);
    const session = { "mcp-session-id": transport.sessionId };

    const responses = await visitAsStranger(bridge.port, [
      requestFor("POST /mcp", { "mcp-session-id": crypto.randomUUID() }),
      requestFor("POST /mcp", session),
      requestFor("GET /status", session),
      requestFor("DELETE /mcp", session),
      requestFor("POST /mcp", session),
    ]);
    expect(responses.map(({ status }) => status)).toEqual([403, 200, 403, 200, 403]);
  });
});

describe("a container", () => {
  const viaRuntime = () => visitorAs(process.getuid(), nodeNamed("com.docker.backend"));
  const host = "host.docker.internal:3811";

  it("is asked for the token, whatever it calls this machine", async () => {
    const { statuses, port } = await start();
    const send = viaRuntime();
    expect(await statuses({}, send)).toEqual({ ...allWith(401), ...health });

    const refusals = await send(port, [requestFor("POST /mcp"), requestFor("POST /mcp", { host })]);
    expect(refusals.map(({ status }) => status)).toEqual([401, 403]);
    for (const { text } of refusals) expect(text).toMatch(/container.*Authorization: Bearer TOKEN/);
  });

  it("gets in with the token", async () => {
    const { statuses, bearer } = await start();
    expect(await statuses({ host, ...bearer }, viaRuntime())).toEqual(admitted);
  });
});

describe.each(["--require-token", "--host 0.0.0.0"])("with %s", (flags) => {
  const locked = { ...admitted, ...allWith(401, guarded) };

  it("asks even the user for the token, except for /healthz and the page's files", async () => {
    const { statuses, bearer, port } = await start(...flags.split(" "));
    expect(await statuses()).toEqual(locked);
    expect(await statuses({ authorization: "Bearer wrong" })).toEqual(locked);
    expect(await statuses(bearer)).toEqual(admitted);

    const { headers, text } = await visit(port, requestFor("POST /mcp"));
    expect(headers["www-authenticate"]).toBe("Bearer");
    expect(text).toContain("requires its token");
  });

  it("takes neither a session id nor the token in a URL instead", async () => {
    const bridge = await start(...flags.split(" "));
    const { transport } = await connect(bridge, "http", { headers: bridge.bearer });
    const responses = await visitAll(bridge.port, [
      requestFor("POST /mcp", { "mcp-session-id": transport.sessionId }),
      requestFor(`GET /status?access_token=${bridge.token}`),
    ]);
    expect(responses.map(({ status }) => status)).toEqual([401, 401]);
  });
});

describe("the token", () => {
  it("is in a file for the user alone, differs between homes and outlasts a restart", async () => {
    const [bridge, other] = await Promise.all([start("--require-token"), start()]);
    expect(statSync(bridge.tokenFile).mode & 0o777).toBe(0o600);
    expect(bridge.token).toMatch(/^[\w-]{43}$/);
    expect(bridge.token).not.toBe(other.token);

    const { port } = await bridge.restart();
    expect((await visit(port, requestFor("GET /status", bridge.bearer))).status).toBe(200);
  });

  it("is sent by the commands even when not required, but only to a listener that proves it has it", async () => {
    const bridge = await start();
    const headersFor = (port: number) =>
      Listener.identify({ host: "127.0.0.1", port }).pipe(
        Effect.map((listener) => listener.headers),
        Effect.provideService(Home.Home, Home.at(bridge.home)),
        Effect.provide([NodeServices.layer, LocalHttp.layer]),
        Effect.runPromise,
      );
    expect(await headersFor(bridge.port)).toEqual(bridge.bearer);
    expect(await headersFor((await start()).port)).toEqual({});
  });

  it.runIf(process.platform === "linux")(
    "is proved for that address alone at another one, since a listener on the default one could fetch the proof",
    async () => {
      const { port, home } = await start("--host", "127.0.0.2");
      const token = Redacted.make(readFileSync(join(home, "token"), "utf8").trim());
      const { headers } = await fetch(`http://127.0.0.2:${port}/healthz`, {
        method: "OPTIONS",
        headers: { [Product.challengeHeader]: "any" },
      });
      expect(headers.get(Product.versionHeader)).toBe(Product.version);
      const proof = headers.get(Product.proofHeader);
      expect(proof).toBe(Token.proof(token, `http://127.0.0.2:${port}`, "any"));
      expect(proof).not.toBe(Token.proof(token, port, "any"));
    },
  );

  it("is refused at the start if no header could carry it", async () => {
    const home = scratchFolder();
    writeFileSync(join(home, "token"), "my pass phrase\n");
    const { code, stderr } = await launch(["--port", "0"], { home }).exited;
    expect(code).toBe(1);
    expect(stderr).toContain("token must hold one word");
    expect(stderr).not.toContain("phrase");
  });

  it("serves every transport, and reaches no log, other file, status or server", async () => {
    const bridge = await start("--require-token", "--log-level", "all");
    for (const transport of transports) {
      // The stdio command reads the file by itself.
      const client = await connect(bridge, transport, { headers: bridge.bearer });
      await client.callTool({ name: "XcodeListWindows" });
    }
    await visit(bridge.port, requestFor(`GET /status?token=${bridge.token}`));
    const status = await (await fetch(`${bridge.url}/status`, { headers: bridge.bearer })).text();
    const { stdout, stderr } = await bridge.stop();

    const holders = readdirSync(bridge.home, { recursive: true }).filter((name) => {
      const path = join(bridge.home, name);
      return statSync(path).isFile() && readFileSync(path, "utf8").includes(bridge.token);
    });
    expect(holders).toEqual(["token"]);
    expect(bridge.simulator.calls()).toHaveLength(transports.length);
    expect(JSON.stringify([stdout, stderr, status, bridge.simulator.journal()])).not.toContain(
      bridge.token,
    );
  });
});

describe("web pages", () => {
  const foreign = [
    { origin: "https://example.com" },
    { origin: "null" },
    { origin: "http://127.0.0.1:1" },
    { host: "example.com", origin: "http://example.com" },
    { "sec-fetch-site": "cross-site" },
    { "sec-fetch-site": "same-site", "sec-fetch-dest": "iframe" },
  ];

  it.each(["127.0.0.1", "0.0.0.0"])(
    "get 403 on every route of %s, even with the token",
    async (host) => {
      const { statuses, bearer, simulator } = await start("--host", host);
      for (const headers of foreign) {
        expect(await statuses({ ...headers, ...bearer }), JSON.stringify(headers)).toEqual(
          allWith(403),
        );
      }
      expect(simulator.children()).toHaveLength(1);
    },
  );

  it.each(["example.com", "127.0.0.1.example.com"])("cannot rebind the name %s", async (host) => {
    const { statuses } = await start();
    expect(await statuses({ host })).toEqual(allWith(403));
    expect(await statuses({ host, authorization: "Bearer wrong" })).toEqual(allWith(403));
  });

  it("get in from the service's own origin", async () => {
    const { statuses, port } = await start();
    const host = `localhost:${port}`;
    expect(await statuses({ host, origin: `http://${host}` })).toEqual(admitted);
  });

  it("stay out when they only share the service's port, though a program may name it so", async () => {
    const { statuses, port } = await start();
    const origin = `http://[::1]:${port}`;
    expect(await statuses({ origin, "sec-fetch-site": "cross-site" })).toEqual(allWith(403));
    expect(await statuses({ origin })).toEqual(admitted);
  });

  describe("of an origin that --allow-origin names", () => {
    const origin = "http://localhost:6274";
    const preflight = (from: string) =>
      requestFor("OPTIONS /mcp", {
        origin: from,
        "access-control-request-method": "POST",
        "access-control-request-headers": "authorization, mcp-session-id",
      });

    it("get in and may read the reply, while other origins stay out", async () => {
      const { statuses, port } = await start("--allow-origin", origin);
      expect(await statuses({ origin })).toEqual(admitted);
      expect(await statuses({ origin: `${origin}0` })).toEqual(allWith(403));
      expect((await visit(port, requestFor("POST /mcp", { origin }))).headers).toMatchObject({
        "access-control-allow-origin": origin,
        "access-control-expose-headers": "mcp-session-id",
      });
    });

    it("pass the preflight without the token, which the request itself still needs", async () => {
      const { port } = await start("--allow-origin", origin, "--require-token");
      const [allowed, other, request] = await visitAll(port, [
        preflight(origin),
        preflight("https://example.com"),
        requestFor("POST /mcp", { origin }),
      ]);
      expect(allowed).toMatchObject({
        status: 204,
        headers: {
          "access-control-allow-origin": origin,
          "access-control-allow-methods": expect.stringContaining("POST"),
          "access-control-allow-headers": "authorization, mcp-session-id",
        },
      });
      expect(other.status).toBe(403);
      expect(other.headers).not.toHaveProperty("access-control-allow-origin");
      expect(request.status).toBe(401);
    });
  });
});
