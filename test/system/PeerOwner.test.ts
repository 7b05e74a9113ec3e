import * as NodeServices from "@effect/platform-node/NodeServices";
import { describe, expect, it } from "@effect/vitest";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as Layer from "effect/Layer";
import * as TestClock from "effect/testing/TestClock";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import { connect, createServer } from "node:net";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { afterEach, onTestFinished, vi } from "vitest";
import * as PeerOwner from "../../src/http/auth/PeerOwner.ts";
import * as Process from "../../src/platform/Process.ts";
import * as SocketTable from "../../src/platform/SocketTable.ts";
import { nodeNamed } from "../support/nodeNamed.ts";
import { scratchFolder } from "../support/simulator.ts";
import { writeScript } from "../support/xcodeApp.ts";

const NOBODY = 65_534;
const isRoot = process.geteuid() === 0;
const hasLsof = spawnSync("lsof", ["-v"]).error === undefined;
const hasIPv6 = Object.values(networkInterfaces())
  .flat()
  .some(({ address }) => address === "::1");

const listen = async (host) => {
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    socket.on("error", () => {});
    onTestFinished(() => socket.destroy());
  });
  onTestFinished(() => void server.close());
  await once(server.listen(0, host), "listening");
  return server;
};

const ourConnection = async (server, host = "127.0.0.1") => {
  const client = connect(server.address().port, host).on("error", () => {});
  onTestFinished(() => client.destroy());
  const [[socket]] = await Promise.all([once(server, "connection"), once(client, "connect")]);
  return { client, socket };
};

const strangersConnection = async (server, host = "127.0.0.1") => {
  const script = `process.setuid(${NOBODY}); net.connect(${server.address().port}, "${host}").resume()`;
  const child = spawn(process.execPath, ["-e", script], { stdio: "ignore" });
  onTestFinished(() => void child.kill());
  const [socket] = await once(server, "connection");
  return { child, socket };
};

const ways = [
  { way: "the kernel's table", layer: PeerOwner.layerKernel, usable: process.platform === "linux" },
  { way: "lsof", layer: PeerOwner.layerLsof, usable: hasLsof },
];

const routes = [
  ["127.0.0.1", "127.0.0.1"],
  ...(hasIPv6
    ? [
        ["::1", "::1"],
        ["127.0.0.1", "::ffff:127.0.0.1"],
        ["::ffff:127.0.0.1", "127.0.0.1"],
      ]
    : []),
];

