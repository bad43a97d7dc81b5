import * as z from "zod";
import { ErrorReply } from "../../api/replies.ts";
import { Run } from "../../api/runs.ts";
import type { Caller } from "../context.ts";
import { refuse } from "../permissions.ts";
import { type Operation, paramsOf, type Route } from "../route.ts";
import { Schemas } from "./schemas.ts";

const ABOUT = `An agent server that lets small models do big jobs.

The schema of a \`text/event-stream\` is that of each event's \`data\`, and the schema of \`application/x-ndjson\` that of each line. A reply may gain fields, and a session new types of event.`;

const ERRORS =
  "400 `invalid_request`, 401 `unauthorized`, 403 `forbidden`, 404 `not_found`, 409 `conflict`, 413 `too_large`, 429 `rate_limited` (with `Retry-After`) or `budget_exceeded`, 500 `internal`, 502 `server_unavailable`, 503 `not_configured`.";

const bearer = (description: string) => ({ type: "http", scheme: "bearer", description });
const SECURITY = {
  adminKey: bearer("The operator's BATON_ADMIN_KEY."),
  configureKey: bearer("A tenant's key whose role is `configure`."),
  runKey: bearer("A tenant's key whose role is `run`."),
  sessionToken: bearer("A token for one session."),
  userToken: bearer("A token for one end user's sessions."),
  sessionTokenInUrl: { type: "apiKey", in: "query", name: "token" },
};
const SCHEMES: [Caller["role"], keyof typeof SECURITY][] = [
  ["operator", "adminKey"],
  ["configure", "configureKey"],
  ["run", "runKey"],
  ["session", "sessionToken"],
  ["user", "userToken"],
];

const STATUSES: Record<string, string> = {
  200: "Done.",
  201: "Created.",
  202: "Accepted, and not yet done.",
  204: "Done, with nothing to say.",
  302: "Go on to the `Location`.",
  400: "Refused.",
};

const Callback = z.object({ type: z.string(), timestamp: z.iso.datetime(), data: Run });

/** The OpenAPI 3.1 document of the whole API. */
export function openApiDocument(routes: Record<string, Route[]>) {
  const [requests, replies] = [new Schemas("input"), new Schemas("output")];
  const paths: Record<string, Record<string, object>> = {};
  for (const [tag, operations] of Object.entries(routes)) {
    for (const { method, path, ...operation } of operations) {
      const described = {
        tags: [tag],
        operationId: operation.id,
        summary: operation.summary,
        security: securityOf(method, path),
        parameters: parametersOf(path, operation, requests),
        requestBody: operation.bytes
          ? { content: contentOf(operation.bytes, requests) }
          : operation.body && bodyOf(operation.body, requests),
        responses: responsesOf(operation, replies),
      };
      paths[path] = { ...paths[path], [method.toLowerCase()]: described };
    }
  }
  const callback = {
    summary: "A run's callback, signed as a Standard Webhook, when it ends or waits",
    requestBody: bodyOf(Callback, replies),
    responses: { "2XX": { description: "Received. After any other answer it is sent again." } },
  };
  return {
    openapi: "3.1.0",
    info: { title: "Baton", version: "1", description: ABOUT },
    servers: [{ url: "/" }],
    tags: Object.keys(routes).map((name) => ({ name })),
    paths,
    webhooks: { callback: { post: callback } },
    components: {
      securitySchemes: SECURITY,
      schemas: { ...requests.components(), ...replies.components() },
    },
  };
}

/** Asks the rule that the router enforces. */
function securityOf(method: string, path: string): Record<string, []>[] {
  if (!/^\/(?:v1\/|mcp$)/.test(path)) return [];
  const caller = { tenant: "", keyHash: "", keyId: "", session: "{session}" };
  const schemes = SCHEMES.flatMap(([role, name]) =>
    refuse({ ...caller, role }, path) ? [] : name,
  );
  if (method === "GET" && schemes.includes("userToken")) schemes.push("sessionTokenInUrl");
  return schemes.map((name) => ({ [name]: [] }));
}

function parametersOf(path: string, operation: Operation, schemas: Schemas) {
  const places: Record<string, Record<string, z.ZodType>> = {
    path: paramsOf(path, operation),
    query: operation.query?.shape ?? {},
    header: operation.headers ?? {},
  };
  return Object.entries(places).flatMap(([place, parameters]) =>
    Object.entries(parameters).map(([name, schema]) => ({
      name,
      in: place,
      required: !schema.safeParse(undefined).success,
      schema: schemas.use(schema),
    })),
  );
}

function bodyOf(schema: z.ZodType, schemas: Schemas) {
  return { required: !schema.safeParse({}).success, content: contentOf(schema, schemas) };
}

function responsesOf({ replies, error = ErrorReply }: Operation, schemas: Schemas) {
  const responses = Object.entries(replies).map(([status, reply]) => [
    status,
    { description: STATUSES[status], content: reply ? contentOf(reply, schemas) : undefined },
  ]);
  const refusal = { description: ERRORS, content: contentOf(error, schemas) };
  return { ...Object.fromEntries(responses), default: refusal };
}

function contentOf(body: z.ZodType | Record<string, z.ZodType>, schemas: Schemas) {
  const byType = body instanceof z.ZodType ? { "application/json": body } : body;
  return Object.fromEntries(
    Object.entries(byType).map(([type, schema]) => [type, { schema: schemas.use(schema) }]),
  );
}
