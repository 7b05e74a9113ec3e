/** The headings of a page, and the stretch of text under each. */
import * as WikiError from "../WikiError.ts";
import * as PlainText from "./PlainText.ts";

export interface Heading {
  readonly level: number;
  readonly title: string;
  /** Where the heading starts in the text. */
  readonly offset: number;
  /** Where the text under it starts. */
  readonly body: number;
  /** The anchor that the author chose, if any. */
  readonly id?: string | undefined;
}

export interface Section extends Heading {
  readonly anchor: string;
  /** Where the next heading of this level or a higher one starts. */
  readonly end: number;
}

const fenceMark = /^ {0,3}(`{3,}(?=[^`]*$)|~{3,}|-{4,}$|\.{4,}$)/;

/** The lines outside code blocks. The line that opens one comes as a blank. */
function* proseLines(text: string, fenceCharacters: string) {
  let fence: string | undefined;
  for (const match of text.matchAll(/[^\n]*\n?/g)) {
    const line = match[0].trimEnd();
    const mark = fenceMark.exec(line)?.[1];
    if (fence !== undefined) {
      if (mark?.startsWith(fence) && line.trim() === mark) fence = undefined;
    } else if (mark !== undefined && fenceCharacters.includes(mark.charAt(0))) {
      fence = mark;
      yield { line: "", offset: match.index };
    } else {
      yield { line, offset: match.index };
    }
  }
}

/** Takes off the attributes that may end a heading, as in `Title {#id .class}`. */
const withAttributes = (text: string) => {
  const [whole = "", attributes = ""] = /\{ *((?:[.#]|\w+=)[^{}]*)\}$/.exec(text) ?? [];
  const id = /(?:^| )(?:#|id="?)([^\s"]+)/.exec(attributes)?.[1];
  return { title: text.slice(0, text.length - whole.length).trim(), id };
};

function* markdownHeadings(text: string): Generator<Heading> {
  let above = { line: "", offset: 0 };
  for (const { line, offset } of proseLines(text, "`~")) {
    const [, hashes, rest = ""] = /^ {0,3}(#{1,6})[ \t](.*)/.exec(line) ?? [];
    const underline = /^ {0,3}(=+|-+)$/.exec(line)?.[1];
    const body = offset + line.length;
    if (hashes) {
      yield { level: hashes.length, ...withAttributes(rest.replace(/ #+$/, "")), offset, body };
    } else if (/^ {0,3}<h[1-6][ >]/i.test(line)) {
      for (const heading of htmlHeadings(line)) {
        yield { ...heading, offset, body: offset + heading.body };
      }
    } else if (underline && /^ {0,3}(?![-*+] )[^\s>|]/.test(above.line)) {
      const level = underline.startsWith("=") ? 1 : 2;
      yield { level, ...withAttributes(above.line), offset: above.offset, body };
    }
    above = { line: hashes || underline ? "" : line, offset };
  }
}

function* asciidocHeadings(text: string): Generator<Heading> {
  for (const { line, offset } of proseLines(text, "`-.")) {
    const [, marks, title = ""] = /^(={1,6}) (.*)/.exec(line) ?? [];
    if (marks) {
      yield { level: marks.length, title: title.trim(), offset, body: offset + line.length };
    }
  }
}

function* htmlHeadings(text: string): Generator<Heading> {
  for (const match of text.matchAll(
    /<h([1-6])(?:\s[^<>]*)?>[^]*?(?:<\/h[1-6]\s*>|(?=<\/?h[1-6]|$))/gi,
  )) {
    const [{ title = "", anchor = "" } = {}] = PlainText.fromHtml(match[0]).headings;
    const [offset, body] = [match.index, match.index + match[0].length];
    yield { level: Number(match[1]), title, id: anchor || undefined, offset, body };
  }
}

const headings = (text: string, format: string): Iterable<Heading> => {
  if (format === "html") return htmlHeadings(text);
  if (format === "asciidoc") return asciidocHeadings(text);
  return format === "markdown" || format === "text" ? markdownHeadings(text) : [];
};

/** Leaves out tags and the targets of links, except in code. */
const shownText = (title: string) =>
  title.replace(/(`[^`]*`|\\.)|<\/?[a-z][^<>]*>|\]\([^()]*\)|&\w+;/gi, "$1");

const slug = (title: string): string =>
  shownText(title)
    .normalize("NFKC")
    .toLowerCase()
    .replace(/[、。]/g, " ")
    .replace(/[^\p{L}\p{N}\p{M}\s_~-]/gu, "")
    .trim()
    .replace(/[\s-]+/g, "-");

/** The wiki's anchors never start with a digit. */
export const anchorOf = (title: string, id?: string): string =>
  (id ?? slug(title)).replace(/^\d/, "h-$&");

export const sections = (text: string, format: string): ReadonlyArray<Section> => {
  const found: Array<Heading & { anchor: string; end: number }> = [];
  const open: typeof found = [];
  const uses = new Map<string, number>();
  for (const heading of headings(text, format)) {
    const closed = open.splice(open.findLastIndex(({ level }) => level < heading.level) + 1);
    for (const section of closed) section.end = heading.offset;

    const title = heading.title.slice(0, 200);
    // The wiki numbers the repeats.
    const name = anchorOf(title, heading.id);
    const repeats = uses.get(name) ?? 0;
    uses.set(name, repeats + 1);
    const anchor = repeats ? `${name}-${repeats}` : name;
    const section = { ...heading, title, anchor, end: text.length };
    found.push(section);
    open.push(section);
  }
  return found;
};

/** By anchor, or else by title, which several may have. */
export const named = (all: ReadonlyArray<Section>, name: string): ReadonlyArray<Section> => {
  const wanted = name.replace(/^#+/, "").trim();
  if (wanted === "") return [];
  const loosely = anchorOf(wanted);
  const readings = [
    all.filter(({ anchor }) => anchor === wanted),
    all.filter(({ title }) => title.toLowerCase() === wanted.toLowerCase()),
    all.filter(({ anchor, title }) => [anchor.toLowerCase(), anchorOf(title)].includes(loosely)),
  ];
  return readings.find((found) => found.length > 0) ?? [];
};

export const noSuchSection = (all: ReadonlyArray<Section>) => {
  const titles = all.slice(0, 20).map(({ title }) => `"${title}"`);
  return WikiError.missing(
    titles.length === 0
      ? "This page has no headings. Leave out section."
      : `This page has no such section. Its headings begin ${titles.join(", ")}; get_page's outline lists them all.`,
  );
};
