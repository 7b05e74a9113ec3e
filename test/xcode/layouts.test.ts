/** Which workspace a folder means, by what is on the disk and what is open. */
import * as Effect from "effect/Effect";
import { mkdirSync, symlinkSync } from "node:fs";
import fs from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { describe, expect, it, vi } from "vitest";
import * as Finding from "../../src/xcode/project/Finding.ts";
import {
  addWorktree,
  project,
  repository,
  swiftPackage,
  tuistProject,
  under,
  workspace,
  writeAll,
} from "../support/layout.ts";
import { makeRandom } from "../support/random.mjs";
import { scratchFolder } from "../support/simulator.ts";

const windowsOn = (paths: string[]) => paths.map((path) => ({ path, isWindow: true }));

const outcomeOf = (finding) =>
  Effect.runPromise(
    Effect.match(finding, { onSuccess: (found) => found?.path, onFailure: (error) => error }),
  );

/** Gives a path from the checkout's root, or the refusal. Another repository is always open. */
function checkout(files: Record<string, string>) {
  const root = writeAll(scratchFolder(), { ...repository, ...files });
  const other = join(
    writeAll(scratchFolder(), { ...repository, ...project("Other.xcodeproj") }),
    "Other.xcodeproj",
  );
  const ask =
    (find) =>
    async (path: string, ...open: string[]) => {
      const outcome = await outcomeOf(
        find(join(root, path), windowsOn([other, ...open.map((each) => join(root, each))])),
      );
      return typeof outcome === "string"
        ? relative(root, outcome) || "."
        : outcome.message.replaceAll(root, "ROOT");
    };
  const forFolder = (folder, open) => (
    mkdirSync(folder, { recursive: true }),
    Finding.forFolders([folder], open)
  );
  return { root, from: ask(forFolder), naming: ask(Finding.forPath) };
}

const app = project("App/Shop.xcodeproj", { groups: ["Shop"] });
const pods = {
  ...workspace("Shop.xcworkspace", ["App/Shop.xcodeproj", "Pods/Pods.xcodeproj"]),
  ...project("Pods/Pods.xcodeproj"),
};
const pinsLint = 'dependencies: [.package(url: "https://example.com/SwiftLint")]';

it.each([
  [
    "in a folder with a dot in its name",
    project("Shop.iOS/Shop.xcodeproj"),
    "Shop.iOS/Shop.xcodeproj",
  ],
  ["in a submodule", { ...app, "App/.git": "gitdir: ../.git/modules/App\n" }, "App/Shop.xcodeproj"],
  ["seven folders down", project("a/b/c/d/e/f/g/Shop.xcodeproj"), "a/b/c/d/e/f/g/Shop.xcodeproj"],
  [
    "beside a nested clone",
    { ...app, ...project("x/X.xcodeproj"), "x/.git/HEAD": "" },
    "App/Shop.xcodeproj",
  ],
  [
    "under a package that pins tools",
    { ...app, ...swiftPackage(".", `${pinsLint}, targets: [.target(name: "Empty")]`) },
    "App/Shop.xcodeproj",
  ],
  [
    "under a package with no targets",
    { ...app, ...swiftPackage(".", pinsLint) },
    "App/Shop.xcodeproj",
  ],
  ["in its workspace", { ...app, ...pods }, "Shop.xcworkspace"],
  [
    "beside a package's example",
    { ...app, ...swiftPackage("Kit"), ...project("Kit/Demo/Demo.xcodeproj", { packages: [".."] }) },
    "App/Shop.xcodeproj",
  ],
  [
    "whose project file is in the middle of a merge",
    { "Shop.xcodeproj/project.pbxproj": "<<<<<<< HEAD" },
    "Shop.xcodeproj",
  ],
])("finds the app %s", async (_, files, expected) => {
  const { from } = checkout(files);
  expect([await from("."), await from("docs/notes")]).toEqual([expected, expected]);
});

