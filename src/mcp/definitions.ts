import { isObject, objectOf } from "../api/exact-json.ts";
import { type Json, nestsDeeperThan } from "../api/json.ts";
import { LIMITS } from "../api/limits.ts";
import type { SkippedTool, ToolDefinition } from "../api/servers.ts";
import { clipEnd } from "../api/text.ts";

export const TOOL_CHARACTERS = 256 * 1024;
const NAME_CHARACTERS = 256;

/** Keeps what Baton uses of a listed tool, so that a fault in any other field costs nothing. */
export function readTool(listed: Json, position: number): ToolDefinition | SkippedTool {
  const { name, title, description, inputSchema, outputSchema, annotations } = objectOf(listed);
  if (typeof name !== "string" || !name) return { tool: `#${position}`, reason: "it has no name" };
  const skip = (reason: string) => ({ tool: clipEnd(name, NAME_CHARACTERS), reason });
  if (name.length > NAME_CHARACTERS) return skip(`its name is over ${NAME_CHARACTERS} characters`);
  const schema = inputSchema ?? { type: "object" };
  if (!isObject(schema)) return skip("its inputSchema is not an object");
  const { readOnlyHint, idempotentHint, destructiveHint } = objectOf(annotations);
  const tool = {
    name,
    description: [description, title].find((text) => typeof text === "string") ?? "",
    inputSchema: schema,
    ...(isObject(outputSchema) && { outputSchema }),
    repeatable: readOnlyHint === true || idempotentHint === true,
    readOnly: readOnlyHint === true,
    // MCP gives this hint a meaning only for a tool that is not read-only.
    destructive: destructiveHint === true && readOnlyHint !== true,
  };
  const excess = excessOf(tool);
  return excess ? skip(excess) : tool;
}

function excessOf(tool: ToolDefinition): string | undefined {
  const tooDeep = `it nests deeper than ${LIMITS.jsonDepth} levels`;
  try {
    const text = JSON.stringify(tool);
    if (text.length > TOOL_CHARACTERS)
      return `its definition is over ${TOOL_CHARACTERS} characters`;
    return nestsDeeperThan(text, LIMITS.jsonDepth) ? tooDeep : undefined;
  } catch {
    return tooDeep;
  }
}
