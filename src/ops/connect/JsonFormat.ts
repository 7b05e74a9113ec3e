/**
 * Edits JSON with comments at the offsets that jsonc-parser finds. Its own `modify` would
 * reformat the neighbouring lines, and drop the comments beside a member that it removes.
 */
import { applyEdits, createScanner, type Edit, type Node, visit } from "jsonc-parser";
import { type Entry, nest } from "../../config/clients/ClientTable.ts";
import * as Jsonc from "../../config/file/Jsonc.ts";
import { type Change, type Format, lineEnding, type Path } from "./TextEdits.ts";

const endOf = (node: Node) => node.offset + node.length;
const lineStart = (text: string, offset: number) => text.slice(0, offset).lastIndexOf("\n") + 1;
const indentAt = (text: string, offset: number) =>
  /^[ \t]*/.exec(text.slice(lineStart(text, offset), offset))?.[0] ?? "";
const indentStep = (text: string) => /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";

const splice = (text: string, start: number, end: number, content = "") =>
  applyEdits(text, [{ offset: start, length: end - start, content }]);

type Branch = { -readonly [Key in keyof Node]: Node[Key] };

/**
 * The tree of valid JSON, as far as an edit at one of `paths` needs it: the objects on the way, and
 * the last two members of each. A whole tree takes thirty times the memory of its text.
 */
const treeAlong = (text: string, paths: ReadonlyArray<Path>): Node | undefined => {
  const onTheWay = new Set(
    paths.flatMap((path) => path.map((_, at) => path.slice(0, at + 1).join("\0"))),
  );
  const scanner = createScanner(text, true);
  const next = () => {
    scanner.scan();
    return text.charAt(scanner.getTokenOffset());
  };
  const here = (type: Node["type"]): Branch => ({
    type,
    offset: scanner.getTokenOffset(),
    length: 0,
  });
  const ended = (node: Branch) =>
    Object.assign(node, { length: scanner.getPosition() - node.offset });

  const skip = (first: string) => {
    const node = here("null");
    const step = (token: string) =>
      Number(token === "{" || token === "[") - Number(token === "}" || token === "]");
    for (let depth = step(first); depth > 0;) depth += step(next());
    return ended(node);
  };

  const readObject = (path: Path): Node => {
    const object = here("object");
    const wanted: Array<Node> = [];
    let lastTwo: ReadonlyArray<Node> = [];
    for (let token = next(); token !== "}"; token = next()) {
      if (token === ",") continue;
      const property = { ...here("property"), parent: object };
      const key = { ...here("string"), value: scanner.getTokenValue() };
      const inner = [...path, key.value];
      const isWanted = onTheWay.has(inner.join("\0"));
      next();
      const first = next();
      const value = isWanted && first === "{" ? readObject(inner) : skip(first);
      ended(property).children = [key, Object.assign(value, { parent: property })];
      if (isWanted) wanted.push(property);
      lastTwo = [...lastTwo.slice(-1), property];
    }
    object.children = [...wanted.filter((each) => !lastTwo.includes(each)), ...lastTwo];
    return ended(object);
  };

  return next() === "{" ? readObject([]) : undefined;
};

/** Follows `path` as far as it exists. Of duplicate keys the last counts, as it does for clients. */
const descend = (node: Node, path: Path): { node: Node; missing: Path } => {
  const member = Jsonc.members(node).findLast(({ key }) => key === path[0]);
  return member === undefined ? { node, missing: path } : descend(member.value, path.slice(1));
};

const nodeAt = (root: Node | undefined, path: Path) => {
  const found = root && descend(root, path);
  return found?.missing.length === 0 ? found.node : undefined;
};

const commaAfter = (text: string, node: Node | undefined) => {
  if (node === undefined) return undefined;
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
};

const render = (
  text: string,
  value: Entry,
  indent: string,
  comments: ReadonlyArray<string> = [],
) => {
  const step = indentStep(text);
  const lines = JSON.stringify(value, null, step).split("\n");
  const commented = lines.toSpliced(1, 0, ...comments.map((comment) => step + comment));
  return commented.join(lineEnding(text) + indent);
};

