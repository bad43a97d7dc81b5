import type * as z from "zod";

/** A route, as the reference shows it. Who may call it follows from its path. */
export interface Operation {
  /** Unique. Generated clients name their methods by it. */
  id: string;
  summary: string;
  query?: z.ZodObject;
  headers?: Record<string, z.ZodType>;
  body?: z.ZodType;
  /** By status: a schema of JSON, schemas by media type, or null for no body. */
  replies: Record<number, z.ZodType | Record<string, z.ZodType> | null>;
  /** The shape of its errors, if that is not the usual one. */
  error?: z.ZodType;
}

/** By method and path, as in `GET /v1/agents/{name}`. */
export type Operations = Record<string, Operation>;

type More = Partial<Operation>;

/** An operation that answers 200 with JSON, or 204 if `reply` is null. */
export function op(id: string, summary: string, reply: z.ZodType | null, more?: More): Operation {
  return { id, summary, replies: reply ? { 200: reply } : { 204: null }, ...more };
}

/** The same routes at another place. `suffix` keeps their ids apart. */
export function under(prefix: string, suffix: string, operations: Operations): Operations {
  return Object.fromEntries(
    Object.entries(operations).map(([route, operation]) => [
      route.replace(" ", ` ${prefix}`),
      { ...operation, id: operation.id + suffix },
    ]),
  );
}
