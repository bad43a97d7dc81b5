import * as z from "zod";
import { Loading, type Agent as StoredAgent, ToolAgentConfig } from "./agents.ts";
import { ConductorConfig } from "./conductors.ts";
import { EndpointConfig } from "./endpoints.ts";
import { ErrorBody, FieldError } from "./errors.ts";
import { EventBody, type Event as StoredEvent } from "./events.ts";
import { HookConfig, SlackConfig } from "./hooks.ts";
import { Json, JsonObject, type Page } from "./json.ts";
import { RunStatus } from "./runs.ts";
import { SkippedTool } from "./servers.ts";
import type * as tenants from "./tenants.ts";
import { NewKey, UsageRow } from "./tenants.ts";
import { Totals } from "./usage.ts";

// The shapes of replies, which nothing parses and the reference shows.

type Same<A, B> = [A, keyof A, B, keyof B] extends [B, keyof B, A, keyof A] ? unknown : never;

/** Compiles only while the schema and the type are the same shape. */
function tiedTo<Type>() {
  return <Schema extends z.ZodType>(schema: Schema & Same<z.output<Schema>, Type>): Schema =>
    schema;
}

const Time = z.iso.datetime();
const Next = tiedTo<Page<unknown>["next"]>()(z.union([z.string(), z.int(), z.null()]));

export function pageOf<Item extends z.ZodType>(item: Item) {
  const next = Next.describe("What to pass as `after` for the next page. Null on the last.");
  return z.object({ data: z.array(item), next });
}

export const ErrorReply = z.object({
  error: ErrorBody.extend({
    fields: z.array(FieldError).optional().describe("If the fault lies in fields of the request."),
  }),
});

const limit = z.number().nullable();
const TenantSettings = tiedTo<tenants.TenantSettings>()(
  z.object({
    limits: z.object({ tokens_per_month: limit, cost_per_month: limit, runs_per_minute: limit }),
    retention_days: limit,
  }),
);
export const TenantEntry = z.object({ id: z.string(), created_at: Time });
export const Tenant = TenantEntry.extend(TenantSettings.shape);

export const KeySummary = tiedTo<tenants.KeySummary>()(
  NewKey.omit({ expires_in_seconds: true }).extend({
    id: z.string(),
    created_at: Time,
    expires_at: Time.nullable(),
  }),
);
export const Identity = z.object({ tenant: z.string(), key: KeySummary });
const key = z.string().describe("It is never shown again.");
export const IssuedKey = KeySummary.extend({ key });
export const CreatedTenant = Tenant.extend({ key });

export const UsagePage = pageOf(UsageRow).extend({
  total: Totals,
  limits: TenantSettings.shape.limits,
});

export const SessionSummary = tiedTo<tenants.SessionSummary>()(
  z.object({
    name: z.string(),
    agent: z.string(),
    user: z.string().nullable(),
    runs: z.int(),
    created_at: Time,
    last_run_at: Time,
    status: RunStatus.nullable().optional(),
    score: z.number().nullable().optional(),
  }),
);
export const SessionToken = z.object({ token: z.string(), expires_at: Time });

const saved = {
  name: z.string(),
  shared: z.boolean().describe("It is the operator's."),
};

const settled = {
  ...saved,
  prompt_version: z.int(),
  version: z.int().describe("The live version."),
};
export const Agent = tiedTo<StoredAgent & { shared: boolean; version: number }>()(
  z.discriminatedUnion("kind", [
    z.object({
      ...ToolAgentConfig.shape,
      ...settled,
      loading: Loading,
      warnings: z.array(z.string()).optional().describe("Patterns that match no tool."),
    }),
    z.object({ ...ConductorConfig.shape, ...settled }),
  ]),
);

const { api_key: _key, headers: _headers, base_url, ...endpoint } = EndpointConfig.shape;
const in_worker = z
  .literal(true)
  .optional()
  .describe("Shown to the operator: it comes from `createBaton`, so only a deploy can change it.");
export const Outage = z.object({
  since: Time.describe("When a run first found it unavailable."),
  last_failed_at: Time.describe("When one last did. Only runs try it, so it may be back."),
});
export type Outage = z.infer<typeof Outage>;
export const Endpoint = z.object({
  ...saved,
  in_worker,
  ...endpoint,
  base_url: base_url.optional(),
  has_api_key: z.boolean().optional(),
  header_names: z.array(z.string()).optional(),
  outage: Outage.optional().describe("Present while the tenant's runs know it to be down."),
});

export const Authorization = z.object({
  authorization_url: z.string().describe("Where a person grants Baton access to the server."),
});

export const Server = z.object({
  ...saved,
  in_worker,
  description: z.string(),
  tool_count: z.int(),
  timeout_seconds: z.number(),
  per_user: z.boolean().optional(),
  connect_url: z.string().optional(),
  url: z.string().optional().describe("With anything that may be a secret masked."),
  base_url: z.string().optional().describe("Where an OpenAPI server's calls go, masked likewise."),
  header_names: z.array(z.string()).optional(),
  skipped: z.array(SkippedTool).optional(),
  warnings: z.array(z.string()).optional(),
  authorization: z.enum(["granted", "required"]).optional(),
  authorization_url: Authorization.shape.authorization_url.optional(),
});

const { secret: _secret, ...hook } = HookConfig.shape;
export const Hook = z.object({
  name: z.string(),
  ...hook,
  slack: z.object(SlackConfig.omit({ bot_token: true }).shape).optional(),
  callback: z.object({ url: z.string() }).optional(),
  url: z.string().describe("Where the sender posts its deliveries."),
});

const stamp = tiedTo<Pick<StoredEvent, Exclude<keyof StoredEvent, keyof EventBody>>>()(
  z.object({ seq: z.int(), run: z.string(), at: Time }),
);
export const Event = z.union(
  EventBody.options.map((body: z.ZodObject) => body.extend(stamp.shape)),
);

/** With what its type shows only as a preview. */
export const WholeEvent = z.intersection(
  Event,
  z.object({
    arguments: JsonObject.optional().describe("Of a `tool.called`."),
    value: Json.optional().describe("Of a `tool.returned` that has no error."),
    content: z
      .array(Json)
      .optional()
      .describe("What else that result said, beside a structured `value`."),
  }),
);
