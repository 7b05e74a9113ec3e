/** Seeded properties of shortening, on results of every size and with awkward text. */
import { expect, it } from "vitest";
import * as Json from "../../../src/protocol/Json.ts";
import * as Fitting from "../../../src/xcode/results/Fitting.ts";
import * as Tools from "../../../src/xcode/Tools.ts";
import { makeRandom } from "../../support/random.mjs";

const file = "/state/results/whole.json";
const added = {
  note: "Another agent made this build.",
  workspacePath: "/Users/me/Shop.xcodeproj",
  activeSchemeName: "Shop",
  activeDestinationDisplayTitle: "iPhone 17",
};

function generators({ below, chance, pick, several }) {
  const filler = () => pick(["no such value ", "é", "型", "🙂", '"', "\n", "\u0001"]);
  const longChance = pick([0, 0.02, 0.5]);
  const variety = pick([2, 30, 1e6]);
  const message = () =>
    `m${below(variety)}.${chance(longChance) ? filler().repeat(pick([150, 3_000])) : ""}`;
  const severity = () => pick(["error", "warning", "warning", "remark"]);
  const path = () => `/Users/me/${"Sources/".repeat(below(12))}File${below(500)}.swift`;
  const most = pick([5, 150]);

  return {
    BuildProject: () => ({
      errors: several(most * 2, () => ({
        classification: severity(),
        message: message(),
        ...(chance(0.9) && { filePath: path(), lineNumber: below(900) }),
      })),
      buildResult: "The build failed; see the list.",
    }),
    GetBuildLog: () => ({
      buildLogEntries: several(most, () => ({
        buildTask: `Compile ${path()} ${message()}`,
        emittedIssues: several(3, () => ({
          severity: severity(),
          message: message(),
          path: path(),
        })),
      })),
      message: message(),
      totalFound: below(900),
      buildResult: "The build failed",
    }),
    RunAllTests: () => ({
      results: several(most, () => ({
        identifier: path(),
        ...(chance(0.3)
          ? { state: "Failed", errorMessages: [message(), ...several(pick([0, 12]), message)] }
          : { state: pick(["Passed", "No result"]), errorMessages: [] }),
      })),
      counts: { total: below(900), failed: below(900) },
      summary: "Some tests failed",
    }),
  };
}

function fit(tool: string, original: object) {
  const members = Json.members(Json.encode(original));
  const { isWhole, content } = Fitting.fit(Tools.find(tool).list, members, file);
  return { isWhole, short: Json.decode(Json.fromMembers(content)) };
}

const itemsOf = ({ errors, buildLogEntries, results }) =>
  errors ?? results ?? buildLogEntries.flatMap((entry) => entry.emittedIssues);
const levelOf = (item) => item.classification ?? item.severity ?? item.state;
const isError = (item) => ["error", "Failed"].includes(levelOf(item));
const messageOf = (item) => item.message ?? item.errorMessages[0];
const sorted = (items) => items.map((item) => JSON.stringify(item)).sort();

it.each(["BuildProject", "GetBuildLog", "RunAllTests"])(
  "%s never loses its verdict, its counts or its first error",
  (tool) => {
    let shortenedCount = 0;
    for (let seed = 1; seed <= 60; seed++) {
      const original = { ...generators(makeRandom(seed))[tool](), ...added };
      const { isWhole, short } = fit(tool, original);
      if (isWhole) {
        expect(sorted(itemsOf(short)), `seed ${seed}`).toEqual(sorted(itemsOf(original)));
      }
      expect(JSON.stringify(short).length, `seed ${seed}`).toBeLessThanOrEqual(16_000);
      if (isWhole) continue;
      shortenedCount++;

      const leading = ["buildResult", "summary", "counts", "totalFound", ...Object.keys(added)];
      const names = leading.filter((name) => name in original);
      expect(Object.entries(short).slice(0, names.length), `seed ${seed}`).toEqual(
        names.map((name) => [name, name === "note" ? short.note : original[name]]),
      );
      expect(short.note).toMatch(new RegExp(`^${added.note} .* ${file}$`));

      const errors = itemsOf(original).filter(isError);
      const shown = itemsOf(short).filter(isError);
      expect(itemsOf(short).slice(0, shown.length), `seed ${seed}`).toEqual(shown);
      if (errors.length === 0) continue;
      expect(messageOf(shown[0]).slice(0, 90), `seed ${seed}`).toBe(
        messageOf(errors[0]).slice(0, 90),
      );

      const [, leftOut = 0] = /(\d+) of \d+ (error|failed test)/.exec(short.note) ?? [];
      const standsFor = shown.reduce((sum, { repeats = 1 }) => sum + repeats, 0);
      expect(standsFor + Number(leftOut), `seed ${seed}`).toBe(errors.length);
    }
    expect(shortenedCount).toBeGreaterThan(15);
  },
);

it("counts characters and not bytes, and cuts none in half", () => {
  const errors = [{ message: `a${"🙂".repeat(20_000)}` }, { message: `${"🙂".repeat(20_000)}` }];
  const { short } = fit("BuildProject", { errors });
  expect(short.errors.map(({ message }) => message.isWellFormed())).toEqual([true, true]);
  expect(short.errors[0].message).toHaveLength(4_000);
});
