import * as Result from "effect/Result";
import { describe, expect, it } from "vitest";
import { format as json } from "../../../src/ops/connect/JsonFormat.ts";
import { format as toml } from "../../../src/ops/connect/TomlFormat.ts";

const path = ["servers", "x"];
const entry = { url: "http://127.0.0.1/mcp", headers: { A: 'a"\\$&' } };
const lines = (...each) => `${each.join("\n")}\n`;
const read = (format, text) => Result.getOrThrow(format.parse(text));
const put = (format, text, value = entry) =>
  format.apply(text, [{ _tag: "Put", path, entry: value }]);
const remove = (format, text) => format.apply(text, [{ _tag: "Remove", path }]);
const restore = (format, text, original) =>
  format.apply(text, [{ _tag: "Restore", path, excerpt: format.excerpts(original, [path])(path) }]);

describe.each([
  {
    name: "JSON",
    format: json,
    without: [
      '{"servers":{}}',
      '{ "servers": { "a": { "args": [1, 2] } } }',
      lines("{", '\t"servers": {', '\t\t"a": {} // about a', "\t\t// the end", "\t}", "}"),
      lines("// top", "{", '  "servers": {', '    "a": {} /* , */ ,', "  },", "}"),
      lines("{", '  "servers": {', '    // "old": {}', "  }", "}"),
      '{\r\n    "servers": {\r\n        "a": 1\r\n    }\r\n}',
      '{"servers": {"a": 1}, "servers": {"b": 2}}',
    ],
    with: [
      '{"servers":{"x":{"command":"a"},"y":1}}',
      lines(
        '{"servers": {',
        '  "x": { // why',
        '    "command": "a" /* how */',
        "  } // after",
        "}}",
      ),
    ],
  },
  {
    name: "TOML",
    format: toml,
    without: [
      "",
      lines("model = 'a' # mine", "big = 9007199254740993", "", "[servers.xy]", "command = 'a'"),
      lines('text = """', "[servers.x]", '\\"""""', "list = [", "  ['servers'], # ]", "]"),
      lines("[[skills]]", "path = 'C:\\'", "[servers]", "a = { command = 'a' }", "# the end", ""),
      "servers.a.command = 'a'\r\n",
    ],
    with: [
      "[servers.x]\ncommand = 'a'",
      lines(
        "# above",
        '[ servers . "x" ] # why',
        "command = 'a' # how",
        "",
        "[servers.x.env]",
        "A = '#'",
        "",
        "# next",
        "[b]",
      ),
    ],
  },
])("$name", ({ format, without, with: having }) => {
  const commentsOf = (text) => text.match(/(\/\/|\/\*|#) \w+/g)?.toSorted();

  it.each(without)("adds an entry to %j, and removes it without a trace", (text) => {
    const added = put(format, text);
    const { servers, ...others } = read(format, text);
    expect(read(format, added)).toEqual({ ...others, servers: { ...servers, x: entry } });
    expect(/(?<!\r)\n/.test(added) && text.includes("\r\n")).toBe(false);
    expect(remove(format, added)).toBe(text);
  });

  it.each(having)("replaces the entry in %j, keeps its comments, and restores it", (text) => {
    const replaced = put(format, text);
    expect(read(format, replaced).servers.x).toEqual(entry);
    expect(commentsOf(replaced)).toEqual(commentsOf(text));
    expect(restore(format, replaced, text)).toBe(text);
  });
});

it("indents a new JSON entry like its neighbours, and leaves their comments beside them", () => {
  expect(put(json, lines("{", '\t"a": [1, 2] // about a', "}"), { b: 1 })).toBe(
    lines(
      "{",
      '\t"a": [1, 2], // about a',
      '\t"servers": {',
      '\t\t"x": {',
      '\t\t\t"b": 1',
      "\t\t}",
      "\t}",
      "}",
    ),
  );
});

it("removes a first JSON entry and keeps the comments around it", () => {
  const around = (...entries) =>
    lines('{"servers": { // all', ...entries, "  // about y", '  "y": 1', "}}");
  expect(remove(json, around('  "x": {},'))).toBe(around());
});

it.each([
  lines("[servers]", "x = { command = 'a' }", "y = { command = 'b' }"),
  lines("servers.x.command = 'a'", "servers.x.args = ['b']", "model = 'c'"),
  lines("[servers.x]", "command = 'a'", "[other]", "b = 1", "[servers.x.env]", "A = '1'"),
])("replaces and restores the TOML entry in %j with the same meaning", (text) => {
  const replaced = put(toml, text);
  expect(read(toml, replaced).servers.x).toEqual(entry);
  const restored = restore(toml, replaced, text);
  expect(read(toml, restored)).toEqual(read(toml, text));
});

it("says where TOML is broken without quoting it", () => {
  const { failure } = toml.parse("a = 1\nkey = hunter2\n");
  expect(failure).toEqual({ line: 2, reason: "invalid value" });
});
