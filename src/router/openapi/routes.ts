import { Hono } from "hono";
import type { AppEnv } from "../context.ts";

let document: string | undefined;

export const openApiRoutes = new Hono<AppEnv>().get("/openapi.json", async (context) => {
  // Built on first use, so that it adds nothing to the Worker's start-up.
  document ??= JSON.stringify((await import("./document.ts")).openApiDocument());
  return context.body(document, 200, { "content-type": "application/json" });
});
