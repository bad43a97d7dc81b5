// The pages of docs/reference, each as a list of paragraphs.
import { Command } from "commander";
import { withConnection } from "../../cli/connection.ts";
import { program } from "../../cli/program.ts";
import { agentFields } from "../../src/api/agent-fields.ts";
import { ToolAgentConfig } from "../../src/api/agents.ts";
import { ConductorConfig } from "../../src/api/conductors.ts";
import { EndpointConfig } from "../../src/api/endpoints.ts";
import { ERRORS } from "../../src/api/errors.ts";
import { EventBody, ModelDelta } from "../../src/api/events.ts";
import { ExampleOfRun, WrittenExample } from "../../src/api/examples.ts";
import { HookConfig } from "../../src/api/hooks.ts";
import { LIMITS } from "../../src/api/limits.ts";
import { RunRequest } from "../../src/api/runs.ts";
import { ScheduleConfig } from "../../src/api/schedules.ts";
import { SearchConfig } from "../../src/api/search.ts";
import { ServerFields } from "../../src/api/servers.ts";
import { SkillConfig } from "../../src/api/skills.ts";
import { NewKey, NewTenant, NewToken } from "../../src/api/tenants.ts";
import { TracingConfig } from "../../src/api/tracing.ts";
import { ResumeRequest } from "../../src/api/waits.ts";
import { SOURCES } from "../../src/sources/registry.ts";
import { code, eventTable, fieldTable, optionTable, table } from "./tables.ts";

const BOUNDS = "`≤` gives the most characters, items or value that Baton accepts. More is a 400.";

const settings = () => [
  "# Settings",
  `The fields of each entry in [\`baton.jsonc\`](../configuration.md), which are also the body of its \`PUT\`. ${BOUNDS}`,
  "## Endpoints",
  "See [Use your own model](../models.md).",
  fieldTable(EndpointConfig),
  "## Servers",
  "See [MCP servers](../mcp.md) and [OpenAPI](../openapi.md). Every kind of server has:",
  fieldTable(ServerFields),
  ...SOURCES.flatMap(({ kind, config }) => [
    `A server of the kind ${code(kind)} also has these. The first field tells Baton the kind.`,
    fieldTable(config, Object.keys(ServerFields.shape)),
  ]),
  "## Search",
  "See [Tool search](../search.md).",
  fieldTable(SearchConfig),
  "## Tool agents",
  "See [Tool agents](../tool-agents.md).",
  fieldTable(ToolAgentConfig),
  "## Conductors",
  `See [Conductors](../conductor.md). They share these fields with tool agents: ${sharedFields.map(code).join(", ")}.`,
  fieldTable(ConductorConfig, sharedFields),
  "## Skills",
  "See [Skills and examples](../skills.md).",
  fieldTable(SkillConfig),
  "## Examples",
  fieldTable(WrittenExample),
  "A `PUT` may name a run in place of those:",
  fieldTable(ExampleOfRun),
  "## Hooks",
  "See [Webhooks](../webhooks.md).",
  fieldTable(HookConfig),
  "## Schedules",
  "See [Schedules](../schedules.md).",
  fieldTable(ScheduleConfig),
  "## Tracing",
  "See [Traces](../tracing.md).",
  fieldTable(TracingConfig),
];

/** A conductor's `limits` have defaults of their own. */
const sharedFields = Object.keys(agentFields).filter((name) => name !== "limits");

const requests = () => [
  "# Requests",
  `The bodies that an app sends most often. \`/openapi.json\` on any Baton has all of them. ${BOUNDS}`,
  "## Start a run",
  "`POST /v1/sessions/{session}/runs`. See [Sessions and runs](../runs.md).",
  fieldTable(RunRequest),
  "## Answer a wait",
  "`POST /v1/sessions/{session}/runs/{run}/resume`. See [Waits](../runs.md#waits).",
  fieldTable(ResumeRequest),
  "## Create a tenant",
  "`POST /v1/tenants`. See [Tenants](../tenants.md) and [Budgets](../budgets.md).",
  fieldTable(NewTenant),
  "## Create a key",
  "`POST /v1/keys`. See [Keys](../tenants.md#keys).",
  fieldTable(NewKey),
  "## Create a token",
  "`POST /v1/sessions/{session}/tokens`. See [Tokens for a browser](../tenants.md#tokens-for-a-browser).",
  fieldTable(NewToken),
];

