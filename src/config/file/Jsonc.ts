/** JSON as people write it, with comments and trailing commas. No message quotes a value. */
import * as Result from "effect/Result";
import { type Node, type ParseError, parseTree, printParseErrorCode, visit } from "jsonc-parser";

export interface ParseFailure {
  readonly line: number;
  readonly reason: string;
}

export const lineAt = (text: string, offset: number): number =>
  text.slice(0, offset).split(/\r\n?|\n/).length;

const reasons: Partial<Record<ReturnType<typeof printParseErrorCode>, string>> = {
  InvalidSymbol: 'this is not JSON; keys and text go in straight double quotes (")',
  PropertyNameExpected: "a key in double quotes is missing",
  ValueExpected: "a value is missing",
  ColonExpected: "a colon is missing",
  CommaExpected: "a comma is missing before this",
  CloseBraceExpected: "a closing } is missing",
  CloseBracketExpected: "a closing ] is missing",
  EndOfFileExpected: "more text follows the end of the JSON; one { } goes around all of it",
  UnexpectedEndOfComment: "a comment is never closed",
  UnexpectedEndOfString: "a closing quote is missing",
  InvalidEscapeCharacter: "a backslash in text must be doubled",
  InvalidCharacter: "text holds a tab or another control character, which must be escaped",
};

const describe = (text: string, { error, offset }: ParseError): ParseFailure => ({
  line: lineAt(text, offset),
  reason: /[^\S \t\r\n]/.test(text.charAt(offset))
    ? "there is a non-breaking or other special space; replace it with a plain one"
    : (reasons[printParseErrorCode(error)] ?? "this is not valid JSON"),
});

const options = { allowTrailingComma: true, allowEmptyContent: true };
const tooDeep = (): ParseFailure => ({ line: 1, reason: "it is nested too deeply" });

/** The tree of `text`, or `undefined` when it holds nothing but space and comments. */
export const parse = (text: string): Result.Result<Node | undefined, ParseFailure> => {
  const errors: Array<ParseError> = [];
  const tree = Result.try({ try: () => parseTree(text, errors, options), catch: tooDeep });
  return Result.isSuccess(tree) && errors[0] ? Result.fail(describe(text, errors[0])) : tree;
};

/** The value of `text`, without the members of objects that are not wanted. Those are checked, but take no memory. */
export const parseData = (
  text: string,
  isWanted: (path: ReadonlyArray<string>) => boolean = () => true,
): Result.Result<unknown, ParseFailure> => {
  const whole: Array<unknown> = [];
  const open: Array<{ value: object; path: ReadonlyArray<string> } | undefined> = [
    { value: whole, path: [] },
  ];
  let key = "";
  let firstError: ParseError | undefined;

  const add = (value: unknown) => {
    const parent = open.at(-1);
    if (parent === undefined) return undefined;
    if (Array.isArray(parent.value)) return parent.value.push(value) && parent.path;
    const path = [...parent.path, key];
    if (!isWanted(path)) return undefined;
    // An assignment would take "__proto__" for the prototype.
    Object.defineProperty(parent.value, key, { value, enumerable: true, configurable: true });
    return path;
  };
  const begin = (value: object) => {
    const path = add(value);
    open.push(path ? { value, path } : undefined);
  };
  const visitor = {
    onObjectProperty: (name: string) => void (key = name),
    onObjectBegin: () => begin({}),
    onArrayBegin: () => begin([]),
    onObjectEnd: () => void open.pop(),
    onArrayEnd: () => void open.pop(),
    onLiteralValue: add,
    onError: (error: ParseError["error"], offset: number, length: number) =>
      void (firstError ??= { error, offset, length }),
  };
  const visited = Result.try({ try: () => visit(text, visitor, options), catch: tooDeep });
  if (Result.isFailure(visited)) return visited;
  return firstError
    ? Result.fail(describe(text, firstError))
    : Result.succeed(whole.length > 0 ? whole[0] : {});
};

export interface Member {
  readonly key: string;
  /** From the key to the end of the value. */
  readonly property: Node;
  readonly value: Node;
}

/** In the order written. Empty for anything but an object. */
export const members = (node: Node | undefined): ReadonlyArray<Member> =>
  (node?.type === "object" ? (node.children ?? []) : []).flatMap((property) => {
    const [key, value] = property.children ?? [];
    return key && value ? [{ key: String(key.value), property, value }] : [];
  });

/** The first member of an object whose key an earlier member has too. */
export const repeatedMember = (node: Node | undefined): Member | undefined => {
  const seen = new Set<string>();
  return members(node).find(({ key }) => seen.has(key) || !seen.add(key));
};

/** Turns each number in `node` into the text that was written, so that `3.10` does not become 3.1. */
export const numbersToText = (node: Node | undefined, text: string): void => {
  if (node?.type === "number") {
    const value = text.slice(node.offset, node.offset + node.length);
    Object.assign(node, { type: "string", value });
  }
  for (const child of node?.children ?? []) numbersToText(child, text);
};
