/** Arguments with which each of a profile's tools succeeds, when they are called in the listed order. */

export const writtenContent = "// 你好 ☀️ \u0085 \u2028 \u2029 end";

const byName = {
  filePath: "Weather/App.swift",
  sourceFilePath: "Weather/ContentView.swift",
  sourcePath: "Weather/App.swift",
  destinationPath: "Weather/Copy.swift",
  operation: "copy",
  content: writtenContent,
  oldString: "//",
  newString: "///",
  path: "Weather",
  directoryPath: "Weather/Empty",
  pattern: "e",
  query: "SwiftUI",
  codeSnippet: 'print("hi")',
  tests: [{ targetName: "WeatherTests", testIdentifier: "WeatherTests/testLaunch()" }],
  schemeName: "Weather",
  displayTitle: "iPhone Air",
  testPlanName: "Smoke",
  interactionSessionKey: "Sample",
  interactSessionKey: "Sample",
};

const byTool = (project) => ({
  XcodeRM: { path: "Weather/Empty", recursive: true },
  GetBuildLog: { severity: "warning" },
  XcodeOpenWorkspace: { path: project.path },
  XcodeNewProject: { destinationPath: project.folder, productName: "Fresh" },
  DeviceInteractionStartSession: {
    sessionIdentifier: "Without a workspace",
    deviceIdentifier: "iPad Air 13-inch",
  },
});

/** `project` is the Weather sample, and `identifier` names it. */
export function argumentsFor({ name, inputSchema }, project, identifier: string) {
  const known = {
    ...byName,
    tabIdentifier: identifier,
    workspaceIdentifier: identifier,
    ...byTool(project)[name],
  };
  const { properties, required } = inputSchema;
  const given = Object.keys(properties).filter(
    (field) => field in known || required.includes(field),
  );
  return Object.fromEntries(
    given.map((field) => [field, known[field] ?? properties[field].enum?.[0] ?? "Sample"]),
  );
}