describe.each(ways.filter(({ usable }) => usable))("through $way", ({ layer }) => {
  const check = (...sockets) =>
    PeerOwner.PeerOwner.use((owner) =>
      Effect.forEach(sockets, (socket) => owner.check(socket), { concurrency: "unbounded" }),
    ).pipe(Effect.provide(Layer.provide(layer, NodeServices.layer)), Effect.runPromise);

  it.each(routes)("knows our own user on %s, dialled as %s", async (host, dialled) => {
    const { socket } = await ourConnection(await listen(host), dialled);
    expect(await check(socket)).toEqual(["same-user"]);
  });

  it("finds the process, the folder that it is in now, and its end", async () => {
    const server = await listen("127.0.0.1");
    const [first, second] = [
      scratchFolder(),
      join(scratchFolder(), "grüße 项目\t\\x41\\n\n\u0085"),
    ];
    mkdirSync(second);
    const script = `net.connect(${server.address().port}).on("data", (to) => process.chdir(String(to)))`;
    const child = spawn(process.execPath, ["-e", script], { cwd: first, stdio: "ignore" });
    onTestFinished(() => void child.kill());
    const [socket] = await once(server, "connection");

    const peer = await PeerOwner.PeerOwner.use((owner) => owner.process(socket)).pipe(
      Effect.provide(Layer.provide(layer, NodeServices.layer)),
      Effect.runPromise,
    );
    expect([peer.id.split(" ")[0], peer.isAlive()]).toEqual([String(child.pid), true]);
    expect(await Effect.runPromise(peer.folder)).toBe(first);
    socket.write(second);
    await expect.poll(() => Effect.runPromise(peer.folder)).toBe(second);
    child.kill();
    await expect.poll(() => peer.isAlive()).toBe(false);
  });

  it.each([
    ["com.docker.backend", "container"],
    ["OrbStack Helper (VM)", "container"],
    ["gvproxy", "container"],
    ["limactl", "container"],
    ["qemu-system-aarch64", "container"],
    ["pasta.avx2", "container"],
    ["docker", "same-user"],
    ["pastaboard", "same-user"],
  ])("takes a connection of %s for: %s", async (name, verdict) => {
    const server = await listen("127.0.0.1");
    // On Linux, Node 24 renames itself MainThread as it starts.
    const script = `process.title = "${name}"; net.connect(${server.address().port}).resume()`;
    const child = spawn(nodeNamed(name), ["-e", script], { stdio: "ignore" });
    onTestFinished(() => void child.kill());
    const [socket] = await once(server, "connection");
    const beside = await ourConnection(server);

    expect(await check(socket, beside.socket)).toEqual([verdict, "same-user"]);
    const peer = await PeerOwner.PeerOwner.use((owner) => owner.process(socket)).pipe(
      Effect.provide(Layer.provide(layer, NodeServices.layer)),
      Effect.runPromise,
    );
    expect(peer === undefined).toBe(verdict === "container");
  });

  it.runIf(isRoot).each(routes)(
    "tells two users apart on %s, dialled as %s",
    async (host, dialled) => {
      const server = await listen(host);
      const theirs = await strangersConnection(server, dialled);
      const ours = await ourConnection(server, dialled);
      expect(await check(theirs.socket, ours.socket)).toEqual(["other-user", "same-user"]);
    },
  );

  it.runIf(isRoot)("does not take a stranger who has left for root", async () => {
    const { child, socket } = await strangersConnection(await listen("127.0.0.1"));
    child.kill();
    await once(child, "exit");
    expect(socket.destroyed).toBe(false);
    expect(await check(socket)).toEqual(["unknown"]);
  });

  it("knows a caller who has finished sending and waits for the reply", async () => {
    const { client, socket } = await ourConnection(await listen("127.0.0.1"));
    client.end();
    await once(socket.resume(), "end");
    expect(await check(socket)).toEqual(["same-user"]);
  });
});

describe.runIf(hasLsof)("the programs", () => {
  const describeSelf = () =>
    Process.fromPrograms(process.pid).pipe(Effect.provide(NodeServices.layer), Effect.runPromise);
  afterEach(() => void vi.unstubAllEnvs());

  it("know a process by the same id in every time zone", async () => {
    vi.stubEnv("TZ", "EST5");
    const { id } = await describeSelf();
    vi.stubEnv("TZ", "JST-9");
    expect((await describeSelf()).id).toBe(id);
  });

  it.each(existsSync("/usr/sbin/lsof") ? ["ps"] : ["ps", "lsof"])(
    "are run again when %s fails once",
    async (program) => {
      const bin = scratchFolder();
      const real = spawnSync("sh", ["-c", `command -v ${program}`], {
        encoding: "utf8",
      }).stdout.trim();
      writeScript(join(bin, program), `mkdir "$0.failed" 2>/dev/null && exit 1\nexec ${real} "$@"`);
      vi.stubEnv("PATH", `${bin}:${process.env.PATH}`);

      const found = await Process.fromPrograms(process.pid).pipe(
        Effect.flatMap(({ folder, ancestors }) => Effect.all({ folder, ancestors })),
        Effect.provide(NodeServices.layer),
        Effect.runPromise,
      );
      expect([found.folder, found.ancestors[0].pid]).toEqual([process.cwd(), process.ppid]);
      expect(existsSync(join(bin, `${program}.failed`))).toBe(true);
    },
  );

  // The system's own is preferred to one on the PATH.
  it.skipIf(existsSync("/usr/sbin/lsof"))("are not held up by a mount that hangs", async () => {
    const bin = scratchFolder();
    const real = spawnSync("sh", ["-c", "command -v lsof"], { encoding: "utf8" }).stdout.trim();
    writeScript(
      join(bin, "lsof"),
      `echo >> "$0.runs"
      for each; do case $each in -b*) exec ${real} "$@";; esac; done
      exec sleep 60`,
    );
    vi.stubEnv("PATH", `${bin}:${process.env.PATH}`);

    const { socket } = await ourConnection(await listen("127.0.0.1"));
    const verdict = await PeerOwner.PeerOwner.use((owner) => owner.check(socket)).pipe(
      Effect.provide(Layer.provide(PeerOwner.layerLsof, NodeServices.layer)),
      Effect.runPromise,
    );
    expect(verdict).toBe("same-user");
    expect(await Effect.runPromise((await describeSelf()).folder)).toBe(process.cwd());
    expect(existsSync(join(bin, "lsof.runs"))).toBe(true);
  });
});

