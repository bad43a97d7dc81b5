import { z } from "zod";
import type { JsonObject } from "./json.ts";
import { HttpUrl } from "./names.ts";

const HeaderName = z.string().regex(/^[\w!#$%&'*+.^`|~-]{1,256}$/, "this is not a header's name");
const HeaderValue = z
  .string()
  .trim()
  .max(16_384)
  .regex(/^[\t -~]*$/, "use printable ASCII on one line");

/** An MCP server. */
export const ServerConfig = z.strictObject({
  url: HttpUrl,
  headers: z.record(HeaderName, HeaderValue).optional(),
  description: z.string().max(4000).optional(),
  /** How long one call may take. */
  timeout_seconds: z.number().positive().max(900).default(60),
});
export type ServerConfig = z.infer<typeof ServerConfig>;

/** A tool as its server lists it. */
export interface ToolDefinition {
  name: string;
  description: string;
  inputSchema: JsonObject;
  outputSchema?: JsonObject;
  /** The server declares the tool read-only or idempotent. */
  repeatable: boolean;
}

/** A tool that was listed but cannot be offered. */
export const SkippedTool = z.object({ tool: z.string(), reason: z.string() });
export type SkippedTool = z.infer<typeof SkippedTool>;

export const ToolMatch = z.object({
  server: z.string(),
  tool: z.string(),
  description: z.string(),
});
export type ToolMatch = z.infer<typeof ToolMatch>;
