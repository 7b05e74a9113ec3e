/** Why a tool call failed, in our own words: the wiki's can hold stack traces and SQL. */
import * as Data from "effect/Data";

export class WikiError extends Data.TaggedError("WikiError")<{
  /** After "unreachable" and "unexpected", a write may have been carried out all the same. */
  readonly reason: "bad-key" | "denied" | "missing" | "refused" | "unreachable" | "unexpected";
  /** The cause and the next step. */
  readonly message: string;
}> {}

const because = (reason: WikiError["reason"]) => (message: string) =>
  new WikiError({ reason, message });

const badKey = because("bad-key");
export const missing = because("missing");
export const refused = because("refused");
export const unreachable = because("unreachable");
export const unexpected = because("unexpected");

/** `needs` is a clause such as "moving a page needs manage:pages". */
export const denied = (needs: string) =>
  because("denied")(
    `Wiki.js denied this key: ${needs}. An administrator can grant that to the key's group under Administration > Groups, in both Permissions and Page Rules.`,
  );

export const isDenied = (error: WikiError): boolean => error.reason === "denied";
export const isUnexpected = (error: WikiError): boolean => error.reason === "unexpected";

const newKey = "Create a key under Administration > API Access.";

export const unrecognisedKey = () =>
  badKey(
    `Wiki.js does not recognise this API key: it is mistyped, incomplete or expired. ${newKey}`,
  );

/** Matches on text, because Wiki.js rejects such a key on every route, in JSON or in an HTML page. */
export const aboutKey = (text: string): WikiError | undefined => {
  if (text.includes("API Key is invalid or was revoked")) {
    return badKey(`This Wiki.js API key was revoked. ${newKey}`);
  }
  if (text.includes("API is disabled")) {
    return badKey("The wiki's API is switched off. Enable it under Administration > API Access.");
  }
  return undefined;
};

/** A GraphQL error, or the `responseResult` of a failed mutation. */
interface Report {
  readonly code: number | undefined;
  readonly message: string;
  readonly slug?: string;
}

const signInRequired = 1019;
const pathTaken = [6002, 6006];
const pageNotFound = 6003;
// Move, create, update, delete (which a denied create also reports), restore, history and view.
const pageRuleDenials = [6007, 6008, 6009, 6010, 6011, 6012, 6013];

export const fromReport = ({ code = 1, message, slug }: Report, needs: string): WikiError => {
  if (code === signInRequired || message === "Unauthorized") return unrecognisedKey();
  if (pageRuleDenials.includes(code) || message === "Forbidden") return denied(needs);
  if (code === pageNotFound) {
    return missing("The page no longer exists. Look for it with list_pages.");
  }
  if (pathTaken.includes(code)) return refused("A page already has that path. Choose another.");
  const name = slug !== undefined && /^\w{1,60}$/.test(slug) ? ` (${slug})` : "";
  return unexpected(`Wiki.js reported an internal error${name}. The wiki's log may say more.`);
};
