/** The MCP clients we know: where each keeps its servers, and what an entry looks like. Pure. */
import { stringify as stringifyToml } from "smol-toml";

export type Entry = Readonly<Record<string, unknown>>;

/** What clients call the key of a remote server's URL. */
export const urlKeys = ["url", "serverUrl", "httpUrl"];

/** What an entry with a URL looks like. */
interface Remote {
  readonly urlKey: string;
  /** The keys that lead to its headers. */
  readonly headersPath: ReadonlyArray<string>;
  /** Headers that are settings of the client's. */
  readonly headers: Entry;
  readonly fields: Entry;
}

/** How a client lists its servers. */
export interface Layout {
  /** The keys that lead to the entries. */
  readonly section: ReadonlyArray<string>;
  /** Absent for a client that can only start a program. */
  readonly remote?: Remote;
}

export interface Client extends Layout {
  /** Its name on our command line. */
  readonly id: string;
  readonly name: string;
  readonly format: "json" | "toml";
  /** In the client's order of preference. The first is the usual one on macOS. */
  readonly files: readonly [string, ...Array<string>];
  /** An environment variable that, when set, replaces `folder` at the start of those paths. */
  readonly movedBy?: { readonly variable: string; readonly folder: string };
  /** Of `files`, the only one that its IDE reads. */
  readonly ideFile?: string;
  /** Paths that show it is installed, when the folder of its file does not. */
  readonly markers?: ReadonlyArray<string>;
  /** Paths that show that another program made the folder of its file. */
  readonly othersMarkers?: ReadonlyArray<string>;
  /** The id of a client whose file it also reads, and moves its entries into. */
  readonly migratesTo?: string;
  /** The file whose `projects` has a key for each folder that it has worked in. */
  readonly projectList?: string;
  /** The key under which each project has a section of its own, in the same file. */
  readonly projectsKey?: string;
  /** Its file inside a project, from the project's folder. */
  readonly projectFile?: string;
  /** It merges a project's entry into the user's own of that name, where other clients replace it. */
  readonly mergesProjects?: true;
  /** It drops a server's tools for good once a URL has refused it, as one does after a crash. */
  readonly neverReconnects?: true;
  /** Matches its process's command line, if it may overwrite its file with what it read at its start. */
  readonly writesBackWhile?: RegExp;
  /** A newer layout, for a file that already uses it. */
  readonly newer?: Layout;
  /** What is left for the user, beyond a restart. */
  readonly lastStep?: string;
}

const buildSeconds = 30 * 60;
const buildMillis = buildSeconds * 1000;

const remote = (fields: Entry = {}, unusual: Partial<Remote> = {}): Remote => ({
  urlKey: "url",
  headersPath: ["headers"],
  headers: {},
  fields,
  ...unusual,
});

/** Most clients keep their servers in JSON, under `mcpServers`. */
const client = (fields: Pick<Client, "id" | "name" | "files"> & Partial<Client>): Client => ({
  format: "json",
  section: ["mcpServers"],
  ...fields,
});

const inAppFolder = (path: string) =>
  [`~/Library/Application Support/${path}`, `~/.config/${path}`] as const;

const antigravityFolders = [
  "~/.gemini/config",
  "~/.gemini/antigravity",
  "~/.gemini/antigravity-cli",
];

const trae = (id: string, name: string) =>
  client({
    id,
    name,
    files: inAppFolder(`${name}/User/mcp.json`),
    projectFile: ".trae/mcp.json",
    remote: remote({}, { headers: { RUN_MCP_TIMEOUT_MS: String(buildMillis) } }),
  });

