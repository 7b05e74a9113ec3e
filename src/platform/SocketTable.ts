/** Two ways to learn which user and process hold the far end of a TCP connection on this machine. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { isIPv6, SocketAddress } from "node:net";
import { endianness } from "node:os";
import { basename } from "node:path";
import * as Lsof from "./Lsof.ts";
import { orUndefined } from "./Process.ts";

/**
 * How the names of container runtimes start. They connect as the user, on behalf of a container or
 * a virtual machine. Linux keeps 15 characters of a name, so none of these may be longer.
 */
const runtimePrefixes = [
  // Docker Desktop: com.docker.backend, and before that com.docker.vpnkit.
  "com.docker.",
  "vpnkit",
  // OrbStack Helper.
  "OrbStack",
  // Podman's machine.
  "gvproxy",
  "krunkit",
  // Lima, and so Colima, Rancher Desktop and Finch.
  "limactl",
  "lima-driver-",
  // QEMU, UTM and VirtualBox.
  "qemu-",
  "QEMULauncher",
  "VBox",
  "VirtualBoxVM",
  // Rootless containers on Linux.
  "slirp4netns",
  "rootlesskit",
];

/** Two runtimes whose names are too short to match as prefixes. Each has variants, such as `pasta.avx2`. */
const passt = /^(pasta|passt)(\.|$)/;

const isRuntime = (processName: string): boolean =>
  runtimePrefixes.some((prefix) => processName.startsWith(prefix)) || passt.test(processName);

/** One open socket. A connection within this machine has two, each the reverse of the other. */
export interface Row {
  readonly from: string;
  readonly to: string;
  readonly uid: number;
  /** The process is a container runtime. */
  readonly isRuntime: boolean;
  /** A function, since the kernel's table leaves the process to be searched for. */
  readonly findPid: () => number | undefined;
  /** The process's folder, where the same look gave it. */
  readonly folder?: string | undefined;
}

/** Lists at least the open sockets that lead to one of `ports`, as far as it can see them. */
export type Reader<R> = (ports: ReadonlySet<number>) => Effect.Effect<ReadonlyArray<Row>, never, R>;

/** Normalises an address, since the two ends of a connection may write it as IPv6 and as IPv4. */
export const endpoint = (host: string, port: number): string => {
  if (!isIPv6(host)) return `${host} ${port}`;
  const { address } = new SocketAddress({ address: host, family: "ipv6" });
  return `${address.replace(/^::ffff:(?=\d+\.)/, "")} ${port}`;
};

/** The kernel prints an address as 32-bit words in the machine's own byte order. */
const kernelEndpoint = (text: string) => {
  const [words = "", port = ""] = text.split(":");
  const bytes = Buffer.from(words, "hex");
  if (endianness() === "LE") bytes.swap32();
  const host =
    bytes.length === 4 ? bytes.join(".") : bytes.toString("hex").replace(/.{4}\B/g, "$&:");
  return endpoint(host, parseInt(port, 16));
};

const allPids = () =>
  readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map(Number);

/** What each of the process's descriptors leads to, such as `socket:[INODE]`. */
const filesOf = (pid: number) =>
  (orUndefined(() => readdirSync(`/proc/${pid}/fd`)) ?? []).map((fd) =>
    orUndefined(() => readlinkSync(`/proc/${pid}/fd/${fd}`)),
  );

/** Newest first, because a client is usually younger than the service. */
const holderOf = (socket: string) =>
  allPids()
    .sort((a, b) => b - a)
    .find((pid) => filesOf(pid).includes(socket));

/** A program may rename itself, as QEMU can, so the name that it was started by counts too. */
const namesOf = (pid: number) => {
  const read = (file: string) => orUndefined(() => readFileSync(`/proc/${pid}/${file}`, "utf8"));
  return [read("comm")?.trimEnd() ?? "", basename(read("cmdline")?.split("\0")[0] ?? "")];
};

/** This runs for every connection, so it reads the descriptors of the runtimes alone. */
const filesOfRuntimes = () =>
  new Set(
    allPids()
      .filter((pid) => namesOf(pid).some(isRuntime))
      .flatMap(filesOf),
  );

const parseKernel = (
  table: string,
  ports: ReadonlySet<number>,
  runtimeFiles: ReadonlySet<string | undefined>,
): ReadonlyArray<Row> =>
  table.split("\n").flatMap((line) => {
    const [, from = "", to = "", , , , , uid, , inode = ""] = line.trim().split(/ +/, 10);
    // A socket that its owner closed, as in TIME_WAIT, has no inode and may show root as owner.
    const isOpen = Number(inode) > 0;
    return isOpen && ports.has(parseInt(to.slice(-4), 16))
      ? [
          {
            from: kernelEndpoint(from),
            to: kernelEndpoint(to),
            uid: Number(uid),
            isRuntime: runtimeFiles.has(`socket:[${inode}]`),
            findPid: () => holderOf(`socket:[${inode}]`),
          },
        ]
      : [];
  });

export const kernel: Reader<FileSystem> = Effect.fnUntraced(function* (ports) {
  const fs = yield* FileSystem;
  // The second is missing where IPv6 is off.
  const tables = yield* Effect.forEach(
    ["/proc/net/tcp", "/proc/net/tcp6"],
    (file) => fs.readFileString(file).pipe(Effect.orElseSucceed(() => "")),
    { concurrency: 2 },
  );
  const runtimeFiles = filesOfRuntimes();
  return tables.flatMap((table) => parseKernel(table, ports, runtimeFiles));
});

const lsofEndpoint = (text: string) => {
  const colon = text.lastIndexOf(":");
  return endpoint(text.slice(0, colon).replace(/^\[|\]$/g, ""), Number(text.slice(colon + 1)));
};

/**
 * Each line is one field. `p` starts a process, `c` is its name and `u` its user.
 * `f` starts one of its files, `P` is a socket's protocol and `n` the file's name.
 */
const parseLsof = (output: string): ReadonlyArray<Row> =>
  output.split(/(?:^|\n)p/).flatMap((fields) => {
    const uid = /\nu(\d+)\n/.exec(fields)?.[1];
    if (uid === undefined) return [];
    const name = /\nc(.*)/.exec(fields)?.[1] ?? "";
    const folder = /\nfcwd\nn(\/[^\n]*)/.exec(fields)?.[1];
    return Array.from(fields.matchAll(/\nPTCP\nn(\S+)->(\S+)/g), ([, from = "", to = ""]) => ({
      from: lsofEndpoint(from),
      to: lsofEndpoint(to),
      uid: Number(uid),
      isRuntime: isRuntime(name),
      findPid: () => parseInt(fields),
      folder: folder && Lsof.unescape(folder),
    }));
  });

/**
 * Asks by our port and reads each process's user, so that one run answers many connections.
 * Only root sees the sockets of other users this way. To anyone else their owner is unknown.
 * The same run lists all files of `pids`, and so gives their folders.
 */
export const lsof = Effect.fnUntraced(function* (
  ports: ReadonlySet<number>,
  pids: ReadonlyArray<number> = [],
) {
  const selection = [`-iTCP:${[...ports].join(",")}`, ...pids.flatMap((pid) => ["-p", `${pid}`])];
  const { status, stdout, stderr } = yield* Lsof.run(...selection, "-FpcufPn");
  if (status === undefined) yield* Effect.logWarning(`Cannot run lsof: ${stderr}`);
  return parseLsof(stdout);
});
