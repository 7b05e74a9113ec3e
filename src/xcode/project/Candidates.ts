/** What Xcode could open in a folder, and which folders each of those holds. */
import * as Effect from "effect/Effect";
import * as Option from "effect/Option";
import * as Schema from "effect/Schema";
import { basename, dirname, join, resolve } from "node:path";
import type { WorkspaceError } from "../WorkspaceError.ts";
import type { Candidate } from "./Choice.ts";
import * as Disk from "./Disk.ts";

export const isBundle = (path: string): boolean => /\.(xcworkspace|xcodeproj)$/.test(path);

/** A Swift package's path is its folder already. */
export const folderOf = (path: string): string => (isBundle(path) ? dirname(path) : path);

/** What one file says, with absolute paths. */
interface Contents {
  /** Projects, and folders that may be packages. */
  readonly references: ReadonlyArray<string>;
  readonly sources?: ReadonlySet<string>;
  readonly synchronized?: ReadonlyArray<string>;
  readonly isTooling?: boolean;
}

const maxFileBytes = 64 * 1024 * 1024;
const maxReferences = 1_000;
const keptFiles = 1_000;
const parsed = new Map<string, { stamp: string; contents: Contents }>();

/** Undefined when there is no such file. A file is parsed again only when it has changed. */
const contentsOf = Effect.fnUntraced(function* (
  file: string,
  parse: (text: string, folder: string) => Contents | Promise<Contents>,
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
    Effect.tryPromise(async () => parse(text, folder)),
    (): Contents => ({ references: [] }),
  );
  if (parsed.size >= keptFiles) parsed.clear();
  parsed.set(file, { stamp, contents });
  return contents;
});

const parseWorkspace = async (text: string, folder: string): Promise<Contents> => {
  const { Parser } = await import("htmlparser2");
  const references: Array<string> = [];
  const groups: Array<string> = [];
  const onopentag = (name: string, { location = "" }: Record<string, string>) => {
    const [, base, path = ""] = /^(\w+):(.*)/s.exec(location) ?? [];
    const resolved = resolve(base === "container" ? folder : (groups.at(-1) ?? folder), path);
    groups.push(resolved);
    if (name === "FileRef") references.push(resolved);
  };
  new Parser({ onopentag, onclosetag: () => groups.pop() }, { xmlMode: true }).end(text);
  return { references };
};

/** The parser gives a number for a name or an id that has only digits. */
const word = Schema.Union([Schema.String, Schema.Number]);
const decodeObject = Schema.decodeUnknownOption(
  Schema.Struct({
    isa: Schema.String,
    path: Schema.optional(word),
    relativePath: Schema.optional(word),
    sourceTree: Schema.optional(Schema.String),
    lastKnownFileType: Schema.optional(Schema.String),
    children: Schema.optional(Schema.Array(word)),
  }),
);
const isOfLayout = /Group$|FileReference$|LocalSwiftPackageReference$/;

const parseProject = async (text: string, folder: string): Promise<Contents> => {
  const { objects = {} } = (await import("@bacons/xcode/json")).parse(text);
  const items = new Map(
    Object.entries(objects).flatMap(([id, object]) =>
      isOfLayout.test(object.isa)
        ? Option.toArray(decodeObject(object)).map((item) => [id, item])
        : [],
    ),
  );
  const references: Array<string> = [];
  const sources = new Set<string>();
  const synchronized: Array<string> = [];

  const visit = (id: string, group: string) => {
    const item = items.get(id);
    if (item === undefined || !items.delete(id)) return;
    const { isa, sourceTree = "<group>", lastKnownFileType = "", children = [] } = item;
    // Any other tree is of the SDK or of build products.
    if (!/^(<group>|<absolute>|SOURCE_ROOT)$/.test(sourceTree)) return;
    const path = resolve(
      sourceTree === "<group>" ? group : folder,
      String(item.relativePath ?? item.path ?? ""),
    );

    if (
      isa.endsWith("PackageReference") ||
      /^(wrapper|folder)$/.test(lastKnownFileType) ||
      isBundle(path)
    ) {
      references.push(path);
    } else {
      sources.add(isa.endsWith("Group") ? path : dirname(path));
    }
    if (isa.includes("SynchronizedRoot")) synchronized.push(path);
    for (const child of children) visit(String(child), path);
  };
  const inGroups = new Set(
    [...items.values()].flatMap(({ children = [] }) => children.map(String)),
  );
  for (const id of items.keys()) if (!inGroups.has(id)) visit(id, folder);

  // The project's own folder, or one around it, may have other projects in it.
  for (const source of sources) if (Disk.isInside(folder, source)) sources.delete(source);
  return { references, sources, synchronized };
};

const toolFolder = /^((build)?tool(s|ing)?|tuist|scripts)$/i;
const toolPackage =
  /danger|lint|format|swiftgen|sourcery|xcodegen|periphery|mockolo|license-?plist|xcbeautify|\bmint\b/i;

/** A manifest is a program, so this goes by how they are usually written. */
const parsePackage = (text: string, folder: string): Contents => {
  const code = text.replace(/^\s*\/\/.*/gm, "");
  const all = (pattern: RegExp) => Array.from(code.matchAll(pattern), ([, found = ""]) => found);
  const references = all(/\.package\([^)]{0,200}?path:\s*"([^"]+)"/g).map((path) =>
    resolve(folder, path),
  );
  const paths = [...all(/\bpath:\s*"([^"]+)"/g), "Sources", "Tests"].map((path) =>
    resolve(folder, path),
  );
  const dependencies = all(/\burl:\s*"([^"]+)"/g);

  const hasNoTarget =
    code.includes("Package(") && !/\.(\w*[tT]arget|plugin|macro|systemLibrary)\s*\(/.test(code);
  const offersNothing = all(/\.(?:library|executable)\(\s*name:\s*"([^"]+)"/g).every((name) =>
    name.startsWith("DangerDeps"),
  );
  const pinsTools = dependencies.length > 0 && dependencies.every((url) => toolPackage.test(url));
  return {
    references,
    sources: new Set(paths.filter((path) => path !== folder && !references.includes(path))),
    isTooling: hasNoTarget || toolFolder.test(basename(folder)) || (offersNothing && pinsTools),
  };
};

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
  for (const reference of references) {
    // What lies outside the checkout may be out of reach, and decides nothing here.
    const part = yield* Effect.orElseSucceed(read(reference), () => undefined);
    folders.add(folderOf(reference));
    if (part === undefined) continue;
    parts.push(part);
    if (references.size < maxReferences) part.references.forEach((more) => references.add(more));
  }
  if (path.endsWith(".xcworkspace") && references.size > 0 && parts.length === 1) return undefined;

  const candidate: Candidate = {
    path,
    folder: folderOf(path),
    isPackage: !isBundle(path),
    isTooling: own.isTooling,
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
      .filter((entry) => !(entry.isSymbolicLink() && isBundle(entry.name)))
      .map(({ name }) => name);
    const bundles = names.filter(isBundle).map((name) => join(folder, name));
    const paths = names.includes("Package.swift") ? [...bundles, folder] : bundles;
    const found = (yield* Effect.forEach(paths, at)).filter((each) => each !== undefined);

    const pods = names.includes("Podfile") ? "`pod install`" : undefined;
    if (found.some(({ isPackage }) => !isPackage)) {
      return found.map((each) =>
        each.path.endsWith(".xcodeproj") ? { ...each, needs: pods } : each,
      );
    }

    const generator = yield* generatorIn(folder, names);
    // Expo generates its project one folder down.
    const generated = generator?.beside ? yield* inFolder(join(folder, "ios")) : [];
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
