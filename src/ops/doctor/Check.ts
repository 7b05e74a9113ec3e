/** What `doctor` finds, and its report of that, which is safe to paste into a bug report. */
import { escape } from "effect/RegExp";
import * as Result from "effect/Result";
import { realpathSync } from "node:fs";
import { homedir, release } from "node:os";
import { resolve } from "node:path";
import { count } from "../../platform/Plural.ts";
import * as Product from "../../platform/Product.ts";
import { printable } from "../Terminal.ts";

export interface Check {
  readonly name: string;
  readonly status: "ok" | "warn" | "fail" | "skip";
  readonly detail: string;
  /** Every warning and failure has one. */
  readonly fix?: string;
}

export const named = (name: string) => ({
  ok: (detail: string): Check => ({ name, status: "ok", detail }),
  skip: (detail: string): Check => ({ name, status: "skip", detail }),
  warn: (detail: string, fix: string): Check => ({ name, status: "warn", detail, fix }),
  fail: (detail: string, fix: string): Check => ({ name, status: "fail", detail, fix }),
});

export interface Report {
  /** No check failed. */
  readonly ok: boolean;
  readonly version: string;
  readonly system: string;
  readonly checks: ReadonlyArray<Check>;
}

/** An Xcode's path has its links resolved, so the home folder can appear under either name. */
const homes = () => {
  const home = resolve(homedir());
  const real = Result.getOrElse(
    Result.try(() => realpathSync(home)),
    () => home,
  );
  return [home, real].filter((path) => path !== "/").sort((a, b) => b.length - a.length);
};

/** Hides the user's name in paths. */
export const withoutHome = (text: string): string =>
  homes().reduce(
    (rest, home) => rest.replace(new RegExp(`${escape(home)}(?![\\w-])`, "g"), "~"),
    text,
  );

/** No check reads a secret, so nothing else needs hiding. */
const anonymous = (text: string) => printable(withoutHome(text));

export const toReport = (checks: ReadonlyArray<Check>): Report => ({
  ok: checks.every(({ status }) => status !== "fail"),
  version: Product.version,
  system: `${process.platform} ${release()} ${process.arch}`,
  checks: checks.map((check) => ({
    ...check,
    detail: anonymous(check.detail),
    ...(check.fix === undefined ? {} : { fix: anonymous(check.fix) }),
  })),
});

const marks = { ok: "ok", skip: "skip", warn: "WARN", fail: "FAIL" };

export const render = ({ version, system, checks }: Report): string => {
  const width = Math.max(...checks.map(({ name }) => name.length));
  const line = (mark: string, name: string, text: string) =>
    `${mark.padEnd(4)}  ${name.padEnd(width)}  ${text}`;
  const tally = (status: Check["status"]) => checks.filter((each) => each.status === status).length;

  return [
    `${Product.name} ${version} on ${system}`,
    "",
    ...checks.flatMap(({ status, name, detail, fix }) => [
      line(marks[status], name, detail),
      ...(fix === undefined ? [] : [line("", "", `Fix: ${fix}`)]),
    ]),
    "",
    `${count(tally("fail"), "failure")}, ${count(tally("warn"), "warning")}.`,
  ].join("\n");
};
