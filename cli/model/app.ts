import { type Context, Hono } from "hono";
import { bearerAuth } from "hono/bearer-auth";
import { bodyLimit } from "hono/body-limit";
import { HTTPException } from "hono/http-exception";
import type { z } from "zod";
import { reasonOf } from "../errors.ts";
import { Refusal } from "./request.ts";

const MAX_BODY_BYTES = 8_000_000;

/** What every local model's server has: its key, a limit on bodies, errors and `GET /v1/models`. */
export function modelApp(model: string, key: string): Hono {
  const tooLarge = () => {
    throw new Refusal("exceed_context_size_error", "request exceeds the available context size");
  };
  return new Hono()
    .use(bearerAuth({ token: key }), bodyLimit({ maxSize: MAX_BODY_BYTES, onError: tooLarge }))
    .get("/v1/models", (c) => c.json({ object: "list", data: [{ id: model, object: "model" }] }))
    .onError((error, c) => {
      if (error instanceof HTTPException) return error.getResponse();
      return c.json(errorBody(error), error instanceof Refusal ? 400 : 500);
    });
}

export async function readBody<Body>(c: Context, shape: z.ZodType<Body>): Promise<Body> {
  const parsed = shape.safeParse(await c.req.json().catch(() => undefined));
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new Refusal(
    "invalid_request_error",
    `${issue?.path.join(".") || "body"}: ${issue?.message}`,
  );
}

export function errorBody(error: unknown): object {
  return error instanceof Refusal
    ? { error: { code: 400, type: error.type, message: error.message, ...error.details } }
    : { error: { code: 500, type: "server_error", message: reasonOf(error) } };
}
