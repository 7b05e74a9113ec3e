import * as Result from "effect/Result";

/** A wiki's address with no trailing slash, or what is wrong. A reason never quotes the address. */
export const parse = (text: string): Result.Result<string, string> => {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    return Result.fail("Give the wiki's whole address, such as https://wiki.example.com.");
  }
  if (url.username !== "" || url.password !== "") {
    return Result.fail("Leave the user and password out: each caller sends its own API key.");
  }
  if (url.search !== "" || url.hash !== "") {
    return Result.fail("Give the wiki's address without anything from ? or # on.");
  }
  return Result.succeed(url.origin + url.pathname.replace(/(\/graphql)?\/*$/, ""));
};
