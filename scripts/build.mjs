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

const page = {
  name: "page",
  setup(bundle) {
    const filter = new RegExp(`^${Page.moduleName}$`);
    bundle.onResolve({ filter }, ({ path }) => ({ path, namespace: "page" }));
    bundle.onLoad({ filter, namespace: "page" }, async () => ({
      contents: await Page.moduleText(),
    }));
  },
};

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
  plugins: [page],
  banner: { js: banner },
  logLevel: "warning",
});