const events = () => [
  "# Events",
  "What a session's [stream](../runs.md#streams) carries. Every stored event has `type`, `run`, `at` (an ISO 8601 time) and `seq`, which counts from 1 in the session with no gaps. A run has exactly one of `run.completed`, `run.failed` and `run.cancelled`. Later versions may add types and fields.",
  "`?` marks an optional field. A tool agent's events have a `turn`. A conductor's have a `round`, from 1, and a worker's also a `step`, from 0.",
  eventTable([ModelDelta, ...EventBody.options]),
];

const errors = () => {
  const all = Object.entries(ERRORS);
  return [
    "# Error codes",
    "## Why a request fails",
    'The reply is `{"error": {"code", "message"}}`.',
    table(
      ["Status", "Code", "Cause"],
      all.flatMap(([name, error]) =>
        "status" in error ? [[String(error.status), code(name), error.cause]] : [],
      ),
    ),
    "## Why a run fails",
    'A failed run is still a 200, with `status: "failed"` and an `error`. Its code is `endpoint_unavailable`, `endpoint_rejected`, `budget_exceeded`, `internal`, or one of these:',
    table(
      ["Code", "Cause"],
      all.flatMap(([name, error]) => ("status" in error ? [] : [[code(name), error.cause]])),
    ),
  ];
};

/** What each limit bounds, and what happens past it. */
const BOUNDED: Record<keyof typeof LIMITS, [string, string]> = {
  requestBytes: ["A request's body", "413. Past 64 MB the connection may be cut."],
  jsonDepth: ["Levels of nesting in JSON", "It is refused"],
  serversPerTenant: ["Servers of a tenant, including shared ones", "413"],
  toolsPerTenant: ["Tools of a tenant, including shared ones", "413"],
  toolResultBytes: ["One tool result", "`ToolError`. The call still counts as made."],
  variablesBytes: ["A session's Python variables", "The largest are dropped, with a notice"],
  cellOutputCharacters: ["Characters of a cell's output", "Clipped in the middle"],
  callsPerCell: ["Tool calls in a cell", "`ToolError`"],
  callsAtOnce: ["Tool calls at once in a session", "The rest queue"],
  agentDepth: ["Depth of conductors and their agents", "Agents are left out of the workers"],
  queuedRuns: ["Runs queued in a session", "429"],
  expectedCalls: ["Calls that a grade expects", "400"],
};

const limits = () => [
  "# Main limits",
  "The limits that most apps meet first. Each guide ends with those of its own topic, and [Settings](settings.md) has the bounds of each field.",
  table(
    ["What", "Limit", "Past it"],
    Object.entries(LIMITS).map(([name, most]) => {
      const [what, past] = BOUNDED[name as keyof typeof LIMITS];
      const shown = name.endsWith("Bytes") ? `${most / 2 ** 20} MB` : most.toLocaleString("en");
      return [what, shown, past];
    }),
  ),
];

const commands = () => {
  const connection = withConnection(new Command());
  const shared = connection.options.map(({ description }) => description);
  const describe = (command: Command, prefix: string): string[] => {
    const name = `${prefix} ${command.name()}`;
    if (command.commands.length > 0) return command.commands.flatMap((sub) => describe(sub, name));
    return [`## ${name}`, command.description(), optionTable(command, shared)];
  };
  return [
    "# Commands",
    "[The command line](../cli.md) shows how to use these. Every command that calls a Baton also takes:",
    optionTable(connection),
    ...program.commands.flatMap((command) => describe(command, "baton")),
  ];
};

export const PAGES = { settings, requests, events, errors, limits, commands };
