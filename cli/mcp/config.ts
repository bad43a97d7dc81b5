import { existsSync } from "node:fs";
import path from "node:path";
import { z } from "zod";
import { parseDotenv } from "../dotenv.ts";
import { CliError, reasonOf } from "../errors.ts";
import { readJsonc } from "../jsonc.ts";
import { expand, expandPath, type Scope } from "./variables.ts";

export interface StdioServer {
  kind: "stdio";
  name: string;
  description?: string;
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
}

export interface RemoteServer {
  kind: "remote";
  name: string;
  description?: string;
  url: string;
  headers: Record<string, string>;
}

export type McpServer = StdioServer | RemoteServer;

export interface McpConfig {
  servers: McpServer[];
  /** Entries that cannot be used. They do not hold up the rest. */
  faults: { name: string; reason: string }[];
}

const Scalar = z.union([z.string(), z.number(), z.boolean()], "expected text").transform(String);
const Table = z.record(z.string(), z.unknown());

const File = z.object({
  mcpServers: Table.optional(),
  servers: Table.optional(),
  mcp: z.object({ servers: Table.optional() }).optional(),
});

const Entry = z.object({
  disabled: z.boolean().nullish(),
  enabled: z.boolean().nullish(),
  description: z.string().nullish(),
  command: z.string().trim().nullish(),
  args: z.array(Scalar).nullish(),
  env: z.record(z.string(), Scalar.nullable()).nullish(),
  envFile: z.string().nullish(),
  cwd: z.string().nullish(),
  url: z.string().trim().nullish(),
  headers: z.record(z.string(), Scalar).nullish(),
});
type Entry = z.infer<typeof Entry>;

/** Reads an `mcp.json` of Claude Desktop, Claude Code, Cursor or VS Code. */
export function readMcpConfig(file: string, env: Scope["env"] = process.env): McpConfig {
  const folder = path.dirname(path.resolve(file));
  const inEditorFolder = [".vscode", ".cursor"].includes(path.basename(folder));
  const scope = { workspace: inEditorFolder ? path.dirname(folder) : folder, env };
  const config: McpConfig = { servers: [], faults: [] };
  for (const [key, value] of entriesOf(file)) {
    // VS Code's gallery names servers `publisher/name`, and Baton keeps `/` for `server/tool`.
    const name = key.trim().replaceAll("/", "-");
    try {
      const entry = Entry.parse(value);
      if (entry.disabled || entry.enabled === false) continue;
      if (config.servers.some((server) => server.name === name)) {
        throw new CliError("an earlier server has the same name; rename one");
      }
      config.servers.push(serverOf(name, entry, scope));
    } catch (error) {
      config.faults.push({ name, reason: describe(error) });
    }
  }
  return config;
}

function entriesOf(file: string): [string, unknown][] {
  const content = readJsonc(file);
  const parsed = File.safeParse(content);
  if (!parsed.success) throw new CliError(`${file}: ${describe(parsed.error)}`);
  const { mcpServers, servers, mcp } = parsed.data;
  const tables = [mcpServers, servers, mcp?.servers].filter((table) => table !== undefined);
  if (tables.length === 0 && Object.keys(content as object).length > 0) {
    throw new CliError(`${file} lists no servers; put them under "mcpServers" or "servers"`);
  }
  return tables.flatMap((table) => Object.entries(table));
}

function serverOf(name: string, entry: Entry, scope: Scope): McpServer {
  const description = entry.description ?? undefined;
  if (entry.command) {
    return { kind: "stdio", name, description, ...processOf(entry.command, entry, scope) };
  }
  if (!entry.url) throw new CliError('it needs a "command" or a "url"');
  const headers = expandValues(entry.headers, scope);
  return { kind: "remote", name, description, url: expand(entry.url, scope), headers };
}

function processOf(line: string, entry: Entry, scope: Scope) {
  const fromFile = entry.envFile ? parseDotenv(expandPath(entry.envFile, scope)) : {};
  const inner = { ...scope, env: { ...scope.env, ...fromFile } };
  const env = { ...(fromFile as Record<string, string>), ...expandValues(entry.env, inner) };
  const cwd = expandPath(entry.cwd ?? ".", inner);
  if (!existsSync(cwd)) throw new CliError(`its cwd, ${cwd}, does not exist`);

  // Cursor lets a whole command line stand in `command`.
  const isLine = !entry.args?.length && !/["']/.test(line) && !existsSync(expandPath(line, inner));
  const [program = line, ...words] = isLine ? line.split(/\s+/) : [line];
  const own = Object.keys(entry.env ?? {});
  const args = [...words, ...(entry.args ?? [])].map((word) => expand(word, inner, own));
  const command = (program.startsWith("~") ? expandPath : expand)(program, inner);
  return { command, args, env, cwd };
}

function expandValues(
  table: Record<string, string | null> | null | undefined,
  scope: Scope,
): Record<string, string> {
  return Object.fromEntries(
    Object.entries(table ?? {}).flatMap(([key, value]) =>
      value === null ? [] : [[key, expand(value, scope)]],
    ),
  );
}

function describe(error: unknown): string {
  const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
  if (!issue) return reasonOf(error);
  return issue.path.length > 0 ? `"${issue.path.join(".")}": ${issue.message}` : issue.message;
}
