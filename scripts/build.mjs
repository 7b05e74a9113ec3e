import { build } from "esbuild";
import * as Page from "./page.mjs";

// Runs before any bundled code, which an older Node would reject with a stack trace.
const banner = `#!/usr/bin/env node
import { createRequire as createBundleRequire } from "module";
if (parseInt(process.versions.node) < 20) {
  console.error("xcode-mcp-bridge needs Node.js 20 or later (22.19+ recommended), but this is " + process.version + ".");
  process.exit(1);
}
const require = createBundleRequire(import.meta.url);`;

/** Puts the text that `contentsOf` gives in place of each module whose import matches. */
const substitute = (name, filter, contentsOf) => ({
  name,
  setup(bundle) {
    bundle.onResolve({ filter }, ({ path, namespace }) =>
      namespace === name ? { path, external: true } : { path, namespace: name, sideEffects: false },
    );
    bundle.onLoad({ filter, namespace: name }, async ({ path }) => ({
      contents: await contentsOf(path),
    }));
  },
});

const plugins = [
  substitute("page", new RegExp(`^${Page.moduleName}$`), Page.moduleText),
  // Effect's HTTP server imports a WebSocket library, which a server with no upgrades never uses.
  substitute("no-websockets", /\/NodeWS\.js$/, () => "export class WebSocketServer {}"),
  // Importing a built-in evaluates all its lazy exports, which for node:http loads a whole HTTP client.
  substitute("built-in", /^node:/, (path) => `module.exports = require("${path}");`),
];

await build({
  entryPoints: ["src/main.ts"],
  outfile: "dist/main.js",
  bundle: true,
  platform: "node",
  format: "esm",
  target: "node20",
  mainFields: ["module", "main"],
  minify: true,
  loader: { ".plist": "text" },
  plugins,
  banner: { js: banner },
  logLevel: "warning",
});
