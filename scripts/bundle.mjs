/** Bundles src/main.ts, and each program that it chooses from. Writes nothing. */
import { build } from "esbuild";
import { createRequire } from "node:module";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import * as Page from "./page.mjs";

const require = createRequire(import.meta.url);

const banner = `import { createRequire as createBundleRequire } from "module";
const require = createBundleRequire(import.meta.url);`;

/** Puts the text that `contentsOf` gives in place of each module whose import matches. */
const substitute = (name, filter, contentsOf) => ({
  name,
  setup(bundle) {
    bundle.onResolve({ filter }, ({ path, namespace, kind }) =>
      // A dynamic import of a stub is never reached, and would only add a chunk.
      namespace === name || kind === "dynamic-import"
        ? { path, external: true }
        : { path, namespace: name, sideEffects: false },
    );
    bundle.onLoad({ filter, namespace: name }, async ({ path }) => ({
      contents: await contentsOf(path),
    }));
  },
});

/**
 * Importing a built-in evaluates all its lazy exports, which for node:http loads a whole HTTP
 * client. This reads only the exports that are used, and requires nothing if none is.
 */
function builtInText(path) {
  const names = Object.keys(require(path)).filter((name) => /^[a-z]\w*$/i.test(name));
  const exports = names.map(
    (name) =>
      `const $${name} = /* @__PURE__ */ (() => builtIn.${name})(); export { $${name} as ${name} };`,
  );
  return `const builtIn = /* @__PURE__ */ (() => require("${path}"))();
    export default builtIn;
    ${exports.join("\n")}`;
}

/** Parts of Effect's HTTP server and client that they import, but that we never reach. */
const unusedByHttp =
  /^\.\/(Undici|NodeMultipart|NodeHttpPlatform|NodeServices|internal\/upgrade)\.js$/;

const plugins = [
  substitute("page", new RegExp(`^${Page.moduleName}$`), Page.moduleText),
  // The server makes one of these at once, though it serves no upgrades.
  substitute("no-websockets", /\/NodeWS\.js$/, () => "export class WebSocketServer {}"),
  substitute("unused", unusedByHttp, () => "module.exports = {};"),
  // Effect's client speaks only to our own service. Given an https URL, node:http refuses it.
  substitute(
    "no-tls",
    /^\.\/internal\/http\.js$/,
    () => 'import http from "node:http"; export { http, http as https };',
  ),
  substitute("built-in", /^node:/, builtInText),
];

/** Leaves the programs out of main.ts, since chunks that they shared would hold what any of them needs. */
const programsApart = {
  name: "programs-apart",
  setup(bundle) {
    bundle.onResolve({ filter: /^\.\/programs\// }, ({ path }) => ({
      path: `./${basename(path, ".ts")}.mjs`,
      external: true,
    }));
  },
};

/** Each dynamic import becomes a chunk, whose name begins with the bundle's. */
const bundle = (source) =>
  build({
    absWorkingDir: fileURLToPath(new URL("..", import.meta.url)),
    entryPoints: [source],
    outdir: "dist",
    chunkNames: `${basename(source, ".ts")}-[name]-[hash]`,
    // The installed copy has no package.json, so only the extension marks a chunk as a module.
    outExtension: { ".js": ".mjs" },
    write: false,
    metafile: true,
    bundle: true,
    splitting: true,
    platform: "node",
    format: "esm",
    target: "node20",
    mainFields: ["module", "main"],
    minify: true,
    loader: { ".plist": "text" },
    plugins: [programsApart, ...plugins],
    banner: { js: banner },
    logLevel: "warning",
  });

const programs = ["Service", "Stdio", "Commands"].map((name) => `src/programs/${name}.ts`);

export const bundleAll = () => Promise.all(["src/main.ts", ...programs].map(bundle));
