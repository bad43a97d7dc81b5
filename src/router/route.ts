import type * as z from "zod";
import { Name } from "../api/names.ts";
import { readBody } from "./body.ts";
import type { AppContext } from "./context.ts";
import { readQuery, refuseUnknownParameters, validate } from "./validation.ts";

// Why not @hono/zod-openapi: it reads a body with `request.json()`, which has no limit on size or
// depth and rounds long numbers, and it answers 415 to `curl -d`. Without its validators it would
// only hold this list. hono-openapi does not support Hono 5.

/** What a route takes and gives. Both the router and /openapi.json read it. */
export interface Operation {
  /** Unique. Generated clients name their methods by it. */
  id: string;
  summary: string;
  /** The path's parameters that are not a `Name`. */
  params?: Record<string, z.ZodType>;
  query?: z.ZodObject;
  body?: z.ZodType;
  /** By media type: a body that is not JSON, which the handler reads. */
  bytes?: Record<string, z.ZodType>;
  /** The handler reads the query and the body itself, so their schemas only describe them. */
  raw?: true;
  /** The headers that the handler reads. */
  headers?: Record<string, z.ZodType>;
  /** By status: a schema of JSON, schemas by media type, or null for no body. */
  replies: Record<number, z.ZodType | Record<string, z.ZodType> | null>;
  /** The shape of its errors, if that is not the usual one. */
  error?: z.ZodType;
}

/** Who may call a route follows from its path: see permissions.ts. */
export interface Route extends Operation {
  method: string;
  /** With its parameters in braces, as in `/v1/agents/{name}`. */
  path: string;
  handle(context: AppContext): Promise<Response>;
}

type NamesIn<Line> = Line extends `${string}{${infer Key}}${infer Rest}`
  ? Key | NamesIn<Rest>
  : never;

/** The path's parameters by name, and `query` and `body`, all validated. */
type Input<Line, Declared extends Operation> = {
  [Key in NamesIn<Line>]: Declared["params"] extends Record<Key, infer Schema>
    ? z.output<Schema>
    : string;
} & {
  [Key in keyof Declared & ("query" | "body")]: Declared["raw"] extends true
    ? undefined
    : z.output<Declared[Key]>;
};

/**
 * Declares a route. The handler returns a `Response`, or the JSON of the first of `replies`.
 *
 * @example
 * route(
 *   "GET /agents/{name}",
 *   { id: "getAgent", summary: "Read the agent", replies: { 200: Agent } },
 *   (context, { name }) => callersTenant(context).getConfig("agent", name),
 * );
 */
export function route<Line extends `${string} /${string}`, Declared extends Operation>(
  line: Line,
  operation: Declared & Record<Exclude<keyof Declared, keyof Operation>, never>,
  handler: (context: AppContext, input: Input<Line, Declared>) => unknown,
): Route {
  const [method = "", path = ""] = line.split(" ");
  const { query, body, raw, replies }: Operation = operation;
  const params = Object.entries(paramsOf(path, operation));
  const status = Number(Object.keys(replies)[0]);
  async function handle(context: AppContext): Promise<Response> {
    const input: Record<string, unknown> = {};
    refuseUnknownParameters(context, query);
    for (const [name, schema] of params) {
      input[name] = validate(schema, context.req.param(name), `The ${name} in the path`, [name]);
    }
    if (query && !raw) input.query = readQuery(context, query);
    if (body && !raw) input.body = await readBody(context, body);
    const result = await handler(context, input as Input<Line, Declared>);
    if (result instanceof Response) return result;
    return replies[status] ? Response.json(result, { status }) : new Response(null, { status });
  }
  return { ...operation, method, path, handle };
}

export function paramsOf(path: string, { params }: Operation): Record<string, z.ZodType> {
  const names = [...path.matchAll(/\{(\w+)\}/g)].map(([, name = ""]) => name);
  return Object.fromEntries(names.map((name) => [name, params?.[name] ?? Name]));
}

/** The same routes below `prefix`. `suffix` keeps their ids apart if they are served twice. */
export function under(prefix: string, routes: Route[], suffix = ""): Route[] {
  return routes.map((each) => ({ ...each, path: prefix + each.path, id: each.id + suffix }));
}
