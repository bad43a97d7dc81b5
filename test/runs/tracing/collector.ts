import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { eventually } from "../../support/agents.ts";
import { serveOnLoopback } from "../../support/loopback.ts";

type Export = { url: string; headers: IncomingHttpHeaders; body: Buffer };

const plain = (value) =>
  value.arrayValue?.values.map(plain) ??
  ("intValue" in value ? Number(value.intValue) : Object.values(value)[0]);
const byKey = (pairs) => Object.fromEntries(pairs.map(({ key, value }) => [key, plain(value)]));

export const spansIn = ({ body }: Export) =>
  JSON.parse(String(body)).resourceSpans[0].scopeSpans[0].spans.map((span) => ({
    ...span,
    attributes: byKey(span.attributes),
    events: span.events.map((event) => ({ ...event, attributes: byKey(event.attributes) })),
  }));

/** A stand-in that takes OTLP's JSON. `refuse` returns true if it has taken over the response. */
export async function startCollector(
  refuse: (response: ServerResponse, index: number, request: Export) => unknown = () => false,
  port = 0,
) {
  const requests: Export[] = [];
  const spans = [];
  const { origin: url, close } = await serveOnLoopback(async (incoming, response) => {
    const body = await buffer(incoming).catch(() => null);
    if (!body) return;
    const request = { url: incoming.url, headers: incoming.headers, body };
    if (await refuse(response, requests.push(request) - 1, request)) return;
    spans.push(...spansIn(request));
    response.writeHead(200, { "content-type": "application/json" }).end("{}");
  }, port);
  onTestFinished(close);

  /** The spans of a run's trace, once its own has come, and those of as many workers. */
  const traceOf = (run, workers = 0) =>
    eventually(() => {
      const own = spans.filter(({ traceId }) => traceId === run.trace_id);
      expect(own.filter(({ name }) => name.startsWith("invoke_agent"))).toHaveLength(1 + workers);
      return own;
    });
  return { url, requests, spans, traceOf, close };
}

/** A line for each span, under its parent, with its error or its status unless it completed. */
export function treeOf(spans): string[] {
  const ids = new Set(spans.map(({ spanId }) => spanId));
  expect(ids.size).toBe(spans.length);
  const lines = (span, indent: string): string[] => {
    const { "error.type": error, "baton.status": status } = span.attributes;
    expect(span.status.code).toBe(error ? 2 : undefined);
    const children = spans
      .filter(({ parentSpanId }) => parentSpanId === span.spanId)
      .toSorted((one, other) =>
        Number(BigInt(one.startTimeUnixNano) - BigInt(other.startTimeUnixNano)),
      );
    const outcome = status === "completed" ? "" : ` (${error ?? status})`;
    return [
      indent + span.name + outcome,
      ...children.flatMap((child) => lines(child, `${indent}  `)),
    ];
  };
  return spans
    .filter(({ parentSpanId }) => !ids.has(parentSpanId))
    .flatMap((root) => lines(root, ""));
}
