import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import * as Page from "./scripts/page.mjs";

// Vitest needs this to print a failure, and Node 20 lacks it.
Map.groupBy ??= (items, keyOf) => {
  const groups = new Map();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return groups;
};

const project = (name: string, options = {}) => ({
  extends: true as const,
  test: { name, include: [`test/${name}/**/*.test.ts`], ...options },
});

export default defineConfig({
  plugins: [
    {
      // The bundle imports plists as text; see scripts/build.mjs.
      name: "plist-as-text",
      load: (path) =>
        path.endsWith(".plist")
          ? `export default ${JSON.stringify(readFileSync(path, "utf8"))}`
          : undefined,
    },
    {
      name: "page",
      resolveId: (id) => (id === Page.moduleName ? id : undefined),
      load: (id) => (id === Page.moduleName ? Page.moduleText() : undefined),
    },
  ],
  test: {
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000, interval: 25 } },
    // Most tests wait on other processes, so more workers than cores still helps.
    maxWorkers: 4,
    unstubEnvs: true,
    restoreMocks: true,
    projects: [
      project("unit", {
        include: ["test/**/*.test.ts"],
        exclude: ["test/{e2e,system,captures,browser,package,limits,clients}/**"],
        // Loading Effect anew for each file would take longer than most files' tests.
        isolate: false,
        // These wait for nothing, and each further worker has to compile the same code again.
        maxWorkers: Math.min(availableParallelism(), 4),
        sequence: { groupOrder: 1 },
      }),
      project("limits", { testTimeout: 300_000 }),
      // Each file would otherwise load the official clients anew.
      project("e2e", { isolate: false }),
      ...["system", "captures", "package", "clients", "browser"].map((name) => project(name)),
    ],
  },
});
