/** Builds dist/main.js, and the folder of chunks that it loads. See src/platform/Chunks.ts. */
import { build } from "esbuild";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import * as Page from "./page.mjs";

/** Checks the version before it loads a chunk, which an older Node would reject with a stack trace. */
const entry = (folder) => `#!/usr/bin/env node
if (parseInt(process.versions.node) < 20) {
  console.error("xcode-mcp-bridge needs Node.js 20 or later (22.19+ recommended), but this is " + process.version + ".");
  process.exit(1);
}
globalThis.entryUrl = import.meta.url;
import("./chunks/${folder}/main.mjs");
`;

const statusPage = {
  name: "status-page",
  setup(bundle) {
    const filter = new RegExp(`^${Page.moduleName}$`);
    bundle.onResolve({ filter }, ({ path }) => ({ path, namespace: "page" }));
    bundle.onLoad({ filter, namespace: "page" }, async () => ({
      contents: await Page.moduleText(),
    }));
  },
};

/** CommonJS dependencies need a `require` for Node's own modules. */
const banner = `import { createRequire as createBundleRequire } from "node:module";
const require = createBundleRequire(import.meta.url);`;

const { outputFiles } = await build({
  entryPoints: ["src/main.ts"],
  outdir: "dist",
  // The installed copy has no package.json, so only the extension marks a chunk as a module.
  outExtension: { ".js": ".mjs" },
  write: false,
  bundle: true,
  splitting: true,
  // Only Effect's Undici client imports it, and we use the one over node:http.
  external: ["undici"],
  platform: "node",
  format: "esm",
  target: "node20",
  mainFields: ["module", "main"],
  minify: true,
  loader: { ".plist": "text" },
  plugins: [statusPage],
  banner: { js: banner },
  logLevel: "warning",
});

/** A program that starts meanwhile never reads half a file. */
function write(path, text, mode) {
  if (existsSync(path) && readFileSync(path, "utf8") === text) return;
  const temporary = `${path}.${process.pid}.tmp`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(temporary, text, { mode });
  renameSync(temporary, path);
}

const hash = createHash("sha256");
for (const { contents } of outputFiles) hash.update(contents);
const folder = hash.digest("hex").slice(0, 16);

for (const { path, text } of outputFiles) write(join("dist/chunks", folder, basename(path)), text);
write("dist/main.js", entry(folder), 0o755);
for (const other of readdirSync("dist/chunks").filter((name) => name !== folder)) {
  rmSync(join("dist/chunks", other), { recursive: true, force: true });
}
