import { Buffer } from "node:buffer";
import { isObject, objectOf } from "../api/exact-json.ts";
import type { Json, JsonObject } from "../api/json.ts";
import type { RpcRequest } from "./transport.ts";

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;

/** What the 2026 revision repeats from a request's body, so that gateways can route by it. */
export function routingHeaders(request: RpcRequest, schema?: JsonObject): Record<string, string> {
  const { name, arguments: args } = request.params;
  return {
    "mcp-method": request.method,
    ...(typeof name === "string" && { "mcp-name": headerValue(name) }),
    ...Object.fromEntries(parameterHeaders(schema, args)),
  };
}

/** Only a property reached through `properties` alone may carry `x-mcp-header`. */
function* parameterHeaders(schema?: Json, value?: Json): Generator<[string, string]> {
  if (!isObject(schema) || value === undefined || value === null) return;
  const header = schema["x-mcp-header"];
  if (
    !isObject(value) &&
    !Array.isArray(value) &&
    typeof header === "string" &&
    HEADER_NAME.test(header)
  ) {
    yield [`mcp-param-${header}`, headerValue(String(value))];
  }
  if (!isObject(value)) return;
  for (const [key, child] of Object.entries(objectOf(schema.properties))) {
    if (Object.hasOwn(value, key)) yield* parameterHeaders(child, value[key]);
  }
}

function headerValue(text: string): string {
  const looksEncoded = text.startsWith("=?base64?") && text.endsWith("?=");
  const plain = /^[ -~]+$/.test(text) && text === text.trim() && !looksEncoded;
  return plain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}
