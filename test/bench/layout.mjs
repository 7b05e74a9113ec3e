/** What finding an agent's project adds to a write, in a small repository and in a very large one. */
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { implyXcode, openWindow } from "../fixtures/simulator/mac/apps.mjs";
import { createProject } from "../fixtures/simulator/mac/template.mjs";
import { connect } from "../load/clients.mjs";
import { ourService, scratch, startServer } from "../load/measured.mjs";
import { inRepository } from "../support/service.mjs";
import { printTable, withSpread } from "./report.mjs";
import { approvedXcode, call } from "./simulator.mjs";
import { medianMillis } from "./workloads.mjs";

const profile = "26.6";
const write = { filePath: "Shop/Note.swift", content: "let note = 1\n" };

/** Groups of 50 files, each with its reference and its build file, as Xcode writes them. */
function pbxproj(bytes) {
  const id = (kind, number) => `${kind}${String(number).padStart(23, "0")}`;
  let text = "";
  for (let file = 0; text.length < bytes; file++) {
    const name = `Feature${file}View.swift`;
    text += `\t\t${id("A", file)} /* ${name} in Sources */ = {isa = PBXBuildFile; fileRef = ${id("B", file)} /* ${name} */; };\n`;
    text += `\t\t${id("B", file)} /* ${name} */ = {isa = PBXFileReference; lastKnownFileType = sourcecode.swift; path = ${name}; sourceTree = "<group>"; };\n`;
    if (file % 50 !== 49) continue;
    const children = Array.from({ length: 50 }, (_, at) => `${id("B", file - at)},`).join("\n");
    text += `\t\t${id("C", file)} = {isa = PBXGroup; children = (${children}); path = Group${file}; sourceTree = "<group>"; };\n`;
  }
  return `// !$*UTF8*$!\n{\n\tobjects = {\n${text}\t};\n}\n`;
}

/** The app is in `ios/`, and the files are in `services/`, 25 to a folder. */
function makeRepository(fileCount, pbxprojBytes) {
  const root = realpathSync(mkdtempSync(join(scratch, "repository-")));
  mkdirSync(join(root, ".git"));
  const path = createProject(join(root, "ios"), { name: "Shop", git: "none" });
  writeFileSync(join(path, "project.pbxproj"), pbxproj(pbxprojBytes));
  for (let file = 0; file < fileCount; file++) {
    const folder = join(
      root,
      "services",
      `${Math.floor(file / 1_000)}`,
      `${Math.floor(file / 25)}`,
    );
    if (file % 25 === 0) mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${file}.ts`), "");
  }
  return { root, path };
}

async function measureOnce({ root, path }, folder) {
  const { state, args } = approvedXcode(profile);
  const identifier = state.update((mac) => {
    implyXcode(mac, state.disk(), profile);
    return openWindow(mac, mac.xcodes[0], path);
  });
  const server = await startServer(ourService([process.execPath, ...args]));
  process.chdir(join(root, folder));
  const agent = await connect("mcp", server.port);
  const millisOf = (count, given) => medianMillis(count, () => call(agent, "XcodeWrite", given));

  const byIdentifier = await millisOf(50, { ...write, tabIdentifier: identifier });
  const times = [await millisOf(1, write), await millisOf(200, write)];
  process.chdir(inRepository("."));
  agent.destroy();
  await server.stop();
  return times.map((millis) => millis - byIdentifier);
}

export async function measureLayouts(rounds) {
  const repositories = {
    "100 files, 20 KB project": makeRepository(100, 20_000),
    "200,000 files, 10 MB project": makeRepository(200_000, 10_000_000),
  };
  const rows = [];
  for (const [name, repository] of Object.entries(repositories)) {
    for (const folder of [".", "services"]) {
      const samples = [];
      while (samples.length < rounds) samples.push(await measureOnce(repository, folder));
      rows.push([
        `${name}, from \`${folder}\``,
        ...[0, 1].map((at) => withSpread(samples.map((row) => row[at]))),
      ]);
    }
  }
  printTable(["Added to a write by identifier", "First call (ms)", "Later calls (ms)"], rows);
}
