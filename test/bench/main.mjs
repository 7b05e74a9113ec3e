/** npm run bench [-- --rounds N] [--only comparison|xcode|devices|growth|results|requests|programs|layout|wiki] */
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { compare } from "./comparison.mjs";
import { installPeers } from "./contenders.mjs";
import { measureDevices } from "./devices.mjs";
import { measureGrowth } from "./growth.mjs";
import { measureLayouts } from "./layout.mjs";
import { countPrograms } from "./programs.mjs";
import { countRequests } from "./requests.mjs";
import { measureResults } from "./results.mjs";
import { measureWiki } from "./wiki.mjs";
import { measureXcodeCalls } from "./xcode.mjs";

const { values } = parseArgs({
  options: { rounds: { type: "string", default: "5" }, only: { type: "string" } },
});
const rounds = Number(values.rounds);

setTimeout(
  () => {
    console.error("The benchmark is stuck, and has been stopped.");
    process.exit(1);
  },
  rounds * 10 * 60_000,
).unref();

const machine = `${cpus().length} × ${cpus()[0].model}, ${process.platform}, Node ${process.version}`;
console.log(`Medians of ${rounds} rounds (lowest–highest) on ${machine}.\n`);

const isWanted = (part) => (values.only ?? part) === part;

if (isWanted("comparison")) {
  installPeers();
  await compare(rounds);
}
if (isWanted("xcode")) await measureXcodeCalls(rounds);
if (isWanted("devices")) await measureDevices(rounds);
if (isWanted("growth")) await measureGrowth(rounds);
if (isWanted("results")) await measureResults(rounds);
if (isWanted("requests")) await countRequests();
if (isWanted("layout")) await measureLayouts(rounds);
if (isWanted("programs")) await countPrograms();
if (isWanted("wiki")) await measureWiki(rounds);