describe("readings", () => {
  const socketFrom = (remotePort) => ({
    remoteAddress: "127.0.0.1",
    remotePort,
    localAddress: "127.0.0.1",
    localPort: 80,
    destroyed: false,
  });
  const rowFrom = (port, uid = process.geteuid()) => ({
    from: SocketTable.endpoint("127.0.0.1", port),
    to: SocketTable.endpoint("127.0.0.1", 80),
    uid,
  });
  /** Each reading takes the next of `readings`, and finds nothing once they run out. */
  const ownerWith = (readings) => PeerOwner.make(() => readings.shift() ?? Effect.succeed([]));

  it.effect("are shared by those who wait, but not with those who come during one", () =>
    Effect.gen(function* () {
      const ports = Array.from({ length: 1000 }, (_, index) => 2000 + index);
      const [begun, allAsked] = [yield* Deferred.make(), yield* Deferred.make()];
      const outdated = [1999, ...ports].map((port) => rowFrom(port));
      const owner = yield* ownerWith([
        Deferred.succeed(begun, true).pipe(
          Effect.andThen(Deferred.await(allAsked)),
          Effect.as(outdated),
        ),
        Effect.succeed(ports.map((port) => rowFrom(port, NOBODY))),
      ]);
      const ask = (port) =>
        Effect.forkChild(owner.check(socketFrom(port)), { startImmediately: true });

      const first = yield* ask(1999);
      yield* Deferred.await(begun);
      const later = yield* Effect.forEach(ports, ask);
      yield* Deferred.succeed(allAsked, true);

      expect(yield* Fiber.join(first)).toBe("same-user");
      expect(yield* Fiber.joinAll(later)).toEqual(ports.map(() => "other-user"));
    }),
  );

  it.effect("are repeated after a skipped row, a failure or a hang", () =>
    Effect.gen(function* () {
      const found = Effect.succeed([rowFrom(2000)]);
      const owner = yield* ownerWith([
        Effect.never,
        Effect.succeed([]),
        Effect.die("broken"),
        found,
      ]);
      const verdict = yield* Effect.forkChild(owner.check(socketFrom(2000)));
      yield* TestClock.adjust("1 minute");
      expect(yield* Fiber.join(verdict)).toBe("same-user");
    }),
  );

  it.effect("prove nothing by our own end, or by the same port leading elsewhere", () =>
    Effect.gen(function* () {
      const { from, to, uid } = rowFrom(2000);
      const elsewhere = SocketTable.endpoint("127.0.0.1", 81);
      const rows = [
        { from: to, to: from, uid },
        { from, to: elsewhere, uid },
      ];
      const owner = yield* PeerOwner.make(() => Effect.succeed(rows));
      expect(yield* owner.check(socketFrom(2000))).toBe("unknown");
    }),
  );

  it.effect("prove nothing about a connection that ended meanwhile", () =>
    Effect.gen(function* () {
      const socket = socketFrom(2000);
      const end = Effect.sync(() => (socket.destroyed = true));
      const owner = yield* ownerWith([Effect.as(end, [rowFrom(2000)])]);
      expect(yield* owner.check(socket)).toBe("unknown");
    }),
  );
});
