import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { JsonObject } from "../src/api/json.ts";
import type { ToolDefinition } from "../src/api/servers.ts";

export interface CatalogServer {
  name: string;
  description: string;
  tools: ToolDefinition[];
}

export interface Task {
  task: string;
  /** `alt` names servers whose tool of the same name is as good. */
  gold: { server: string; tool: string; alt?: string | string[] }[];
}

interface ListedTool {
  name: string;
  description?: string | null;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
}

/** `data` is the folder that holds `livemcpbench/`. */
export function hasRealCatalog(data: string): boolean {
  return existsSync(join(data, "livemcpbench/catalog.json"));
}

/** LiveMCPBench's 70 servers and 527 tools (icip-cas/LiveMCPBench, Apache-2.0). */
export function realCatalog(data: string): CatalogServer[] {
  const servers: { name: string; description: string; tools: ListedTool[] }[] = JSON.parse(
    readFileSync(join(data, "livemcpbench/catalog.json"), "utf8"),
  );
  return servers.map(({ name, description, tools }) => ({
    name,
    description,
    tools: tools.map(({ name, description, inputSchema, outputSchema }) => ({
      name,
      description: description ?? "",
      inputSchema,
      ...(outputSchema && { outputSchema }),
      repeatable: false,
    })),
  }));
}

export function realTasks(data: string): Task[] {
  const lines = readFileSync(join(data, "livemcpbench/tasks.jsonl"), "utf8").trim().split("\n");
  return lines.map((line) => JSON.parse(line));
}

const FIELDS = `billing shipping payroll hiring support inventory marketing travel legal research
  security analytics catering leasing insurance farming`.split(/\s+/);
const THINGS = `invoice order ticket contact report contract shipment payment schedule document
  account message budget asset policy survey vendor claim project booking`.split(/\s+/);
const ACTIONS = "get list create update delete search export archive approve assign".split(" ");

/** A made-up catalog of exactly `toolCount` tools, the same every time. */
export function syntheticCatalog(toolCount: number, toolsPerServer = 20): CatalogServer[] {
  return Array.from({ length: Math.ceil(toolCount / toolsPerServer) }, (_, at) => {
    const field = pick(FIELDS, at);
    const length = Math.min(toolsPerServer, toolCount - at * toolsPerServer);
    return {
      name: `${field}-${at}`,
      description: `The ${field} records of branch ${at}, such as each ${pick(THINGS, at)} and its history.`,
      tools: Array.from({ length }, (_, position) => syntheticTool(field, at, position)),
    };
  });
}

function syntheticTool(field: string, server: number, position: number): ToolDefinition {
  const action = pick(ACTIONS, position);
  const thing = pick(THINGS, server + Math.floor(position / ACTIONS.length));
  const round = Math.floor(position / (ACTIONS.length * THINGS.length));
  return {
    name: `${action}-${thing}${round > 0 ? `-v${round + 1}` : ""}`,
    description: `Lets you ${action} a ${field} ${thing} of branch ${server}, and returns it as JSON.`,
    inputSchema: {
      type: "object",
      properties: {
        id: { type: "string", description: `The id of the ${thing}.` },
        status: { type: "string", enum: ["open", "closed"] },
        limit: {
          type: "integer",
          minimum: 1,
          default: 20,
          description: "The most rows to return.",
        },
      },
      required: ["id"],
    },
    repeatable: ["get", "list", "search"].includes(action),
  };
}

function pick(words: string[], at: number): string {
  return words[at % words.length] as string;
}