it("finds the app behind 1,200 sibling folders, and a second one that comes later", async () => {
  const { root, from } = checkout(project("zz/ios/Shop.xcodeproj"));
  for (let at = 0; at < 1_200; at++) mkdirSync(join(root, `service-${at}`));
  expect(await from(".")).toBe("zz/ios/Shop.xcodeproj");
  writeAll(root, app);
  expect(await from(".")).toMatch(/several projects[^]*App\/Shop[^]*zz\/ios/);
});

it.each(["BuildTools", "Tuist"])("takes no package in %s for the app", async (folder) => {
  const { from } = checkout({ ...app, ...swiftPackage(folder) });
  expect([await from("."), await from(folder)]).toEqual([
    "App/Shop.xcodeproj",
    "App/Shop.xcodeproj",
  ]);
});

it("keeps a package's own code apart from an app that does not use it", async () => {
  const { from } = checkout({ ...app, ...swiftPackage(".") });
  expect(await from("Sources/Kit", "App/Shop.xcodeproj")).toBe(".");
  expect(await from(".", "App/Shop.xcodeproj")).toBe("App/Shop.xcodeproj");
  expect(await from(".")).toMatch(/several projects/);
});

it("prefers the app of the agent's subfolder to an open one at the root", async () => {
  const { from } = checkout({
    ...project("Shop.xcodeproj", { groups: ["Shop"] }),
    ...project("apps/watch/ios/Watch.xcodeproj"),
  });
  expect(await from("apps/watch", "Shop.xcodeproj")).toBe("apps/watch/ios/Watch.xcodeproj");
  expect(await from("Shop/Views", "apps/watch/ios/Watch.xcodeproj")).toBe("Shop.xcodeproj");
});

it.each([
  [tuistProject("apps/b"), "`tuist generate`"],
  [
    { "apps/b/project.yml": "name: B\r\ntargets:\r\n", "apps/b/Podfile": "" },
    "`xcodegen`, then `pod install`",
  ],
  [{ ...project("apps/b/B.xcodeproj"), "apps/b/Podfile": "" }, "`pod install`"],
  [
    { "apps/b/app.json": "{}", "apps/b/package.json": '{"dependencies":{"expo":"1"}}' },
    "`npx expo prebuild`",
  ],
  [{ "apps/b/B.xcodeproj/xcshareddata/B.xcscheme": "" }, "the tool that generates it"],
])("names the command for a project that is not generated: %j", async (files, command) => {
  const { from } = checkout({ ...project("apps/a/A.xcodeproj"), ...files });
  expect(await from("apps/b/Sources", "apps/a/A.xcodeproj")).toContain(
    `ROOT/apps/b has not been generated yet. Run ${command} there`,
  );
});

it("takes no source file named Project.swift for Tuist's", async () => {
  const { from } = checkout({ ...app, "App/Shop/Models/Project.swift": "struct Project {}" });
  expect(await from("App/Shop/Models")).toBe("App/Shop.xcodeproj");
});

it("gives a path in a member, a local package or Pods to the open workspace", async () => {
  const synchronized =
    'S = {isa = PBXFileSystemSynchronizedRootGroup; path = "../Features"; sourceTree = "<group>"; };';
  const { from, naming } = checkout({
    ...pods,
    ...project("App/Shop.xcodeproj", { packages: ["../Kit"], more: synchronized }),
    ...swiftPackage(
      "Kit",
      'dependencies: [.package(path: "../Core")], targets: [.target(name: "Kit")]',
    ),
    ...swiftPackage("Core"),
    ...swiftPackage("Features/Cart"),
    ...swiftPackage("Unused"),
  });
  const paths = [
    "App/Shop.xcodeproj",
    "App",
    "Pods",
    "Pods/New.swift",
    "Kit",
    "Core/Sources/Kit/Kit.swift",
    "Features/Cart",
  ];
  for (const path of paths) {
    expect(await naming(path, "Shop.xcworkspace"), path).toBe("Shop.xcworkspace");
  }
  expect(await from("Unused", "Shop.xcworkspace")).toBe("Unused");
  expect(await naming("Kit")).toBe("Kit");
});

