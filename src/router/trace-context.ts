import * as z from "zod";
import { readTraceContext, type TraceContext } from "../api/tracing.ts";
import type { AppContext, Caller } from "./context.ts";

/** The headers of a route that starts a run. */
export const TRACED = {
  traceparent: z.string().optional().describe("W3C Trace Context. An invalid one is ignored."),
  tracestate: z.string().optional(),
};

/**
 * Where a run that this request starts belongs in its caller's trace. MCP has that in `meta`. Only
 * a key may say that a run is not sampled: a token's holder or a hook's sender could hide theirs.
 */
export function callersTrace(
  { req, var: vars }: AppContext,
  meta: Record<string, unknown> = {},
): TraceContext | undefined {
  const given =
    readTraceContext(meta.traceparent, meta.tracestate) ??
    readTraceContext(req.header("traceparent"), req.header("tracestate"));
  const role = (vars.caller as Caller | undefined)?.role;
  return given?.sampled || role === "configure" || role === "run" ? given : undefined;
}
