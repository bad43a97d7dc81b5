import { hashJson } from "../../api/hash.ts";
import type { TraceContext } from "../../api/tracing.ts";
import { isInside } from "../journal/keys.ts";
import type { RunView } from "../journal/run-record.ts";
import type { RunTrace } from "../journal/run-store.ts";

/** A new run's place in a trace, if it is to have one. `identity` tells it from every other run. */
export function traceOf(
  tracing: { content: boolean } | undefined,
  caller: TraceContext | undefined,
  identity: unknown[],
): RunTrace | undefined {
  if (!tracing || caller?.sampled === false) return undefined;
  return {
    traceId: caller?.traceId ?? hashJson(["trace", identity], 32),
    spanId: hashJson(["span", identity], 16),
    parentId: caller?.spanId,
    state: caller?.state,
    content: tracing.content,
  };
}

/** A span's id follows from what is stored, so a second export of it has the same. */
export const spanIdOf = ({ spanId }: RunTrace, name: string) => hashJson([spanId, name], 16);

/** What makes the worker under `key` a child of its step's span. */
export function workerContext({ settings, entries }: RunView, key: string) {
  const { trace } = settings;
  if (!trace) return undefined;
  const hasStep = entries.some(
    (one) => one.type === "step.started" && isInside(one.key ?? "", key),
  );
  const spanId = hasStep ? spanIdOf(trace, key) : trace.spanId;
  return { traceId: trace.traceId, spanId, sampled: true, state: trace.state };
}

/** The fields of `_meta` that make a server's own spans children of the call under `key`. */
export function callContext(trace: RunTrace | undefined, key: string): Record<string, string> {
  if (!trace) return {};
  const traceparent = `00-${trace.traceId}-${spanIdOf(trace, key)}-01`;
  return { traceparent, ...(trace.state && { tracestate: trace.state }) };
}
