import * as z from "zod";
import { JsonObject } from "./json.ts";
import { HttpUrl, ServerName } from "./names.ts";

const HeaderName = z.string().regex(/^[\w!#$%&'*+.^`|~-]{1,256}$/, "this is not a header's name");
const HeaderValue = z
  .string()
  .trim()
  .max(16_384)
  .regex(/^[\t -~]*$/, "use printable ASCII on one line");

const MAX_OAUTH_PARAMETERS = 20;
/** These make the flow safe, or have a field of their own. */
const FLOW_PARAMETER =
  /^(?:response_(?:type|mode)|client_(?:id|secret)|redirect_uri|code_challenge(?:_method)?|state|scope)$/;

const OAuthParameters = z
  .record(z.string().min(1).max(100), z.string().max(2048).nullable())
  .refine(
    (parameters) => Object.keys(parameters).length <= MAX_OAUTH_PARAMETERS,
    `give at most ${MAX_OAUTH_PARAMETERS} parameters`,
  )
  .refine(
    (parameters) => !Object.keys(parameters).some((name) => FLOW_PARAMETER.test(name)),
    "leave out the client, scope, state, redirect_uri, response type and PKCE, which Baton sets",
  );

/** What cannot be discovered about a server's OAuth. Even when empty, it says to use OAuth. */
export const OAuthConfig = z
  .strictObject({
    client_id: z
      .string()
      .trim()
      .min(1)
      .max(2048)
      .optional()
      .describe("For an issuer that wants clients registered by hand."),
    client_secret: z
      .string()
      .trim()
      .min(1)
      .max(2048)
      .optional()
      .describe("Its secret, if it has one."),
    scope: z
      .string()
      .trim()
      .max(4000)
      .optional()
      .describe("The exact scopes to ask for, separated by spaces."),
    issuer: HttpUrl.optional().describe("The only issuer to accept, as its metadata names it."),
    parameters: OAuthParameters.optional().describe(
      "Up to 20 more for the authorization URL, such as `audience`. Null leaves one of Baton's out.",
    ),
  })
  .refine((oauth) => oauth.client_id || !oauth.client_secret, "client_secret needs a client_id");
export type OAuthConfig = z.infer<typeof OAuthConfig>;

/** The query with which an authorization server sends the user back. */
export const AuthorizationResponse = z.object({
  code: z.string().optional(),
  iss: z.string().optional(),
  error: z.string().optional(),
});
export type AuthorizationResponse = z.infer<typeof AuthorizationResponse>;

/** Of the link that a run which waits for a user's credential gives them. */
export const SIGN_IN_PATH = "/oauth/connect";

export const ServerHeaders = z.record(HeaderName, HeaderValue);

/** The fields that every kind of server has. */
export const ServerFields = z.object({
  description: z
    .string()
    .max(4000)
    .optional()
    .describe(
      "What its tools are for. Search and the model both read this. By default, what the server says of itself.",
    ),
  timeout_seconds: z
    .number()
    .positive()
    .max(900)
    .default(60)
    .describe(
      "How long one call may take, not counting time spent waiting for the user or for one of the session's six connections.",
    ),
  per_user: z
    .boolean()
    .optional()
    .describe(
      "Calls bear the credentials of the run's `user`, and wait if there are none. The server's own only list its tools.",
    ),
  connect_url: HttpUrl.optional().describe(
    "For a `per_user` server: your own page where a user connects it. A wait links there, and not to Baton's OAuth sign-in.",
  ),
});
export type ServerFields = z.infer<typeof ServerFields>;

/** A tool as its server lists it. */
export interface ToolDefinition {
  name: string;
  description: string;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  /** The server declares the tool read-only or idempotent. */
  repeatable: boolean;
  /** The server declares that the tool changes nothing. Listings stored by 0.1.0 do not say. */
  readOnly?: boolean;
  /** The server declares that the tool may destroy something. Nor do those listings say this. */
  destructive?: boolean;
  /** What its source needs in order to call it. Models never see this. It is not encrypted. */
  callDetails?: JsonObject;
}

/** A call that a task names, with the server's and the tool's own names. */
export const ToolCall = z.strictObject({
  server: ServerName,
  tool: z.string().min(1).max(256),
  arguments: JsonObject.optional(),
});
export type ToolCall = z.infer<typeof ToolCall>;

/** A tool that was listed but cannot be offered. */
export const SkippedTool = z.object({ tool: z.string(), reason: z.string() });
export type SkippedTool = z.infer<typeof SkippedTool>;

/** All that listing a server found out. */
export interface Listing {
  tools: ToolDefinition[];
  skipped: SkippedTool[];
  /** Faults of the list as a whole, such as pages that never end. */
  warnings: string[];
  /** What the server says of itself. */
  description: string;
  /** What its source found out that `connect` needs. Callers never see this. It is not encrypted. */
  protocol: JsonObject;
  /** Where calls go, if that is not the server's `url`. Callers are shown it masked. */
  baseUrl?: string;
  /** How long the server says that the list holds. */
  ttlMs?: number;
}

export const ToolMatch = z.object({
  server: z.string(),
  tool: z.string(),
  description: z.string(),
});
export type ToolMatch = z.infer<typeof ToolMatch>;
