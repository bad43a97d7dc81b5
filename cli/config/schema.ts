import { z } from "zod";
import { AgentConfig } from "../../src/api/agents.ts";
import { EndpointConfig } from "../../src/api/endpoints.ts";
import { WrittenExample } from "../../src/api/examples.ts";
import { HookConfig } from "../../src/api/hooks.ts";
import { Name, ServerName } from "../../src/api/names.ts";
import { ScheduleConfig } from "../../src/api/schedules.ts";
import { SearchConfig } from "../../src/api/search.ts";
import { SkillConfig, SkillName } from "../../src/api/skills.ts";
import { TracingConfig } from "../../src/api/tracing.ts";
import { UserLimits } from "../../src/api/users.ts";
import { ServerConfig } from "../../src/sources/registry.ts";

/** The content of baton.jsonc. Each entry is the body of a PUT. */
export const ConfigFile = z.strictObject({
  $schema: z.string().optional(),
  endpoints: z
    .record(Name, EndpointConfig)
    .optional()
    .describe("Models, as Chat Completions or embeddings endpoints."),
  servers: z
    .record(ServerName, ServerConfig)
    .optional()
    .describe("Remote MCP servers. Those that are started by a command go in mcp.json."),
  search: SearchConfig.optional().describe("Search by meaning, with an embeddings endpoint."),
  user_limits: UserLimits.optional().describe("The default rate and budget of each end user."),
  tracing: TracingConfig.optional().describe("The OpenTelemetry collector that gets traces."),
  agents: z.record(Name, AgentConfig).optional().describe("Tool agents and conductors."),
  skills: z
    .record(SkillName, SkillConfig)
    .optional()
    .describe("Python functions that are called like tools. `code` may be the path of a .py file."),
  examples: z.record(Name, WrittenExample).optional().describe("Solved tasks."),
  hooks: z.record(Name, HookConfig).optional().describe("Webhooks that start runs."),
  schedules: z.record(Name, ScheduleConfig).optional().describe("Runs that start at set times."),
});
export type ConfigFile = z.infer<typeof ConfigFile>;

/** In the order in which one may name another. */
export const SECTIONS = [
  "endpoints",
  "servers",
  "agents",
  "skills",
  "examples",
  "hooks",
  "schedules",
] as const;
export type Section = (typeof SECTIONS)[number];

export function jsonSchema(): object {
  const schema = z.toJSONSchema(ConfigFile, {
    io: "input",
    target: "draft-7",
    override({ jsonSchema: part }) {
      // A URL may still hold a variable, and not every editor's regexes know \p.
      if (part.format === "uri") delete part.format;
      if (part.pattern?.includes("\\p{")) delete part.pattern;
    },
  });
  return { title: "Baton's configuration", allowTrailingCommas: true, ...schema };
}
