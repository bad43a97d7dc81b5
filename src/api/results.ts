import { isObject } from "./exact-json.ts";
import type { FileRef } from "./files.ts";
import type { Json, JsonObject } from "./json.ts";

/** What a tool gave. */
export interface Returned {
  value: Json;
  /** Beside `structuredContent`, the values of the blocks that say something else. */
  content?: Json[];
  /** What its binary blocks were stored as. A source leaves this to Baton. */
  files?: FileRef[];
}

/** The Python SDK names its wrapper after the function. A class's name would begin with a capital. */
const WRAPPER_TITLE = /^[a-z_]\w*Output$/;

/** An output schema must be an object's, so Python's servers send other values as `{"result": ...}`. */
export function wrapsResult(outputSchema: JsonObject | undefined): boolean {
  const { title, properties, "x-fastmcp-wrap-result": marked } = outputSchema ?? {};
  if (marked === true) return true;
  const isTitled = typeof title === "string" && WRAPPER_TITLE.test(title);
  return isTitled && isObject(properties) && Object.keys(properties).join() === "result";
}
