import { describe, expect, it } from "vitest";
import * as Blobs from "../../src/wikijs/text/Blobs.ts";
import * as Headings from "../../src/wikijs/text/Headings.ts";
import * as Markdown from "../../src/wikijs/text/Markdown.ts";
import * as PlainText from "../../src/wikijs/text/PlainText.ts";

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
    ["html", '<h1 id="x">A <b>b</b></h1><p>text</p><H2>R&amp;D</H2>', ["1 x", "2 rd"]],
    [
      "markdown",
      '# 甲 {#First}\n# B{.wide #2nd}\nC {id="c3"}\n---\n# `<slot>` <sup>x</sup>\n<h2 align="center">D</h2>',
      ["1 First", "1 h-2nd", "2 c3", "1 slot-x", "2 d"],
    ],
    ["asciidoc", "= A\n\n----\n== no\n----\n\n== B", ["1 a", "2 b"]],
  ])("of %s %j", (format, text, expected) => {
    expect(
      Headings.sections(text, format).map(({ level, anchor }) => `${level} ${anchor}`),
    ).toEqual(expected);
  });

  it("ends a section at the next heading that is no deeper", () => {
    const text = "# A\n### B\n## C\n### D\n# E\n";
    expect(
      Headings.sections(text, "markdown").map(({ offset, end }) => text.slice(offset, end)),
    ).toEqual(["# A\n### B\n## C\n### D\n", "### B\n", "## C\n### D\n", "### D\n", "# E\n"]);
  });
});

const checkbox = (state: string) =>
  `<input class="task-list-item-checkbox" ${state} type="checkbox">`;

it.each([
  ["<ul>\n<li>a\n<ul>\n<li>b</li>\n</ul>\n</li>\n<li>c</li>\n</ul>", "- a\n  - b\n- c"],
  ['<ol start="9">\n<li>a</li>\n<li><p>b</p><p>c</p></li>\n</ol>', "9. a\n10. b\n    \n    c"],
  [`<ul><li>${checkbox('checked=""')} a</li><li>${checkbox("")} b</li></ul>`, "- [x] a\n- [ ] b"],
  ["<s>8080</s> 9090, 10<sup>6</sup>, H<sub>2</sub>O, a_b*", "~~8080~~ 9090, 10^6^, H~2~O, a_b*"],
  [
    "<table><tr>\n<th>a</th>\n<th>b</th>\n</tr>\n<tr><td></td><td>1|2<br>3</td></tr></table>",
    "| a | b |\n| --- | --- |\n|  | 1\\|2<br>3 |",
  ],
  [
    '<tabset><template v-slot:tabs=""><li>Linux</li><li>Mac</li></template><template v-slot:content="">' +
      '<div class="tabset-panel"><p>apt</p></div><div class="tabset-panel"><p>brew</p></div></template></tabset>',
    "**Linux**\n\napt\n\n**Mac**\n\nbrew",
  ],
  [
    '<pre><code class="language-js">if (a &lt; b)\n  go()\n</code></pre>',
    "```js\nif (a < b)\n  go()\n```",
  ],
  ['<div class="mermaid">graph\n A--&gt;B\n</div>', "```mermaid\ngraph\n A-->B\n```"],
  [
    '<span class="katex"><span><math><mrow><mi>x</mi></mrow>x^2</math></span><span>x2</span></span>',
    "$x^2$",
  ],
  [
    'a<sup class="footnote-ref"><a href="#fn1">[1]</a></sup> <img class="emoji" alt="😄">',
    "a[1] 😄",
  ],
  [
    '<a class="x" href="/y?a=1&amp;b=2">link</a> <img src="z.png" alt="chart">',
    "[link](/y?a=1&b=2) ![chart](z.png)",
  ],
  ["a<script>if (1 < 2) x()</script><style>p{}</style><!-- note -->b", "ab"],
  ["&#x4E2D;&#25991; &amp;lt; &odd; 1 < 2", "中文 &lt; &odd; 1 < 2"],
])("the Markdown of %s", (html, text) => {
  expect(Markdown.fromHtml(html)).toBe(text);
});

it("plain text keeps cells and links apart from a phrase, and drops what is not shown", () => {
  const html =
    '<h2 id="x"><a class="toc-anchor">¶</a> R&amp;D</h2><p>a <a href="https://b.invalid">l<b>in</b>k</a> c</p>' +
    '<td>1</td><td>2</td><script>no</script><div class="diagram"><svg><g/>no</svg></div>end';
  const { text, headings } = PlainText.fromHtml(html);
  expect(text.trim().split(/\n+/)).toEqual(["R&D", "a link c https://b.invalid", "1", "2", "end"]);
  expect(headings).toMatchObject([{ title: "R&D", anchor: "x" }]);
});

const encoded = (lines: number, ending = "") => `${"QUJDxyz0".repeat(8)}${ending}`.repeat(lines);

it.each([
  ["an inline image", `![a](data:image/png;base64,${encoded(10)}==)`, true],
  ["a wrapped attachment", encoded(200, "\r\n"), true],
  ["five megabytes", encoded(80_000), true],
  ["a certificate", encoded(30, "\n"), false],
  ["a list of digests", `${"0123456789abcdef".repeat(4)}\n`.repeat(500), false],
])("only encoded data is hidden: %s", (_, text, isHidden) => {
  expect(Blobs.hide(text).length < 100).toBe(isHidden);
});
