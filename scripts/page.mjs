/** Builds the status page into the module that src/http/admin/PageFiles.d.ts declares. */
import { build } from "esbuild";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";

export const moduleName = "virtual:page-files";

export async function moduleText() {
  const { outputFiles } = await build({
    absWorkingDir: fileURLToPath(new URL("../src/page", import.meta.url)),
    entryPoints: [
      "index.html",
      "icon.svg",
      { in: "App.tsx", out: "main" },
      { in: "styles/layout.css", out: "main" },
    ],
    loader: { ".html": "copy", ".svg": "copy" },
    outdir: "built",
    write: false,
    bundle: true,
    format: "esm",
    target: ["safari17.5", "chrome123", "firefox124"],
    minify: true,
    logLevel: "warning",
  });
  const files = Object.fromEntries(outputFiles.map(({ path, text }) => [basename(path), text]));
  return `export default ${JSON.stringify(files)}`;
}
