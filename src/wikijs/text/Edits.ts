/** Changes to a page's source: to a passage, to a section or to all of it. */
import * as Effect from "effect/Effect";
import * as WikiError from "../WikiError.ts";
import * as Headings from "./Headings.ts";

export interface Edit {
  readonly oldText?: string;
  readonly newText?: string;
  readonly content?: string;
  readonly append?: string;
}

const replaceOnce = (text: string, oldText: string, newText: string) => {
  const start = text.indexOf(oldText);
  if (start < 0) {
    return WikiError.refused(
      "oldText is not in the page, or in that section. Read it with get_page, and copy the text exactly.",
    );
  }
  return text.includes(oldText, start + 1)
    ? WikiError.refused("oldText occurs more than once. Include more of the text around it.")
    : Effect.succeed(text.slice(0, start) + newText + text.slice(start + oldText.length));
};

/** Keeps the first line's indentation. */
const withoutBlankEdges = (text: string) =>
  text.slice(text.lastIndexOf("\n", text.search(/\S/)) + 1).trimEnd();

/** A blank line would end a table, or spread a list. */
const continues = (above: string, below: string) =>
  [/^\s*\|/, /^\s*[-*+] /, /^\s*\d+[.)] /].some(
    (row) => row.test(above.slice(above.lastIndexOf("\n") + 1)) && row.test(below),
  );

/** The text with the edit made in the section, or in all of it if there is none. */
export const apply = Effect.fnUntraced(function* (
  text: string,
  format: string,
  section: Headings.Section | undefined,
  { oldText, newText = "", content, append }: Edit,
) {
  // Callers type LF, whatever the page was saved with.
  const usesCrlf = text.includes("\r\n") && !/(?<!\r)\n/.test(text);
  const inPageStyle = (typed: string) => (usesCrlf ? typed.replace(/\r?\n/g, "\r\n") : typed);
  const { offset = 0, end = text.length } = section ?? {};
  const old = text.slice(offset, end);
  const around = (part: string) => text.slice(0, offset) + part + text.slice(end);

  if (oldText !== undefined) {
    return around(yield* replaceOnce(old, inPageStyle(oldText), inPageStyle(newText)));
  }
  if (append === undefined && !section) return content ?? text;

  const added = inPageStyle(withoutBlankEdges(append ?? content ?? ""));
  const ending = old.slice(old.trimEnd().length);
  const after = (above: string) =>
    around(above + inPageStyle(continues(above, added) ? "\n" : "\n\n") + added + ending);
  if (append !== undefined || !section) return after(old.trimEnd());

  const [own] = Headings.sections(added, format);
  const hasOwnHeading = own?.offset === 0 && own.level <= section.level;
  return hasOwnHeading ? around(added + ending) : after(text.slice(offset, section.body).trimEnd());
});

const markdownMarks =
  /^ {0,3}(?:#{1,6} |[-*] |\d+\. |```|\|.*\|)|\*\*[^*\n]+\*\*|`[^`\n]+`|\[[^[\]\n]+\]\([^()\s]+\)/m;

/** A warning, if text for an HTML page holds Markdown outside its code. */
export const formatWarning = (format: string, text = ""): string | undefined =>
  format === "html" &&
  markdownMarks.test(text.replace(/<(pre|code|script|style)\b[^]*?(?:<\/\1>|$)/gi, "<code>"))
    ? "This page is HTML, and your text looks like Markdown, whose marks will show as they are. Edit it again, in HTML."
    : undefined;
