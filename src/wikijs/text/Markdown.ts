/** A rendered page as Markdown with the same meaning, for a key that may not read sources. */
import { createDocument } from "@mixmark-io/domino";
import TurndownService from "turndown";
import * as Headings from "./Headings.ts";

const converter = new TurndownService({
  headingStyle: "atx",
  codeBlockStyle: "fenced",
  bulletListMarker: "-",
});
// The result is read and never rendered, so backslashes would only garble names such as `a_b`.
converter.escape = (text) => text;
converter.remove(["script", "style"]);

type Replacement = (content: string, node: HTMLElement) => string;

/** A later rule wins over an earlier one. */
const rule = (tags: string, replacement: Replacement, className?: string) => {
  const names = new Set(tags.toUpperCase().split(" "));
  converter.addRule(`${tags}.${className}`, {
    filter: (node) =>
      names.has(node.nodeName) && (className === undefined || node.classList.contains(className)),
    replacement,
  });
};

const block = (text: string) => `\n\n${text.trim()}\n\n`;
const nothing = () => "";
const childrenOf = (node: Element | null) => Array.from(node?.children ?? []);

rule("s del strike", (content) => `~~${content}~~`);
rule("sup", (content) => `^${content}^`);
rule("sub", (content) => `~${content}~`);
rule("br", () => "\n");
rule("input", (_, node) => {
  if (node.getAttribute("type") !== "checkbox") return "";
  return node.hasAttribute("checked") ? "[x] " : "[ ] ";
});

rule("li", (content, node) => {
  const marker = node.getAttribute("data-marker") ?? "- ";
  const text = content.trim().replace(/^(\[[x ]\]) +/, "$1 ");
  return `${marker}${text.replaceAll("\n", `\n${" ".repeat(marker.length)}`)}\n`;
});

rule("h1 h2 h3 h4 h5 h6", (content, node) => {
  const title = content.trim().replaceAll("\n", " ");
  const customId = node.id === "" || node.id === Headings.anchorOf(title) ? "" : ` {#${node.id}}`;
  return block(`${"#".repeat(Number(node.nodeName[1]))} ${title}${customId}`);
});

rule("th td", (content, node) => {
  const text = content.trim().replaceAll("|", "\\|").replace(/\n+/g, "<br>");
  const columns = Math.min(Number(node.getAttribute("colspan")) || 1, 100);
  return ` ${text} ${"|".repeat(Math.max(columns, 1))}`;
});
rule("tr", (content, node) => {
  const cells = childrenOf(node);
  const isHeader = !node.previousElementSibling && cells.every((cell) => cell.nodeName === "TH");
  return `\n|${content}${isHeader ? `\n|${" --- |".repeat(cells.length)}` : ""}`;
});
rule("thead tbody tfoot", (content) => content);

// What Wiki.js's own renderers add.
rule("a", nothing, "toc-anchor");
rule("a", nothing, "footnote-backref");
rule("sup", (_, node) => node.textContent, "footnote-ref");
rule("img", (_, node) => node.getAttribute("alt") ?? "", "emoji");
rule("span", (_, node) => `$${node.querySelector("math")?.lastChild?.textContent}$`, "katex");
rule("div", (content, node) => block(`**${node.title}**\n\n${content.trim()}`), "tabset-panel");

/** A rule sees one element at a time, so list numbers and tab titles are first copied onto the elements that need them. */
const prepare = (root: HTMLElement) => {
  const all = (selector: string) => Array.from(root.querySelectorAll(selector));
  for (const list of all("ol")) {
    const start = Number(list.getAttribute("start") ?? 1);
    childrenOf(list).forEach((item, index) =>
      item.setAttribute("data-marker", `${start + index}. `),
    );
  }
  for (const diagram of all("div.diagram")) diagram.textContent = "[diagram]";
  for (const tabs of all("tabset")) {
    const [labels = null, panels = null] = childrenOf(tabs);
    const titles = childrenOf(labels).map((label) => label.textContent.trim());
    childrenOf(panels).forEach((panel, index) => panel.setAttribute("title", titles[index] ?? ""));
    labels?.remove();
  }
  return root;
};

export const fromHtml = (html: string): string => {
  const standard = html
    // Turndown takes quadratic time over a run of white space.
    .replace(/\s+/g, (run) => run.slice(0, 200))
    // A parser keeps a template's children apart, and collapses the line breaks in a div.
    .replace(/<(\/?)template\b/g, "<$1div")
    .replace(
      /<div class="mermaid"[^<>]*>([^<]*)<\/div>/g,
      '<pre><code class="language-mermaid">$1</code></pre>',
    );
  return converter.turndown(prepare(createDocument(standard).body));
};