export const clients: ReadonlyArray<Client> = [
  client({
    id: "claude-code",
    name: "Claude Code",
    files: ["~/.claude.json"],
    movedBy: { variable: "CLAUDE_CONFIG_DIR", folder: "~" },
    markers: ["~/.claude"],
    projectList: "~/.claude.json",
    projectsKey: "projects",
    projectFile: ".mcp.json",
    writesBackWhile:
      /^(\S*\/)?claude( |$)|\/claude(-code\/\S*(cli\.js|claude(\.exe)?)|\/versions\/[\d.]+)( |$)/,
    remote: remote({ type: "http", timeout: buildMillis }),
  }),
  client({
    id: "claude-desktop",
    name: "Claude Desktop",
    files: inAppFolder("Claude/claude_desktop_config.json"),
    writesBackWhile: /\/Claude\.app\/Contents\/MacOS\/Claude( |$)|^(\S*\/)?claude-desktop( |$)/,
  }),
  client({
    id: "codex",
    name: "Codex",
    format: "toml",
    files: ["~/.codex/config.toml"],
    projectFile: ".codex/config.toml",
    projectList: "~/.codex/config.toml",
    mergesProjects: true,
    movedBy: { variable: "CODEX_HOME", folder: "~/.codex" },
    section: ["mcp_servers"],
    remote: remote({ tool_timeout_sec: buildSeconds }, { headersPath: ["http_headers"] }),
  }),
  client({
    id: "cursor",
    name: "Cursor",
    files: ["~/.cursor/mcp.json"],
    projectFile: ".cursor/mcp.json",
    remote: remote(),
  }),
  client({
    id: "vscode",
    name: "VS Code",
    files: inAppFolder("Code/User/mcp.json"),
    projectFile: ".vscode/mcp.json",
    migratesTo: "copilot",
    section: ["servers"],
    remote: remote({ type: "http" }),
  }),
  client({
    id: "copilot",
    name: "Copilot CLI",
    files: ["~/.copilot/mcp-config.json"],
    movedBy: { variable: "COPILOT_HOME", folder: "~/.copilot" },
    neverReconnects: true,
    remote: remote({ type: "http", tools: ["*"], timeout: buildMillis }),
  }),
  client({
    id: "copilot-xcode",
    name: "Copilot for Xcode",
    files: ["~/.config/github-copilot/xcode/mcp.json"],
    section: ["servers"],
    remote: remote({ type: "http" }, { headersPath: ["requestInit", "headers"] }),
    lastStep: "Open the Tools tab of its settings, which is when it reads the file.",
  }),
  client({
    id: "gemini",
    name: "Gemini CLI",
    files: ["~/.gemini/settings.json"],
    movedBy: { variable: "GEMINI_CLI_HOME", folder: "~" },
    othersMarkers: antigravityFolders,
    projectFile: ".gemini/settings.json",
    projectList: "~/.gemini/projects.json",
    remote: remote({ type: "http", timeout: buildMillis }),
  }),
  client({
    id: "antigravity",
    name: "Antigravity",
    files: ["~/.gemini/config/mcp_config.json"],
    markers: antigravityFolders,
    projectFile: ".agents/mcp_config.json",
    remote: remote({}, { urlKey: "serverUrl" }),
  }),
  client({
    id: "zed",
    name: "Zed",
    files: ["~/.config/zed/settings.json"],
    projectFile: ".zed/settings.json",
    section: ["context_servers"],
    remote: remote({ timeout: buildSeconds }),
  }),
  client({
    id: "windsurf",
    name: "Windsurf",
    files: ["~/.codeium/windsurf/mcp_config.json"],
    remote: remote({}, { urlKey: "serverUrl" }),
  }),
  client({
    id: "devin",
    name: "Devin Desktop",
    files: ["~/.config/devin/mcp_config.json"],
    remote: remote({ transport: "http" }),
  }),
  client({
    id: "opencode",
    name: "opencode",
    files: ["~/.config/opencode/opencode.json", "~/.config/opencode/opencode.jsonc"],
    projectFile: "opencode.json",
    movedBy: { variable: "XDG_CONFIG_HOME", folder: "~/.config" },
    section: ["mcp"],
    remote: remote({ type: "remote", oauth: false, timeout: buildMillis }),
    newer: {
      section: ["mcp", "servers"],
      remote: remote({ type: "remote", oauth: false, timeout: { execution: buildMillis } }),
    },
  }),
  client({
    id: "workbuddy",
    name: "WorkBuddy",
    files: ["~/.workbuddy/mcp.json"],
    remote: remote({ type: "http" }),
    lastStep: "Trust the server in its connector panel.",
  }),
  client({
    id: "codebuddy",
    name: "CodeBuddy",
    files: ["~/.codebuddy/.mcp.json", "~/.codebuddy/mcp.json", "~/.codebuddy.json"],
    ideFile: "~/.codebuddy/mcp.json",
    projectFile: ".codebuddy/mcp.json",
    remote: remote({ type: "http" }),
  }),
  client({
    id: "cline",
    name: "Cline",
    files: ["~/.cline/data/settings/cline_mcp_settings.json"],
    movedBy: { variable: "CLINE_DATA_DIR", folder: "~/.cline/data" },
    markers: ["~/.cline/data"],
    remote: remote({ type: "streamableHttp", timeout: buildSeconds }),
  }),
  trae("trae", "Trae"),
  trae("trae-cn", "Trae CN"),
  client({
    id: "qoder",
    name: "Qoder CLI",
    files: ["~/.qoder/settings.json"],
    movedBy: { variable: "QODER_CONFIG_DIR", folder: "~/.qoder" },
    projectFile: ".qoder/settings.json",
    remote: remote({ type: "http", timeout: buildMillis }),
  }),
];

export const clientIds = clients.map(({ id }) => id).join(", ");

export type Transport = "http" | "stdio";

/** The two ways to reach one server. */
export interface Endpoint {
  /** The one to use, with a client that can do both. */
  readonly transport: Transport;
  readonly url: string;
  readonly headers: Entry;
  /** Runs our `stdio` command. */
  readonly program: {
    readonly command: string;
    readonly args: ReadonlyArray<string>;
    readonly env?: Readonly<Record<string, string>>;
  };
}

/** Has the same timeouts and filters as the client's entry with a URL. */
const programEntry = ({ fields, headers }: Remote, program: Endpoint["program"]): Entry => {
  const { type, transport: _, oauth: __, ...settings } = fields;
  const { command, args } = program;
  // A setting that a URL has among its headers goes among a program's variables.
  const env = { ...headers, ...program.env };
  const hasEnv = Object.keys(env).length > 0;
  return type === "remote"
    ? {
        type: "local",
        command: [command, ...args],
        ...(hasEnv && { environment: env }),
        ...settings,
      }
    : {
        ...(type !== undefined && { type: "stdio" }),
        command,
        args,
        ...(hasEnv && { env }),
        ...settings,
      };
};

export const entryFor = ({ remote }: Layout, endpoint: Endpoint): Entry => {
  const { url, headers, program, transport } = endpoint;
  if (remote === undefined) return { ...program };
  if (transport === "stdio") return programEntry(remote, program);
  const entry = { [remote.urlKey]: url, ...remote.fields };
  const all = { ...remote.headers, ...headers };
  return Object.keys(all).length > 0 ? { ...entry, ...nest(remote.headersPath, all) } : entry;
};

/** `value` inside one object for each key of `path`. */
export const nest = (path: ReadonlyArray<string>, value: Entry): Entry =>
  path.reduceRight((inner, key) => ({ [key]: inner }), value);

/** What a user would paste into the client's file, for an entry called `name`. */
export const snippet = (client: Client, name: string, endpoint: Endpoint): string => {
  const whole = nest([...client.section, name], entryFor(client, endpoint));
  return client.format === "toml" ? stringifyToml(whole).trimEnd() : JSON.stringify(whole, null, 2);
};
