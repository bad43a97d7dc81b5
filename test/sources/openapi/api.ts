import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { serveOnLoopback } from "../../support/loopback.ts";

export const json = (response, value, status = 200, headers = {}) =>
  response
    .writeHead(status, { "content-type": "application/json", ...headers })
    .end(typeof value === "string" ? value : JSON.stringify(value));

/** A stand-in for an HTTP API, for one test. It records each request, and `answer` may be replaced. */
export async function startApi(answer = (_request, response): unknown => json(response, {})) {
  const requests = [];
  const { origin, close } = await serveOnLoopback(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const bytes = await buffer(incoming);
    const request = { method, url, headers, bytes, text: bytes.toString() };
    requests.push(request);
    api.answer(request, response);
  });
  onTestFinished(close);
  const api = { origin, requests, answer };
  return api;
}

export const documentOf = (paths, more = {}) => ({
  openapi: "3.0.3",
  info: { title: "Shop", version: "1" },
  paths,
  ...more,
});

export const parameter = (location, name, more = {}) => ({ in: location, name, ...more });

export const object = (properties, required?) => ({ type: "object", properties, required });

export const content = (schema, type = "application/json", more = {}) => ({
  content: { [type]: { schema, ...more } },
});

export const ref = (name) => ({ $ref: `#/components/schemas/${name}` });