it("leaves the bare project once CocoaPods has put a workspace around it", async () => {
  const { root, from } = checkout({ ...app, Podfile: "" });
  expect(await from("App", "App/Shop.xcodeproj")).toBe("App/Shop.xcodeproj");
  writeAll(root, pods);
  for (const folder of [".", "App"]) {
    expect(await from(folder, "App/Shop.xcodeproj")).toBe("Shop.xcworkspace");
  }
});

it("opens nothing below a folder that is in no checkout, and takes no other in its place", async () => {
  const downloads = writeAll(scratchFolder(), project("a/b/c/Sample/Sample.xcodeproj"));
  const sample = join(downloads, "a/b/c/Sample/Sample.xcodeproj");
  const refusal = await outcomeOf(Finding.forFolders([downloads], windowsOn(["/Other.xcodeproj"])));
  expect(refusal.message).toMatch(/no git checkout[^]*Sample.xcodeproj/);
  expect(await outcomeOf(Finding.forFolders([downloads], windowsOn([sample])))).toBe(sample);
  expect(await outcomeOf(Finding.forFolders([dirname(sample)], []))).toBe(sample);
  expect(await outcomeOf(Finding.forFolders(["/"], windowsOn([sample])))).toBe(sample);
});

it("retries a folder that cannot be read, and then says so", async () => {
  const { from } = checkout(app);
  const denied = Object.assign(new Error("denied"), { code: "EPERM" });
  const readdir = vi.spyOn(fs, "readdir").mockRejectedValueOnce(denied);
  expect(await from(".")).toBe("App/Shop.xcodeproj");
  readdir.mockRejectedValue(denied);
  expect(await from(".")).toMatch(/cannot read ROOT.*EPERM/);
});

it("takes no unreadable folder for an empty one", async () => {
  const { root, from } = checkout({ ...app, ...project("Sample/Sample.xcodeproj") });
  const { readdir } = fs;
  vi.spyOn(fs, "readdir").mockImplementation((path, options) =>
    path === join(root, "App")
      ? Promise.reject(Object.assign(new Error("denied"), { code: "EPERM" }))
      : readdir(path, options),
  );
  expect(await from(".")).toMatch(/^ROOT has folders that cannot be read/);
});

const withPods = (folder: string, name: string) => ({
  ...project(`${folder}/${name}.xcodeproj`, { groups: [name] }),
  ...workspace(`${folder}/${name}.xcworkspace`, [`${name}.xcodeproj`, "Pods/Pods.xcodeproj"]),
  [`${folder}/Podfile`]: "",
});
const expo = { "app.json": "{}", "package.json": '{"dependencies":{"expo":"1"}}' };

it.each([
  ["React Native", "ios", "Shop", "src"],
  ["Flutter", "ios", "Runner", "lib"],
  ["Capacitor", "ios/App", "App", "src"],
  ["Kotlin Multiplatform", "iosApp", "iosApp", "shared/src"],
])("finds the workspace of a %s app from any of its folders", async (_, folder, name, code) => {
  const { from } = checkout({
    ...withPods(folder, name),
    ...project(`${folder}/Pods/Pods.xcodeproj`),
  });
  for (const each of [".", code, folder]) {
    expect(await from(each)).toBe(`${folder}/${name}.xcworkspace`);
  }
});

it.each([
  ["a committed workspace has no Pods", withPods("ios", "A"), ".", "pod install"],
  [
    "the project's file names what Expo generates",
    { ...expo, ".xcode-mcp-bridge.json": '{"workspace":"ios/Shop.xcworkspace"}' },
    ".",
    "expo prebuild",
  ],
  [
    "Tuist has a Workspace.swift above the project",
    { "Workspace.swift": "import ProjectDescription", ...tuistProject("Projects/App") },
    "Projects/App/Sources",
    "in ROOT has",
  ],
])("says what to generate, and where, when %s", async (_, files, folder, advice) => {
  expect(await checkout(files).from(folder)).toContain(advice);
});

