import type * as z from "zod";
import { toDotPath } from "zod/v4/core";
import { BatonError } from "../api/errors.ts";
import { Name } from "../api/names.ts";
import { clipEnd } from "../api/text.ts";
import type { AppContext } from "./context.ts";

const ISSUES_NAMED = 5;

/** `whole` is what to call the value where the fault lies in no one field. */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  value: unknown,
  whole: string,
): z.output<Schema> {
  const result = schema.safeParse(value, { reportInput: true });
  if (result.success) return result.data;
  const faults = result.error.issues.slice(0, ISSUES_NAMED).map((issue) => {
    const field = toDotPath(issue.path) || whole;
    return clipEnd(`${field}: ${describe(issue)}`, 400);
  });
  throw new BatonError("invalid_request", `${faults.join("; ")}.`);
}

export function readParam(context: AppContext, name: string): string {
  return validate(Name, context.req.param(name), `The ${name} in the path`);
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
  return validate(schema, Object.fromEntries(given), "The query");
}

function describe(issue: z.core.$ZodIssue): string {
  if (issue.code === "invalid_type" && issue.input === undefined) {
    return `this is missing; give it as ${issue.expected}`;
  }
  if (issue.code === "unrecognized_keys") {
    const keys = issue.keys.slice(0, ISSUES_NAMED).map((key) => `"${clipEnd(key, 60)}"`);
    return `there is no field ${keys.join(" or ")}; check its spelling, or leave it out`;
  }
  if (issue.code === "invalid_key") return issue.issues.map(describe).join(", ");
  if (issue.code === "invalid_union" && issue.errors.length > 0) {
    const closest = issue.errors.reduce((best, next) => (next.length < best.length ? next : best));
    return closest
      .slice(0, ISSUES_NAMED)
      .map((inner) => [toDotPath(inner.path), describe(inner)].filter(Boolean).join(": "))
      .join(", ");
  }
  return issue.message;
}
