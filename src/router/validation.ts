import type * as z from "zod";
import { toDotPath } from "zod/v4/core";
import { BatonError } from "../api/errors.ts";
import { Name } from "../api/names.ts";
import { faultOf, fieldErrorsOf, issuesWorthTelling } from "../api/schema-faults.ts";
import { clipEnd } from "../api/text.ts";
import type { AppContext } from "./context.ts";

const MOST_FIELDS = 20;

/**
 * `whole` is what to call the value where the fault lies in no one field. Only the body, the query
 * and a parameter of the path have `fields` in their errors, and `base` is where their paths begin.
 */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  whole: string,
  base?: string[],
): z.output<Schema> {
  const result = schema.safeParse(value, { reportInput: true });
  if (result.success) return result.data;
  const issues = issuesWorthTelling(result.error.issues);
  const faults = issues.map((issue) => {
    const field = toDotPath(issue.path) || whole;
    return clipEnd(`${field}: ${faultOf(issue)}`, 400);
  });
  const error = new BatonError("invalid_request", `${faults.join("; ")}.`);
  if (!base) throw error;
  throw error.at(issues.flatMap((issue) => fieldErrorsOf(issue, base)).slice(0, MOST_FIELDS));
}

export function readParam(context: AppContext, name: string): string {
  return validate(Name, context.req.param(name), `The ${name} in the path`, [name]);
}

/** Others' clients call the rest, and add parameters of their own, such as OpenAI's `api-version`. */
const STRICT_PATHS = /^\/v1\/(?!chat|models)/;

/** A filter that was ignored would return more than its caller meant to show. */
export function refuseUnknownParameters({ req }: AppContext, query?: z.ZodObject): void {
  if (!STRICT_PATHS.test(req.path)) return;
  const known = Object.keys(query?.shape ?? {});
  const unknown = Object.keys(req.query()).find(
    (name) => name !== "token" && !known.includes(name),
  );
  if (!unknown) return;
  throw new BatonError(
    "invalid_request",
    `There is no query parameter "${clipEnd(unknown, 60)}". This route takes ${known.join(", ") || "none"}.`,
  );
}

/** A parameter with no value, as in `?after=`, counts as left out. */
export function readQuery<Schema extends z.ZodType>(
  context: AppContext,
  schema: Schema,
): z.output<Schema> {
  const given = Object.entries(context.req.query()).filter(([, value]) => value !== "");
  return validate(schema, Object.fromEntries(given), "The query", []);
}
