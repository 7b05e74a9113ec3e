/** Reads which projects, packages and folders a workspace, a project or a package refers to. Pure. */
import { parse } from "@bacons/xcode/json";
import * as Option from "effect/Option";
import * as Schema from "effect/Schema";
import { Parser } from "htmlparser2";
import { basename, dirname, resolve } from "node:path";
import * as Disk from "./Disk.ts";

/** What one file says, with absolute paths. */
export interface Contents {
  /** Projects, and folders that may be packages. */
  readonly references: ReadonlyArray<string>;
  readonly sources?: ReadonlySet<string>;
  readonly synchronized?: ReadonlyArray<string>;
  readonly isTooling?: boolean;
}

export const parseWorkspace = (text: string, folder: string): Contents => {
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

export const parseProject = (text: string, folder: string): Contents => {
  const { objects = {} } = parse(text);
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
      path.endsWith(".xcodeproj")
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

const toolFolder = /^(build-?tools|tuist)$/i;
const toolPackage =
  /danger|lint|format|swiftgen|sourcery|xcodegen|periphery|mockolo|license-?plist|xcbeautify|\bmint\b/i;

/** A manifest is a program, so this goes by how they are usually written. */
export const parsePackage = (text: string, folder: string): Contents => {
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
  const offersNothing =
    !code.includes(".executableTarget") &&
    all(/\.(?:library|executable)\(\s*name:\s*"([^"]+)"/g).every((name) =>
      name.startsWith("DangerDeps"),
    );
  const pinsTools = dependencies.length > 0 && dependencies.every((url) => toolPackage.test(url));
  return {
    references,
    sources: new Set(paths.filter((path) => path !== folder && !references.includes(path))),
    isTooling: hasNoTarget || toolFolder.test(basename(folder)) || (offersNothing && pinsTools),
  };
};
