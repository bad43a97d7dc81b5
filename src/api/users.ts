import * as z from "zod";
import { Name } from "./names.ts";
import { ServerHeaders } from "./servers.ts";
import { NewToken } from "./tenants.ts";

const TOKEN_CONTEXT_BYTES = 2_000;

export const NewUserToken = z.strictObject({
  agents: z
    .array(Name)
    .min(1)
    .max(20)
    .optional()
    .describe("The only agents that its holder may run, answer or cancel. By default any."),
  context: z
    .string()
    .refine(
      (text) => new TextEncoder().encode(JSON.stringify(text)).length <= TOKEN_CONTEXT_BYTES,
      {
        error: `give at most ${TOKEN_CONTEXT_BYTES} bytes, counted as JSON, since a token has to fit a header`,
      },
    )
    .optional()
    .describe(
      "The `context` of each run that it starts, of up to 2,000 bytes. Its holder can read this, but not change it.",
    ),
  ...NewToken.omit({ agent: true }).shape,
});

export const UserLimits = z.strictObject({
  tokens_per_month: z
    .int()
    .min(0)
    .nullish()
    .describe("Input and output tokens of one user's runs in a calendar month, in UTC."),
  cost_per_month: z.number().min(0).nullish().describe("Dollars in such a month."),
  runs_per_minute: z
    .int()
    .min(0)
    .nullish()
    .describe("One user's runs in the last 60 seconds, not counting workers' runs."),
});
export type UserLimits = z.infer<typeof UserLimits>;

const limit = z.number().nullable();

export const User = z.object({
  user: z.string(),
  limits: z
    .object({ tokens_per_month: limit, cost_per_month: limit, runs_per_minute: limit })
    .describe("Those in force: the user's own, or else the tenant's default. Null is no limit."),
  spent: z.object({ tokens: z.int(), cost: z.number() }).describe("In this month."),
  deleting: z.boolean().describe("What is kept of them is being erased."),
});
export type User = z.infer<typeof User>;

export const CredentialConfig = z.strictObject({
  headers: ServerHeaders.refine(
    (headers) => Object.keys(headers).length > 0 && JSON.stringify(headers).length <= 32_768,
    "give at least one header, and at most 32 KB of them",
  ).describe("Sent with this user's calls. They are encrypted, and only their names are shown."),
});
export type CredentialConfig = z.infer<typeof CredentialConfig>;

export const Credential = z.object({
  server: z.string(),
  kind: z.enum(["headers", "oauth"]),
  status: z
    .enum(["ready", "refused", "outdated"])
    .describe("`refused`: it expired, or the server turned it away. `outdated`: the server moved."),
  header_names: z.array(z.string()),
  saved_at: z.iso.datetime(),
});
export type Credential = z.infer<typeof Credential>;

export const UserQuery = z.object({
  after: z.string().max(512).default(""),
  limit: z.coerce.number().int().min(1).max(1000).default(100),
});
