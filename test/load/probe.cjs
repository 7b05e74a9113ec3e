// Preloaded into each measured process. It keeps the process on loopback, since one of the peers
// has no host option, and tells its parent what the process has used.
const { readdirSync } = require("node:fs");
const { Server } = require("node:net");

const { listen } = Server.prototype;
Server.prototype.listen = function (port, ...rest) {
  const namesNoHost = typeof port === "number" && typeof rest[0] !== "string";
  return listen.call(this, port, ...(namesNoHost ? ["127.0.0.1"] : []), ...rest);
};

process.on("message", () => {
  globalThis.gc?.();
  const { user, system } = process.cpuUsage();
  const { rss, heapUsed, external } = process.memoryUsage();
  process.send({
    cpuMicros: user + system,
    rss,
    peakRss: process.resourceUsage().maxRSS * 1024,
    heap: heapUsed + external,
    descriptors: readdirSync("/dev/fd").length,
  });
});
process.channel.unref();