it.each([
  ["cli", 'dependencies: [.package(url: "https://example.com/SwiftLintPlugins")]'],
  ["Tools", 'products: [.executable(name: "gen", targets: ["Kit"])]'],
  ["Scripts", 'products: [.executable(name: "gen", targets: ["Kit"])]'],
])("takes the executable in %s for a package of its own", async (folder, fields) => {
  const manifest = swiftPackage(folder, `${fields}, targets: [.executableTarget(name: "Kit")]`);
  expect(await checkout({ ...app, ...manifest }).from(`${folder}/Sources/Kit`)).toBe(folder);
});

it("sees no tie between a project and the workspace beside it", async () => {
  const { from } = checkout({
    ...project("Projects/App/App.xcodeproj", { groups: ["Sources"] }),
    ...workspace("Projects/App/App.xcworkspace", ["App.xcodeproj"]),
    ...workspace("Shop.xcworkspace", ["Projects/App/App.xcodeproj"]),
  });
  expect(await from("Projects/App/Sources")).toMatch(/^[\w/]+\.xcworkspace$/);
});

it("gives a linked local package to the open app", async () => {
  const { root, from } = checkout({
    ...project("App/Shop.xcodeproj", { packages: ["Kit"] }),
    ...swiftPackage("libs/Kit"),
  });
  symlinkSync("../libs/Kit", join(root, "App/Kit"));
  expect(await from("libs/Kit", "App/Shop.xcodeproj")).toBe("App/Shop.xcodeproj");
});

it("follows no linked ios folder into another checkout", async () => {
  const { root, from } = checkout(expo);
  symlinkSync(join(checkout(project("ios/A.xcodeproj")).root, "ios"), join(root, "ios"));
  expect(await from(".")).toContain("expo prebuild");
});

it("takes the open clone below a folder of clones", async () => {
  const clones = writeAll(scratchFolder(), under("ios", { ...repository, ...app }));
  const path = join(clones, "ios/App/Shop.xcodeproj");
  const open = windowsOn(["/Other.xcodeproj", path]);
  expect(await outcomeOf(Finding.forFolders([clones], open))).toBe(path);
});

it("takes no window for the only open clone when another is a headless copy", async () => {
  const clone = { ...repository, ...app };
  const clones = writeAll(scratchFolder(), { ...under("a", clone), ...under("b", clone) });
  const open = ["a", "b"].map((name) => ({
    path: join(clones, name, "App/Shop.xcodeproj"),
    isWindow: name === "a",
  }));
  expect((await outcomeOf(Finding.forFolders([clones], open))).message).toMatch(/several projects/);
});

it("keeps to a submodule in its own worktree of a bare repository", async () => {
  const top = writeAll(scratchFolder(), {
    ".git": "gitdir: ./.bare\n",
    ".bare/HEAD": "",
    "fix/.git": "gitdir: ../.bare/worktrees/fix\n",
    "fix/App/.git": "gitdir: ../../.bare/worktrees/fix/modules/App\n",
    "main/.git": "gitdir: ../.bare/worktrees/main\n",
    ...under("fix", app),
    ...under("main", app),
  });
  const open = windowsOn([join(top, "main/App/Shop.xcodeproj")]);
  expect(await outcomeOf(Finding.forFolders([join(top, "fix")], open))).toBe(
    join(top, "fix/App/Shop.xcodeproj"),
  );
});

