/** Builds when npm installs from a folder or a git URL. */
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { basename } from "node:path";

const { npm_config_global: isGlobal, npm_config_install_links: copies } = process.env;

// npm would report success, and leave a link to a temporary clone that it then deletes.
if (isGlobal === "true" && copies !== "true" && basename(process.cwd()).startsWith("git-clone")) {
  console.error("To install globally from a git URL, run: npm install -g --install-links URL");
  process.exit(1);
}

// For a global install, npm does not fetch the tools that the build needs.
if (!existsSync("node_modules/esbuild")) {
  const args = ["ci", "--global=false", "--include=dev", "--ignore-scripts", "--prefix", "."];
  execFileSync("npm", args, { stdio: "inherit" });
}

await import("./build.mjs");
