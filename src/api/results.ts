import type { Json, JsonObject } from "./json.ts";

/** What a tool gave. */
export interface Returned {
  value: Json;
  /** Beside `structuredContent`, the values of the blocks that say something else. */
  content?: Json[];
}

/** An output schema must be an object's, so FastMCP sends any other value as `{"result": ...}`. */
export function wrapsResult(outputSchema: JsonObject | undefined): boolean {
  return outputSchema?.["x-fastmcp-wrap-result"] === true;
}