describe(".xcode-mcp-bridge.json", () => {
  const twoApps = { ...app, ...project("Watch/Watch.xcodeproj") };
  const withFile = (text: string) => checkout({ ...twoApps, ".xcode-mcp-bridge.json": text });

  it("settles a tie, as people save it, and takes no folder from its own app", async () => {
    const { from } = withFile(
      '\ufeff{\r\n  // Ours\r\n  "workspace": "./Watch/Watch.xcodeproj/",\r\n}',
    );
    expect([await from("."), await from("App")]).toEqual([
      "Watch/Watch.xcodeproj",
      "App/Shop.xcodeproj",
    ]);
  });

  it("can choose a library's example over the library", async () => {
    const { from } = checkout({
      ...swiftPackage("."),
      ...project("Example/Demo.xcodeproj", { packages: [".."] }),
      ".xcode-mcp-bridge.json": '{"workspace":"Example/Demo.xcodeproj"}',
    });
    expect(await from(".")).toBe("Example/Demo.xcodeproj");
  });

  it.each([
    ['{\n"scheme": "A"\n"testPlan": "B"}', "line 3: a comma is missing"],
    ['{\n"sheme": "A"}', "line 2: the keys are"],
    ['{"scheme": 3}', 'line 1: "scheme" takes text'],
    ['{\n\n"workspace": "../Other.xcodeproj"}', 'line 3: "workspace" leads outside'],
    ['{"workspace": "link"}', 'line 1: "workspace" leads outside'],
    ['{"workspace": "App/Shpo.xcodeproj"}', 'line 1: "workspace" does not exist'],
    ["[]", "line 1: one { }"],
  ])("refuses %j with %s", async (text, cause) => {
    const { root, from } = withFile(text);
    symlinkSync(scratchFolder(), join(root, "link"));
    expect(await from(".")).toContain(cause);
  });
});

const seeds = Array.from({ length: 12 * Number(process.env.FUZZ_ROUNDS ?? 1) }, (_, at) => at + 1);

it.each(seeds)("never leaves the checkout, in random trees of seed %i", async (seed) => {
  const random = makeRandom(seed);
  const top = scratchFolder();
  const main = writeAll(join(top, "shop"), repository);
  const roots = [
    main,
    writeAll(join(top, "shop-2"), repository),
    writeAll(join(main, "apps/clone"), repository),
    addWorktree(main, join(main, random.pick([".claude/worktrees/fix", "ios/fix"]))),
  ];
  const rootOf = (path) =>
    roots
      .filter((root) => `${path}/`.startsWith(`${root}/`))
      .sort()
      .at(-1);
  const somewhere = (root = random.pick(roots)) =>
    join(root, random.pick([".", "apps"]), random.pick([".", "ios", "Shop.iOS"]));

  const openable = [];
  for (let count = 0; count < 7; count++) {
    const folder = somewhere();
    const others = [somewhere(), ...openable].map((path) => relative(folder, path));
    const [path, files] = random.pick([
      [
        "A.xcodeproj",
        project("A.xcodeproj", { groups: [others[0]], packages: [random.pick(others)] }),
      ],
      ["B.xcworkspace", workspace("B.xcworkspace", others)],
      [".", swiftPackage(".")],
      [undefined, tuistProject(".")],
    ]);
    writeAll(folder, files);
    if (path !== undefined) openable.push(join(folder, path));
  }
  mkdirSync(join(main, "links"));
  for (const [at, path] of openable.entries()) {
    symlinkSync(path, join(main, `links/${at}.xcodeproj`));
  }

  const chosen = [];
  for (const root of [...roots, ...roots, ...roots]) {
    const folder = random.chance(0.1) ? join(root, "links") : somewhere(root);
    mkdirSync(folder, { recursive: true });
    const outcome = await outcomeOf(
      Finding.forFolders([folder], windowsOn(openable.filter(() => random.chance(0.4)))),
    );
    if (typeof outcome === "string") chosen.push([rootOf(outcome), root]);
  }
  expect(chosen).not.toEqual([]);
  expect(chosen.filter(([reached, own]) => reached !== own)).toEqual([]);
});