const inPlaceOf = (text: string, node: Node, entry: Entry) => {
  const written = text.slice(node.offset, endOf(node));
  const comments: Array<string> = [];
  visit(written, { onComment: (at, length) => void comments.push(written.slice(at, at + length)) });
  return render(text, entry, indentAt(text, node.offset), comments);
};

/** The new member goes last, below any comments, and ends with a comma if the others do. */
const append = (text: string, object: Node, key: string, value: Entry) => {
  const last = object.children?.at(-1);
  const hasComma = commaAfter(text, last) !== undefined;
  const brace = endOf(object) - 1;
  const contentEnd = text.slice(0, brace).trimEnd().length;
  const closesOnOwnLine = text.slice(contentEnd, brace).includes("\n");
  const member = (written: string) => `${JSON.stringify(key)}: ${written}${hasComma ? "," : ""}`;

  const newLine = lineEnding(text);
  const outer = indentAt(text, object.offset);
  const indent = last ? indentAt(text, last.offset) : outer + indentStep(text);
  const closing = closesOnOwnLine ? "" : newLine + outer;
  const content =
    last && !closesOnOwnLine
      ? ` ${member(JSON.stringify(value))}`
      : newLine + indent + member(render(text, value, indent)) + closing;

  if (last === undefined || hasComma) return splice(text, contentEnd, contentEnd, content);
  return splice(text, endOf(last), contentEnd, `,${text.slice(endOf(last), contentEnd)}${content}`);
};

const add = (text: string, path: Path, entry: Entry) => {
  const root = treeAlong(text, [path]);
  if (root === undefined) {
    const newLine = lineEnding(text);
    const comments = text === "" || text.endsWith("\n") ? text : text + newLine;
    return comments + render(text, nest(path, entry), "") + newLine;
  }
  const { node, missing } = descend(root, path);
  const [key = "", ...deeper] = missing;
  return append(text, node, key, nest(deeper, entry));
};

/** Cuts a stretch with the space before it, and with its lines if nothing else is on them. */
const cut = (text: string, start: number, end: number) => {
  const before = text.slice(0, start);
  const restOfLine = /^[ \t]*\r?\n/.exec(text.slice(end))?.[0];
  const line = lineStart(text, start);
  if (before.slice(line).trim() !== "") return splice(text, before.trimEnd().length, end);
  return restOfLine ? splice(text, line, end + restOfLine.length) : splice(text, start, end);
};

const remove = (text: string, path: Path) => {
  const property = nodeAt(treeAlong(text, [path]), path)?.parent;
  const object = property?.parent;
  if (property === undefined || object === undefined) return text;

  const ownComma = commaAfter(text, property);
  if (ownComma !== undefined) {
    return cut(splice(text, ownComma, ownComma + 1), property.offset, endOf(property));
  }
  const without = cut(text, property.offset, endOf(property));
  const earlierComma = commaAfter(text, object.children?.at(-2));
  if (earlierComma !== undefined) return splice(without, earlierComma, earlierComma + 1);

  const inside = object.offset + 1;
  return without.slice(0, inside) + without.slice(inside).replace(/^\s+\}/, "}");
};

/** Replacements share one parse, as a large file can have one for each of many projects. */
const apply: Format["apply"] = (text, changes) => {
  const root = treeAlong(
    text,
    changes.map(({ path }) => path),
  );
  const replacements: Array<Edit> = [];
  const others: Array<Change> = [];
  for (const change of changes) {
    const node = nodeAt(root, change.path);
    if (node === undefined || change._tag === "Remove") {
      others.push(change);
      continue;
    }
    const content = change._tag === "Put" ? inPlaceOf(text, node, change.entry) : change.excerpt;
    replacements.push({ offset: node.offset, length: node.length, content });
  }
  return others.reduce(
    (edited, change) =>
      change._tag === "Put" ? add(edited, change.path, change.entry) : remove(edited, change.path),
    applyEdits(text, replacements),
  );
};

export const format: Format = {
  parse: Jsonc.parseData,
  excerpts: (text, paths) => {
    const root = paths.length > 0 ? treeAlong(text, paths) : undefined;
    return (path) => {
      const node = nodeAt(root, path);
      return node ? text.slice(node.offset, endOf(node)) : "";
    };
  },
  apply,
};
