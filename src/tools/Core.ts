/** The short list of Xcode's everyday tools that a client gets with `?tools=core`. The others can still be called. */
import * as Json from "../protocol/Json.ts";

// prettier-ignore
const core = new Set([
  "XcodeListWindows", "XcodeListWorkspaces", "XcodeRead", "XcodeWrite", "XcodeUpdate",
  "XcodeGlob", "XcodeGrep", "XcodeRefreshCodeIssuesInFile", "BuildProject", "GetBuildLog",
  "GetTestList", "RunAllTests", "RunSomeTests", "RunProject", "StopProject", "GetConsoleOutput",
  "RenderPreview", "XcodeListSchemes", "XcodeSwitchScheme", "XcodeListRunDestinations",
  "XcodeSwitchRunDestination", "DocumentationSearch",
]);

/** A list with none of them, such as another server's, stays whole. */
export const coreOf = (definitions: ReadonlyArray<Json.Json>): ReadonlyArray<Json.Json> => {
  const kept = definitions.filter((tool) => core.has(Json.string(Json.at(tool, "name")) ?? ""));
  if (kept.length === 0) return definitions;
  return kept.map((tool) => Json.patch(tool, { title: undefined, outputSchema: undefined }));
};
