/** What Xcode could open in a folder, and which folders each of those holds. */
import * as Effect from "effect/Effect";
import { dirname, join } from "node:path";
import type { WorkspaceError } from "../WorkspaceError.ts";
import type { Candidate } from "./Choice.ts";
import * as Disk from "./Disk.ts";
import { type Contents, parsePackage, parseProject, parseWorkspace } from "./Manifests.ts";

export const isBundle = (path: string): boolean => /\.(xcworkspace|xcodeproj)$/.test(path);

/** A Swift package's path is its folder already. */
export const folderOf = (path: string): string => (isBundle(path) ? dirname(path) : path);

const podInstall = "`pod install`";
const maxFileBytes = 64 * 1024 * 1024;
const maxReferences = 1_000;
const keptFiles = 1_000;
const parsed = new Map<string, { stamp: string; contents: Contents }>();

/** Undefined when there is no such file. A file is parsed again only when it has changed. */
const contentsOf = Effect.fnUntraced(function* (
  file: string,
  parse: (text: string, folder: string) => Contents,
  folder: string,
) {
  const info = yield* Disk.stat(file);
  if (!info?.isFile()) return undefined;
  const stamp = `${info.ino} ${info.size} ${info.ctimeMs}`;
  const known = parsed.get(file);
  if (known?.stamp === stamp) return known.contents;

  const text = (yield* Disk.text(file, maxFileBytes)) ?? "";
  // One that cannot be parsed, as in the middle of a merge, still holds its own folder. Xcode will say what is wrong.
  const contents = yield* Effect.orElseSucceed(
    Effect.try(() => parse(text, folder)),
    (): Contents => ({ references: [] }),
  );
  if (parsed.size >= keptFiles) parsed.clear();
  parsed.set(file, { stamp, contents });
  return contents;
});

const read = (path: string) => {
  if (!isBundle(path)) return contentsOf(join(path, "Package.swift"), parsePackage, path);
  return path.endsWith(".xcodeproj")
    ? contentsOf(join(path, "project.pbxproj"), parseProject, dirname(path))
    : contentsOf(join(path, "contents.xcworkspacedata"), parseWorkspace, dirname(path));
};

/** With all that it refers to, at any remove. Undefined when Xcode could not open it. */
export const at = Effect.fnUntraced(function* (path: string) {
  const own = yield* read(path);
  if (own === undefined) return undefined;
  const references = new Set(own.references);
  const parts = [own];
  const folders = new Set([folderOf(path)]);
  let needs: string | undefined;
  for (const reference of references) {
    // What lies outside the checkout may be out of reach, and decides nothing here.
    const part = yield* Effect.orElseSucceed(read(reference), () => undefined);
    folders.add(folderOf(reference));
    if (part === undefined && reference.endsWith("/Pods/Pods.xcodeproj")) needs = podInstall;
    if (part === undefined) continue;
    // A package may be referred to through a link.
    const real = yield* Effect.orElseSucceed(Disk.realPath(reference), () => undefined);
    if (real !== undefined) references.add(real);
    parts.push(part);
    if (references.size < maxReferences) part.references.forEach((more) => references.add(more));
  }
  if (path.endsWith(".xcworkspace") && references.size > 0 && parts.length === 1) return undefined;

  const candidate: Candidate = {
    path,
    folder: folderOf(path),
    isPackage: !isBundle(path),
    isTooling: own.isTooling,
    needs,
    references,
    folders,
    sources: parts.flatMap(({ sources }) => (sources ? [sources] : [])),
    synchronized: parts.flatMap(({ synchronized = [] }) => synchronized),
  };
  return candidate;
});

/** Each file that a project is generated from, with what tells it from another file of that name. */
const generators = [
  {
    file: /^(Project|Workspace)\.swift$/,
    says: /\bProjectDescription\b/,
    command: "`tuist generate`",
  },
  { file: /^project\.ya?ml$/, says: /^(targets|include):/m, command: "`xcodegen`" },
  {
    file: /^package\.json$/,
    says: /"expo"\s*:/,
    command: "`npx expo prebuild`",
    beside: /^app\.(json|config\.\w+)$/,
  },
];

export const isOfProject = (name: string) =>
  isBundle(name) ||
  name === "Package.swift" ||
  generators.some(({ file, beside = file }) => beside.test(name));

const generatorIn = Effect.fnUntraced(function* (folder: string, names: ReadonlyArray<string>) {
  for (const generator of generators) {
    const { file, says, beside = file } = generator;
    const name = names.some((each) => beside.test(each)) && names.find((each) => file.test(each));
    if (name && says.test((yield* Disk.text(join(folder, name))) ?? "")) return generator;
  }
  return undefined;
});

/** A project that is yet to be generated is among them, with the command that generates it. */
export const inFolder: (folder: string) => Effect.Effect<ReadonlyArray<Candidate>, WorkspaceError> =
  Effect.fnUntraced(function* (folder) {
    // A link could lead to another checkout's project.
    const names = ((yield* Disk.entries(folder)) ?? [])
      .filter(
        (entry) => !(entry.isSymbolicLink() && (isBundle(entry.name) || entry.name === "ios")),
      )
      .map(({ name }) => name);
    const bundles = names.filter(isBundle).map((name) => join(folder, name));
    const paths = names.includes("Package.swift") ? [...bundles, folder] : bundles;
    const found = (yield* Effect.forEach(paths, at)).filter((each) => each !== undefined);

    const pods = names.includes("Podfile") ? podInstall : undefined;
    if (found.some(({ isPackage }) => !isPackage)) {
      return found.map((each) =>
        each.path.endsWith(".xcodeproj") ? { ...each, needs: pods } : each,
      );
    }

    const generator = yield* generatorIn(folder, names);
    // Expo generates its project one folder down.
    const generated =
      generator?.beside && names.includes("ios") ? yield* inFolder(join(folder, "ios")) : [];
    if (generated.length > 0) return [...found, ...generated];
    if (generator === undefined && (bundles.length === 0 || found.length > 0)) return found;

    const missing: Candidate = {
      path: bundles[0] ?? folder,
      folder,
      isPackage: false,
      isMissing: true,
      needs:
        [generator?.command, pods].filter(Boolean).join(", then ") || "the tool that generates it",
      references: new Set(),
      folders: new Set([folder]),
      sources: [],
      synchronized: [],
    };
    return [...found, missing];
  });
