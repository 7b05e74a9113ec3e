import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { expect, it } from "vitest";
import { inRepository } from "./support/service.mjs";

/** Highest first. Folders on one level do not import each other. */
const levels = [
  ["main.ts"],
  ["cli"],
  ["ops"],
  ["app"],
  ["http"],
  ["page"],
  ["server", "xcode", "wikijs"],
  ["tools"],
  ["stdio"],
  ["config"],
  ["contract"],
  ["protocol"],
  ["platform"],
];

const folderOf = (file: string) => file.split(sep)[0];
const levelOf = (file: string) => levels.findIndex((folders) => folders.includes(folderOf(file)));

function importsOf(file: string) {
  const source = readFileSync(inRepository(`src/${file}`), "utf8");
  const found = source.matchAll(/(?:from |import\()"(\.[^"]+\.tsx?)"/g);
  return Array.from(found, ([, path]) => ({ file, imported: join(dirname(file), path) }));
}

it("imports only from lower folders", () => {
  const files = readdirSync(inRepository("src"), { recursive: true });
  const imports = files.filter((file) => /\.tsx?$/.test(file)).flatMap(importsOf);
  const across = imports.filter(({ file, imported }) => folderOf(file) !== folderOf(imported));

  expect(across.length).toBeGreaterThan(0);
  expect(across.filter(({ file, imported }) => levelOf(imported) <= levelOf(file))).toEqual([]);
});

it("is described by a page whose files all exist", () => {
  const page = readFileSync(inRepository("docs/architecture.md"), "utf8");
  const named = Array.from(page.matchAll(/`(?!test\/)([\w/]+\.ts)`/g), ([, file]) => file);

  expect(named.length).toBeGreaterThan(0);
  expect(named.filter((file) => !existsSync(inRepository(`src/${file}`)))).toEqual([]);
});
