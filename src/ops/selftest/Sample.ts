/** A small Swift package in a temporary folder, with a second worktree of it. */
import * as Effect from "effect/Effect";
import { FileSystem } from "effect/FileSystem";
import { homedir } from "node:os";
import { basename, join } from "node:path";
import * as PrivateFile from "../../platform/PrivateFile.ts";

export const sourceFile = "Sources/Selftest/Value.swift";

/** With one product, Xcode makes one scheme, and that has the tests. */
const packageFiles = (value: string) => ({
  "Package.swift": `// swift-tools-version: 5.9
import PackageDescription

let package = Package(
    name: "Selftest",
    products: [.library(name: "Selftest", targets: ["Selftest"])],
    targets: [.target(name: "Selftest"), .testTarget(name: "SelftestTests", dependencies: ["Selftest"])]
)
`,
  [sourceFile]: `public let value = "${value}"\n`,
  "Tests/SelftestTests/ValueTests.swift": `import XCTest

final class ValueTests: XCTestCase {
    func testPasses() {}
    func testFails() { XCTFail("failing on purpose") }
}
`,
});

/** What `git worktree add` leaves. Running git would also run the user's hooks. */
const gitFiles = (main: string, second: string) => ({
  [`${main}/.git/HEAD`]: "ref: refs/heads/main\n",
  [`${main}/.git/objects/.keep`]: "",
  [`${main}/.git/refs/.keep`]: "",
  [`${main}/.git/worktrees/second/HEAD`]: "ref: refs/heads/second\n",
  [`${main}/.git/worktrees/second/commondir`]: "../..\n",
  [`${main}/.git/worktrees/second/gitdir`]: `${second}/.git\n`,
  [`${second}/.git`]: `gitdir: ${main}/.git/worktrees/second\n`,
});

const removeBuildFolders = Effect.fnUntraced(function* (prefix: string) {
  const fs = yield* FileSystem;
  const derivedData = join(homedir(), "Library/Developer/Xcode/DerivedData");
  for (const name of yield* fs.readDirectory(derivedData)) {
    if (name.startsWith(prefix)) yield* fs.remove(join(derivedData, name), { recursive: true });
  }
});

/** Closing the scope removes it, and what Xcode built from it. */
export const make = Effect.gen(function* () {
  const fs = yield* FileSystem;
  const root = yield* fs.realPath(yield* fs.makeTempDirectoryScoped({ prefix: "selftest-" }));
  // Xcode names a build folder after the package's, so these have a name that no project has.
  const [main, second] = [`${root}/${basename(root)}-main`, `${root}/${basename(root)}-second`];
  yield* Effect.addFinalizer(() => Effect.ignore(removeBuildFolders(`${basename(root)}-`)));

  const within = (folder: string, value: string) =>
    Object.entries(packageFiles(value)).map(([file, text]) => [join(folder, file), text] as const);
  const files = [
    ...within(main, "in main"),
    ...within(second, "in second"),
    ...Object.entries(gitFiles(main, second)),
  ];
  for (const [path, text] of files) yield* PrivateFile.write(path, text);
  return { root, main, second };
});
