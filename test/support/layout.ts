/** Writes the files that tell what a workspace, a project or a package holds. */
import { join } from "node:path";
import { writeWithFolders } from "../fixtures/simulator/mac/template.mjs";

export function writeAll(folder: string, files: Record<string, string>) {
  for (const [file, text] of Object.entries(files)) writeWithFolders(join(folder, file), text);
  return folder;
}

export const repository = { ".git/HEAD": "ref: refs/heads/main\n" };

/** `groups` and `packages` are paths from the project's folder. `more` are further objects, as text. */
export function project(path: string, { groups = [], packages = [], more = "" } = {}) {
  const children = [
    ...groups.map((group) => `isa = PBXGroup; children = (); path = "${group}";`),
    ...packages.map(
      (each) => `isa = PBXFileReference; lastKnownFileType = wrapper; path = "${each}";`,
    ),
  ];
  const objects = children.map((fields, at) => `C${at} = {${fields} sourceTree = "<group>"; };`);
  const main = `MAIN = {isa = PBXGroup; children = (${children.map((_, at) => `C${at},`).join(" ")}); sourceTree = "<group>"; };`;
  return {
    [`${path}/project.pbxproj`]: `// !$*UTF8*$!\n{ objects = {\n${[...objects, main, more].join("\n")}\n}; }\n`,
    [`${path}/project.xcworkspace/contents.xcworkspacedata`]: `<Workspace><FileRef location="self:"/></Workspace>`,
  };
}

export const workspace = (path: string, members: string[]) => ({
  [`${path}/contents.xcworkspacedata`]: `<Workspace>${members.map((member) => `<FileRef location="group:${member}"></FileRef>`).join("")}</Workspace>`,
});

export const swiftPackage = (folder: string, fields = 'targets: [.target(name: "Kit")]') => ({
  [join(folder, "Package.swift")]: `let package = Package(name: "Kit", ${fields})\n`,
  [join(folder, "Sources/Kit/Kit.swift")]: "",
});

export const tuistProject = (folder: string) => ({
  [join(folder, "Project.swift")]: "import ProjectDescription\n",
});

/** A linked worktree of the repository at `main`, as git writes one. */
export function addWorktree(main: string, folder: string, lockReason?: string) {
  const name = folder.split("/").at(-1);
  writeAll(join(main, ".git/worktrees", name), {
    gitdir: `${folder}/.git\n`,
    ...(lockReason && { locked: lockReason }),
  });
  return writeAll(folder, { ".git": `gitdir: ${main}/.git/worktrees/${name}\n` });
}

/** The same files, one folder down. */
export const under = (folder: string, files: Record<string, string>) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [join(folder, path), text]));
