import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { isObject } from "../../api/exact-json.ts";
import { nestsDeeperThan } from "../../api/json.ts";
import { LIMITS } from "../../api/limits.ts";
import type { SkippedTool, ToolDefinition } from "../../api/servers.ts";
import { clipEnd } from "../../api/text.ts";
import { SchemaDocument } from "../schemas/schema.ts";
import { echo } from "../text/quoting.ts";

const TOOL_BYTES = 512 * 1024;
const NAME_CHARACTERS = 256;

export interface UsableTool {
  tool: ToolDefinition;
  json: string;
}

/** Sorts a server's listing into the tools that can be offered and those that cannot. */
export function screenListing(tools: ToolDefinition[]): {
  usable: UsableTool[];
  skipped: SkippedTool[];
} {
  const usable = new Map<string, UsableTool>();
  const skipped: SkippedTool[] = [];
  for (const tool of tools) {
    const json = JSON.stringify(tool);
    const reason = usable.has(tool.name) ? "An earlier tool has the same name." : flaw(tool, json);
    if (reason) skipped.push({ tool: clipEnd(tool.name, NAME_CHARACTERS), reason });
    else usable.set(tool.name, { tool, json });
  }
  return { usable: [...usable.values()], skipped };
}

function flaw({ name, inputSchema }: ToolDefinition, json: string): string | null {
  if (name === "" || name.length > NAME_CHARACTERS || /[\p{Cc}\p{Cs}]/u.test(name)) {
    return `Its name must be 1 to ${NAME_CHARACTERS} printable characters.`;
  }
  if (Buffer.byteLength(json) > TOOL_BYTES)
    return `Its definition is over ${TOOL_BYTES / 1024} KB.`;
  if (nestsDeeperThan(json, LIMITS.jsonDepth)) {
    return `Its definition nests deeper than ${LIMITS.jsonDepth} levels.`;
  }
  if (!isObject(inputSchema)) return "Its input schema is not an object.";
  const dangling = new SchemaDocument(inputSchema).danglingReference();
  return dangling === undefined
    ? null
    : `Its input schema has a $ref to ${echo(dangling)}, which it does not define.`;
}

/** Blind to the order of the tools, which some servers change from one listing to the next. */
export function digestOf(description: string, usable: UsableTool[]): string {
  const hash = createHash("sha256").update(JSON.stringify(description));
  for (const json of usable.map((tool) => tool.json).sort()) hash.update(json);
  return hash.digest("hex");
}
