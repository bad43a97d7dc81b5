import * as z from "zod";
import { BatonError } from "../api/errors.ts";
import type { ToolSources } from "../api/tool-source.ts";
import { mcp } from "./mcp.ts";
import { openapi } from "./openapi/source.ts";

/** Every kind of server that a tenant can add. */
export const SOURCES = [mcp, openapi];

/** A body that has no source's first field is taken for an MCP server that lacks its URL. */
function forConfig(config: unknown) {
  const has = (field = "") => Object.hasOwn(config ?? {}, field);
  return SOURCES.findLast((source) => has(Object.keys(source.config.shape)[0])) ?? mcp;
}

export const toolSources: ToolSources = {
  forConfig,
  ofKind(kind = mcp.kind) {
    const source = SOURCES.find((source) => source.kind === kind);
    if (source) return source;
    throw new BatonError(
      "server_unavailable",
      `This Baton has no tool source "${kind}". Upgrade it, or save the server again as another kind.`,
    );
  },
};

/** The body of `PUT /v1/servers/{name}`. Its faults are reported for the one kind that was meant. */
export const ServerConfig = z.union(SOURCES.map((source) => source.config)).superRefine(
  (_, { issues }) => {
    const [issue] = issues;
    if (issue?.code !== "invalid_union") return;
    const own = issue.errors[SOURCES.indexOf(forConfig(issue.input))] ?? [];
    issues.splice(0, 1, ...(own as z.core.$ZodRawIssue[]));
  },
  { when: ({ issues }) => issues.length > 0 },
);
