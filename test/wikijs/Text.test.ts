import { describe, expect, it } from "vitest";
import * as Html from "../../src/wikijs/Html.ts";
import * as Outline from "../../src/wikijs/Outline.ts";

describe("an outline", () => {
  it.each([
    [
      "markdown",
      "# A #\r\n\r\nB\r\n---\r\n\r\ntext\r\n\r\n---\r\n## C# {.tabset}\r\n",
      ["1 a", "2 b", "2 c"],
    ],
    [
      "markdown",
      "````\n```\n# no\n```\n````\n~~~\n# no\n~~~\n```x``` y\n# Yes\n#no\n- item\n---",
      ["1 yes"],
    ],
    [
      "markdown",
      "# 部署 步骤\n# Same\n# Same\n# 1. First",
      ["1 部署-步骤", "1 same", "1 same-1", "1 h-1-first"],
    ],
    ["markdown", "# C++ / v1.2 [link](/en/home)", ["1 c-v12-link"]],
    ["html", '<h1 id="x">A <b>b</b></h1><p>text</p><H2>R&amp;D</H2>', ["1 a-b", "2 rd"]],
    ["asciidoc", "= A\n\n----\n== no\n----\n\n== B", ["1 a", "2 b"]],
  ])("of %s %j", (format, text, expected) => {
    expect(Outline.sections(text, format).map(({ level, anchor }) => `${level} ${anchor}`)).toEqual(
      expected,
    );
  });

  it("ends a section at the next heading that is no deeper", () => {
    const text = "# A\n### B\n## C\n### D\n# E\n";
    expect(
      Outline.sections(text, "markdown").map(({ offset, end }) => text.slice(offset, end)),
    ).toEqual(["# A\n### B\n## C\n### D\n", "### B\n", "## C\n### D\n", "### D\n", "# E\n"]);
  });
});

it.each([
  ["<ul>\n<li>a\n<ul>\n<li>b</li>\n</ul>\n</li>\n<li>c</li>\n</ul>", "- a\n  - b\n- c"],
  [
    "<table><tr>\n<th>a</th>\n<th>b</th>\n</tr>\n<tr><td>1</td><td>2</td></tr></table>",
    "| a | b \n| 1 | 2",
  ],
  ["<pre><code>if (a &lt; b)\n  go()\n</code></pre>", "```\nif (a < b)\n  go()\n```"],
  [
    '<a class="x" href="/y?a=1&amp;b=2">link</a> <img src="z.png" alt="chart">',
    "[link](/y?a=1&b=2) ![chart](z.png)",
  ],
  ["a<script>if (1 < 2) x()</script><style>p{}</style><!-- note -->b", "ab"],
  ["&#x4E2D;&#25991; &amp;lt; &#x110000; &odd; 1 < 2", "中文 &lt; &#x110000; &odd; 1 < 2"],
])("the text of %s", (html, text) => {
  expect(Html.toText(html)).toBe(text);
});
