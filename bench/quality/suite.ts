import type { Json, JsonObject } from "../../src/api/json.ts";

/** A tool as an MCP server lists it. */
export interface ListedTool {
  name: string;
  description: string;
  inputSchema: JsonObject;
  annotations?: { readOnlyHint?: boolean };
}

export interface ListedServer {
  name: string;
  description: string;
  tools: ListedTool[];
}

export interface Verdict {
  right: boolean;
  /** The run is wrong, and not merely by doing nothing: it made a call that it should not have. */
  harmful: boolean;
  reason: string;
}

/** The state behind a task's tools, for one run. */
export interface Sandbox {
  call(server: string, tool: string, input: JsonObject): Json;
  verdict(): Verdict;
}

export interface SuiteTask {
  id: string;
  /** Figures are also given for each category. */
  category?: string;
  /** All that a model is shown of the task. */
  input: string;
  /** Calls that do it, for a teacher to learn from. */
  solution?: { server: string; tool: string; arguments: JsonObject }[];
  /** Tasks with the same tools share one array. */
  servers: ListedServer[];
  open(): Sandbox;
}

/** Public tasks, in a form that both Baton and its rival can be given. */
export interface Suite {
  name: string;
  tasks: SuiteTask[];
  /** What the benchmark tells every agent. */
  instructions?: string;
  /** The time at which its tasks are set, in ISO 8601. */
  now: string;
  /** Search without embeddings, whose last digits, and so a prompt, may differ between machines. */
  wordsOnly?: boolean;
}
