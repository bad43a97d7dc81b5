// What users write for `createBaton`, and its checks. The package's types include this file.
import * as z from "zod";
import type { JsonObject } from "../api/json.ts";
import { Name, ServerName } from "../api/names.ts";
import { ServerFields, type ToolDefinition } from "../api/servers.ts";
import { CheckedModel, type WorkerModel } from "../api/worker-models.ts";

declare global {
  namespace Cloudflare {
    /** `wrangler types` adds the Worker's bindings to this. */
    interface Env {}
  }
}

/** The parts of Standard Schema that Baton uses. Zod has them from version 4.2. */
export interface InputSchema<Args = unknown> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Validated<Args> | Promise<Validated<Args>>;
    readonly jsonSchema: { input(options: { target: string }): Record<string, unknown> };
  };
}

type Validated<Args> =
  | { readonly value: Args; readonly issues?: undefined }
  | { readonly issues: Parameters<typeof z.prettifyError>[0]["issues"] };

export interface ToolContext {
  /** The Worker's bindings, variables and secrets. */
  env: Cloudflare.Env;
  /** The id of the run's tenant, as the operator chose it. */
  tenant: string;
  /** The name of the session. A conductor's workers give their conductor's. */
  session: string;
  /** The run's end user, as your app named them. A model cannot set it. */
  user?: string;
  /** The same if this call is ever made again, so it can serve as an idempotency key. */
  callId: string;
  /** The same for a run's setup, calls, workers and verification. */
  episode: string;
  /** Aborts when the call times out or its run is cancelled. */
  signal: AbortSignal;
}

export interface Tool<Args = unknown> {
  name: string;
  /** Search finds the tool by these words, and the model reads them. */
  description: string;
  /** An object schema. Leave it out if the tool takes no arguments. */
  input?: InputSchema<Args>;
  /** It changes nothing. */
  readOnly?: boolean;
  /** It may delete or overwrite something, so a person must approve each call. */
  destructive?: boolean;
  /** Calling it twice does no more than calling it once, so Baton may repeat it after a crash. */
  idempotent?: boolean;
  /** Returns JSON. What it throws reaches the model as the tool's error. */
  run(args: Args, context: ToolContext): unknown;
}

/**
 * Declares a function as a tool for `createBaton`, and infers the type of its arguments.
 *
 * ```ts
 * tool({
 *   name: "get_order",
 *   description: "Reads an order.",
 *   input: z.object({ id: z.int() }),
 *   readOnly: true,
 *   run: ({ id }, { env }) => env.DB.prepare("SELECT * FROM orders WHERE id = ?").bind(id).first(),
 * });
 * ```
 */
export function tool<Args = Record<string, never>>(definition: Tool<Args>): Tool<Args> {
  return definition;
}

export interface BatonOptions {
  tools?: readonly Tool[];
  /** The tools appear to every tenant as one shared server, which is named "app" by default. */
  server?: { name?: string; description?: string; timeout_seconds?: number };
  /** AI SDK language models. Each appears to every tenant as a shared endpoint of that name. */
  models?: Record<string, WorkerModel<Cloudflare.Env>>;
}

/** A function is given its user, and has no credentials of theirs. */
const OwnFields = ServerFields.omit({ per_user: true, connect_url: true });

/** The options, checked. */
export interface Functions extends Required<z.infer<typeof OwnFields>> {
  name: string;
  tools: Map<string, FunctionTool>;
  models: Map<string, CheckedModel>;
}

export type FunctionTool = Pick<Required<Tool>, "input" | "run"> & { definition: ToolDefinition };

const Input = z.custom<InputSchema>((input) => Object(input)["~standard"]?.jsonSchema, {
  error: 'give a schema such as z.object({ id: z.int() }), from "zod" 4.2 or later',
});

const CheckedTool = z
  .strictObject({
    name: z.string().regex(/^[\w.-]{1,128}$/, "use 1 to 128 of the characters A-Z a-z 0-9 _ . -"),
    description: z.string().trim().min(1, "say what the tool does").max(16_000),
    input: Input.optional(),
    readOnly: z.boolean().default(false),
    destructive: z.boolean().default(false),
    idempotent: z.boolean().default(false),
    run: z.custom<Tool["run"]>((run) => typeof run === "function", "give an async function"),
  })
  .refine((tool) => !(tool.readOnly && tool.destructive), "give readOnly or destructive, not both");

const Options = z.strictObject({
  tools: z.array(z.unknown(), "give a list, as in [tool({ ... })]").default([]),
  server: z.strictObject({ name: ServerName.default("app"), ...OwnFields.shape }).prefault({}),
  models: z
    .record(z.string(), z.unknown(), "give them by name, as in { llama: model }")
    .default({}),
});

/** Throws at start-up, so that Wrangler refuses to deploy a Worker whose options are wrong. */
export function checkOptions(options: BatonOptions): Functions {
  const { tools: given, server, models } = parse(Options, options, "The options");
  const tools = new Map<string, FunctionTool>();
  for (const [index, each] of given.entries()) {
    const { name } = Object(each);
    const what = typeof name === "string" ? `The tool "${name}"` : `tools[${index}]`;
    const checked = parse(CheckedTool, each, what);
    const { description, input = z.object({}), readOnly, destructive, idempotent, run } = checked;
    if (tools.has(name)) throw refusal(what, "another tool has this name");
    const inputSchema = jsonSchemaOf(input, what);
    const hints = { repeatable: readOnly || idempotent, readOnly, destructive };
    tools.set(name, { input, run, definition: { name, description, inputSchema, ...hints } });
  }
  const description = server.description ?? "This application's own tools.";
  return { ...server, description, tools, models: new Map(Object.entries(models).map(checkModel)) };
}

function checkModel([name, given]: [string, unknown]): [string, CheckedModel] {
  const what = `The model "${name}"`;
  parse(z.object({ name: Name }), { name }, what);
  const hasSettings = "model" in Object(given) && !("doStream" in Object(given));
  return [name, parse(CheckedModel, hasSettings ? given : { model: given }, what)];
}

function jsonSchemaOf(input: InputSchema, what: string): JsonObject {
  try {
    const schema = input["~standard"].jsonSchema.input({ target: "draft-2020-12" });
    if (schema.type === "object") return JSON.parse(JSON.stringify(schema));
  } catch (error) {
    throw refusal(what, `input: ${Object(error).message}; use only types that JSON has`);
  }
  throw refusal(what, "input: arguments have names, so give a z.object({ ... })");
}

function parse<Schema extends z.ZodObject>(schema: Schema, value: unknown, what: string) {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const faults = error.issues.map(({ code, path, message }) => {
    const isStray = code === "unrecognized_keys" && path.length === 0;
    const fields = isStray ? ` (the fields are ${Object.keys(schema.shape).join(", ")})` : "";
    return [path.join("."), message + fields].filter(Boolean).join(": ");
  });
  throw refusal(what, faults.join("; "));
}

const refusal = (what: string, fault: string) => new TypeError(`createBaton: ${what}: ${fault}.`);
