/** The job's property list. */
import * as Effect from "effect/Effect";
import { homedir } from "node:os";
import { join } from "node:path";
import template from "../../../launchd/com.user.xcode-mcp-bridge.plist";
import { CommandError } from "../../platform/CommandError.ts";

export const label = "com.user.xcode-mcp-bridge";

export const path = () => join(homedir(), "Library", "LaunchAgents", `${label}.plist`);

export interface Job {
  readonly command: ReadonlyArray<string>;
  readonly environment: Readonly<Record<string, string>>;
  readonly folder: string;
  /** The file for stdout and stderr. */
  readonly output: string;
}

const notInXml = /[^\t\n\r\u0020-\uFFFD]/;

const element = (tag: string, text: string) =>
  `<${tag}>${text.replace(/[&<>\r]/g, (special) => `&#${special.charCodeAt(0)};`)}</${tag}>`;

const string = (text: string) => element("string", text);

export const render = Effect.fnUntraced(function* (job: Job) {
  const variables = Object.entries(job.environment);
  const slots: Record<string, ReadonlyArray<string>> = {
    arguments: job.command.map(string),
    environment: variables.flatMap(([name, value]) => [element("key", name), string(value)]),
    folder: [string(job.folder)],
    output: [string(job.output)],
  };
  const text = template.replace(/( *)\{\{(\w+)\}\}/g, (_, indent: string, slot: string) =>
    (slots[slot] ?? []).map((line) => indent + line).join("\n"),
  );

  if (!notInXml.test(text)) return text;
  return yield* new CommandError({
    message:
      "An option, a path or a variable holds a control character, which a plist cannot store. Remove it and install again.",
  });
});

export const withoutPath = (plist: string) =>
  plist.replace(/<key>PATH<\/key>\s*<string>[^<]*<\/string>/, "");

/** The variables of a plist that `render` wrote. */
export const environmentIn = (plist: string): Job["environment"] => {
  const unescape = (text = "") =>
    text.replace(/&#(\d+);/g, (_, code: string) => String.fromCharCode(Number(code)));
  const section = /<key>EnvironmentVariables<\/key>(.*?)<\/dict>/s.exec(plist)?.[1] ?? "";
  const pairs = section.matchAll(/<key>([^<]*)<\/key>\s*<string>([^<]*)</g);
  return Object.fromEntries(
    Array.from(pairs, ([, key, value]) => [unescape(key), unescape(value)]),
  );
};
