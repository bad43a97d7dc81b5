import type { z } from "zod";
import type * as agents from "../src/api/agents.ts";
import type * as endpoints from "../src/api/endpoints.ts";
import type { Event, ModelDelta } from "../src/api/events.ts";
import type * as grades from "../src/api/grades.ts";
import type * as hooks from "../src/api/hooks.ts";
import type { Json, JsonObject, Page } from "../src/api/json.ts";
import type * as replies from "../src/api/replies.ts";
import type * as runs from "../src/api/runs.ts";
import type * as schedules from "../src/api/schedules.ts";
import type * as servers from "../src/api/servers.ts";
import type * as tenants from "../src/api/tenants.ts";
import type * as tracing from "../src/api/tracing.ts";
import type * as users from "../src/api/users.ts";
import type * as waits from "../src/api/waits.ts";
import type * as sources from "../src/sources/registry.ts";

export type { Candidate } from "../src/api/agent-fields.ts";
export type { UndeliveredCallback } from "../src/api/callbacks.ts";
export type { CatalogSize } from "../src/api/catalog-size.ts";
export type { FieldError } from "../src/api/errors.ts";
export type { Event, EventType, ModelDelta } from "../src/api/events.ts";
export type { Example, ExampleConfig } from "../src/api/examples.ts";
export type { SessionFile } from "../src/api/files.ts";
export type {
  DraftedTasks,
  Grade,
  Reward,
  Rubric,
  Transcript,
  WrittenRubric,
} from "../src/api/grades.ts";
export type { Json, JsonObject, Page } from "../src/api/json.ts";
export type { ListedRun, RunPage } from "../src/api/run-search.ts";
export type { Comparison, Measure, RunFigures, RunSummary } from "../src/api/run-summary.ts";
export type { Run, RunStatus, SessionState, Variable } from "../src/api/runs.ts";
export type { SearchConfig, SearchStatus } from "../src/api/search.ts";
export type { ToolMatch } from "../src/api/servers.ts";
export type { Skill, SkillConfig, SkillUse } from "../src/api/skills.ts";
export type { KeySummary, SessionSummary, TenantSettings, UsageRow } from "../src/api/tenants.ts";
export type { Tracing } from "../src/api/tracing.ts";
export type { NamedTool, Trajectory } from "../src/api/trajectories.ts";
export type { HookPreview, PromptReply, ServerTool } from "../src/api/try-entry.ts";
export type { UiMessage } from "../src/api/ui-messages.ts";
export type { Usage } from "../src/api/usage.ts";
export type { Credential, CredentialConfig, User, UserLimits } from "../src/api/users.ts";
export type { AgentVersion } from "../src/api/versions.ts";
export type { Wait } from "../src/api/waits.ts";

// What is sent, in which a field that has a default may be left out.

export type AgentConfig = z.input<typeof agents.AgentConfig>;
export type EndpointConfig = z.input<typeof endpoints.EndpointConfig>;
export type ToolCall = servers.ToolCall;
export type ServerConfig = z.input<typeof sources.ServerConfig>;
export type HookConfig = z.input<typeof hooks.HookConfig>;
export type ScheduleConfig = z.input<typeof schedules.ScheduleConfig>;
export type TracingConfig = z.input<typeof tracing.TracingConfig>;
export type RunRequest = z.input<typeof runs.RunRequest>;
export type ResumeRequest = z.input<typeof waits.ResumeRequest>;
export type GradeRequest = z.input<typeof grades.GradeRequest>;
export type JudgmentRequest = z.input<typeof grades.JudgmentRequest>;
export type RubricRequest = z.input<typeof grades.RubricRequest>;
export type TasksRequest = z.input<typeof grades.TasksRequest>;
export type NewTenant = z.input<typeof tenants.NewTenant>;
export type TenantChange = z.input<typeof tenants.TenantChange>;
export type NewKey = z.input<typeof tenants.NewKey>;
export type NewToken = z.input<typeof tenants.NewToken>;
export type NewUserToken = z.input<typeof users.NewUserToken>;

/** Some of a body's fields, of which null removes one. Those that hold secrets are given in part too. */
export type Change<Config> = {
  [Field in keyof Config]?:
    | null
    | (Field extends "headers" | "oauth" | "callback" | "slack"
        ? Change<NonNullable<Config[Field]>>
        : Config[Field]);
};

export interface PageQuery {
  /** The `next` of the page before. */
  after?: Page<unknown>["next"];
  limit?: number;
}

export type SessionQuery = PageQuery & Omit<tenants.SessionQuery, keyof PageQuery>;

export interface RunQuery extends PageQuery {
  status?: runs.RunStatus | runs.RunStatus[];
  /** It has an open wait of such a kind, even if another part of it still runs. */
  waiting_for?: waits.Wait["kind"] | waits.Wait["kind"][];
  agent?: string | string[];
  agent_version?: number | number[];
  user?: string;
  session?: string;
  /** A day in UTC, or a time in ISO 8601 with its offset. */
  since?: string;
  until?: string;
  /** Words that must all be in a run's input, output, error or metadata's values. */
  query?: string;
  metadata?: runs.Metadata;
  min_score?: number;
  max_score?: number;
  graded?: boolean;
  escalated?: boolean;
  /** An error's code. */
  error?: string;
}

export interface SummaryQuery extends Pick<RunQuery, "agent" | "agent_version"> {
  /** By default `"day"`. `"version"` needs one `agent`. */
  by?: "hour" | "day" | "agent" | "version";
  /** A day in `timezone`, or a time in ISO 8601 with its offset. */
  since?: string;
  until?: string;
  /** An IANA zone. By default UTC. */
  timezone?: string;
}

export interface ComparisonQuery extends Pick<RunQuery, "since" | "until"> {
  /** By default the live version. */
  baseline?: number;
  /** By default the agent's candidate. */
  candidate?: number;
}

export interface UsageQuery extends PageQuery {
  /** Days, as YYYY-MM-DD. */
  from?: string;
  to?: string;
}

// What comes back.

export type LiveEvent = Event | ModelDelta;

/** With a `tool.called`'s `arguments`, or a `tool.returned`'s `value` and any other `content`. */
export type WholeEvent = Event & { arguments?: JsonObject; value?: Json; content?: Json[] };

export type Identity = z.output<typeof replies.Identity>;
export type Agent = agents.Agent & { version: number; shared: boolean; warnings?: string[] };
export type Endpoint = z.output<typeof replies.Endpoint>;
export type Server = z.output<typeof replies.Server>;
export type Hook = z.output<typeof replies.Hook>;
export type Schedule = z.output<typeof schedules.Schedule>;
export type TenantEntry = z.output<typeof replies.TenantEntry>;
export type Tenant = z.output<typeof replies.Tenant>;
export type UsagePage = z.output<typeof replies.UsagePage>;
export type SessionToken = z.output<typeof replies.SessionToken>;
