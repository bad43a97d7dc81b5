import * as z from "zod";
import { AgentConfig } from "../../api/agents.ts";
import { UndeliveredCallback } from "../../api/callbacks.ts";
import { CatalogSize } from "../../api/catalog-size.ts";
import { EndpointConfig } from "../../api/endpoints.ts";
import { ModelDelta } from "../../api/events.ts";
import * as grades from "../../api/grades.ts";
import { AcceptedDelivery, HookConfig } from "../../api/hooks.ts";
import { Json, JsonObject } from "../../api/json.ts";
import { Name } from "../../api/names.ts";
import * as openai from "../../api/openai.ts";
import * as reply from "../../api/replies.ts";
import { pageOf } from "../../api/replies.ts";
import { Run, RunRequest, SessionState, Variable } from "../../api/runs.ts";
import { SearchConfig, SearchStatus } from "../../api/search.ts";
import { AuthorizationResponse, ServerConfig, ToolMatch } from "../../api/servers.ts";
import * as tenants from "../../api/tenants.ts";
import { ResumeRequest } from "../../api/waits.ts";
import { SizeQuery } from "../catalog-size.ts";
import { ToolQuery } from "../configuration.ts";
import { SessionQuery } from "../session-list.ts";
import { IdempotencyKey, SeqPage } from "../sessions.ts";
import { type Operations, op, under } from "./operation.ts";

const JSON_TYPE = "application/json";
const SSE = "text/event-stream";
const paged = { query: tenants.PageQuery };
const live = z.union([reply.Event, ModelDelta]);
const runReplies = { 200: { [JSON_TYPE]: Run, [SSE]: live }, 202: Run };
const once = { "Idempotency-Key": IdempotencyKey };
const replay = { "Last-Event-ID": z.int().min(0).optional() };
const likeOpenAi = { error: openai.ChatError };

/** The four routes that each kind of configuration has. */
function stored(kind: string, body: z.ZodType, view: z.ZodType): Operations {
  const word = kind.toLowerCase();
  return {
    [`GET /${word}s`]: op(`list${kind}s`, `List the ${word}s`, pageOf(view), paged),
    [`PUT /${word}s/{name}`]: op(`put${kind}`, `Save the ${word}`, view, { body }),
    [`GET /${word}s/{name}`]: op(`get${kind}`, `Read the ${word}`, view),
    [`DELETE /${word}s/{name}`]: op(`delete${kind}`, `Delete the ${word}`, null),
  };
}

// biome-ignore format: one route a line
const configuration: Operations = {
  ...stored("Endpoint", EndpointConfig, reply.Endpoint),
  ...stored("Server", ServerConfig, reply.Server),
  ...stored("Agent", AgentConfig, reply.Agent),
  "POST /servers/{name}": op("createServer", "Save the server, unless its name is taken", null, { body: ServerConfig, replies: { 201: reply.Server } }),
  "POST /servers/{name}/refresh": op("refreshServer", "List a server's tools again", reply.Server),
  "POST /servers/{name}/authorize": op("authorizeServer", "Begin a server's OAuth", reply.Authorization),
  "GET /search": op("getSearch", "Read the search setting, and how much is embedded", SearchStatus),
  "PUT /search": op("putSearch", "Choose the endpoint for search by meaning", SearchStatus, { body: SearchConfig }),
  "DELETE /search": op("deleteSearch", "Delete the search setting", null),
  "GET /tools": op("searchTools", "Search the catalog", z.object({ data: z.array(ToolMatch) }), { query: ToolQuery }),
};

// biome-ignore format: one route a line
const account: Operations = {
  "GET /usage": op("getUsage", "Read usage by day, agent and endpoint", reply.UsagePage, { query: tenants.UsageQuery }),
  "GET /keys": op("listKeys", "List the keys", pageOf(reply.KeySummary)),
  "POST /keys": op("createKey", "Make a key", null, { body: tenants.NewKey, replies: { 201: reply.IssuedKey } }),
  "POST /keys/{id}/rotate": op("rotateKey", "Give a key a new secret", reply.IssuedKey),
  "DELETE /keys/{id}": op("revokeKey", "Revoke a key", null),
};

// biome-ignore format: one route a line
const session: Operations = {
  "POST /runs": op("startRun", "Start a run", null, { body: RunRequest, headers: { ...once, ...replay }, replies: runReplies }),
  "GET /runs": op("listRuns", "List a session's runs", pageOf(Run), { query: SeqPage }),
  "GET /runs/{run}": op("getRun", "Read a run", Run),
  "POST /runs/{run}/resume": op("resumeRun", "Answer what a run waits for", null, { body: ResumeRequest, headers: replay, replies: runReplies }),
  "POST /runs/{run}/cancel": op("cancelRun", "Cancel a run", Run),
  "GET /runs/{run}/callbacks": op("listCallbacks", "List a run's undelivered callbacks", pageOf(UndeliveredCallback)),
  "GET /events": op("listEvents", "Read or follow a session's events", null, { query: SeqPage, headers: replay, replies: { 200: { [JSON_TYPE]: pageOf(reply.Event), [SSE]: live } } }),
  "GET /events/{seq}": op("getEvent", "Read an event, with a call's whole arguments or result", reply.WholeEvent),
  "GET /runs/{run}/children/{child}/events": op("listChildEvents", "Read an agent worker's events", pageOf(reply.Event), { query: SeqPage }),
  "GET /runs/{run}/children/{child}/events/{seq}": op("getChildEvent", "Read an agent worker's event, with a call's whole arguments or result", reply.WholeEvent),
  "GET /variables": op("listVariables", "List a session's variables", pageOf(Variable)),
  "GET /export": op("exportSession", "Export all of a session", null, { replies: { 200: { "application/x-ndjson": JsonObject } } }),
  "POST /tokens": op("createToken", "Make a token for a browser", null, { body: tenants.NewToken, replies: { 201: reply.SessionToken } }),
};

/** Every route, by its heading in the reference. A test compares this with the router. */
// biome-ignore format: one route a line
export const OPERATIONS: Record<string, Operations> = {
  Sessions: {
    "GET /v1/sessions": op("listSessions", "List the sessions", pageOf(reply.SessionSummary), { query: SessionQuery }),
    "GET /v1/sessions/{session}": op("getSession", "Read a session's state", SessionState),
    "DELETE /v1/sessions/{session}": op("deleteSession", "Erase a session", null),
    ...under("/v1/sessions/{session}", "", session),
  },
  Configuration: {
    ...under("/v1", "", configuration),
    "GET /v1/tools/size": op("measureCatalog", "Measure what a tool agent can reach", CatalogSize, { query: SizeQuery }),
    "GET /oauth/callback": op("finishOAuth", "Where an authorization server sends the user back", null, { query: AuthorizationResponse.extend({ state: z.string() }), replies: { 200: { "text/plain": z.string() }, 400: { "text/plain": z.string() } } }),
    "GET /oauth/client.json": op("getOAuthClient", "Baton's OAuth client metadata", JsonObject),
  },
  Hooks: {
    ...under("/v1", "", stored("Hook", HookConfig, reply.Hook)),
    "POST /hooks/{address}": op("deliver", "Take a sender's signed delivery", null, { body: Json, replies: { 200: z.object({ challenge: Json.optional() }), 202: AcceptedDelivery, 204: null } }),
  },
  Learning: {
    "POST /v1/sessions/{session}/runs/{run}/grade": op("gradeRun", "Grade a run that has ended", null, { body: grades.GradeRequest, headers: once, replies: { 200: Run, 202: Run } }),
    "GET /v1/sessions/{session}/runs/{run}/transcript": op("getTranscript", "Read what a run's policy saw and wrote", grades.Transcript),
    "POST /v1/rubrics": op("writeRubric", "Write a rubric for a task", grades.WrittenRubric, { body: grades.RubricRequest, headers: once }),
    "POST /v1/tasks": op("draftTasks", "Draft tasks for the catalog", grades.DraftedTasks, { body: grades.TasksRequest, headers: once }),
  },
  Account: {
    "GET /v1/me": op("getIdentity", "Read the caller's tenant and key", reply.Identity),
    ...under("/v1", "", account),
  },
  Operator: {
    "POST /v1/tenants": op("createTenant", "Create a tenant", null, { body: tenants.NewTenant, replies: { 201: reply.CreatedTenant } }),
    "GET /v1/tenants": op("listTenants", "List the tenants", pageOf(reply.TenantEntry), paged),
    "GET /v1/tenants/{tenant}": op("getTenant", "Read a tenant", reply.Tenant),
    "PATCH /v1/tenants/{tenant}": op("changeTenant", "Change a tenant's limits or retention", reply.Tenant, { body: tenants.TenantChange }),
    "DELETE /v1/tenants/{tenant}": op("deleteTenant", "Delete a tenant", null),
    ...under("/v1/tenants/{tenant}", "OfTenant", account),
    ...under("/v1/shared", "Shared", configuration),
  },
  Compatibility: {
    "POST /v1/chat/completions": op("createChatCompletion", "Ask an agent, in OpenAI's protocol", null, { body: openai.ChatRequest, headers: { "X-Baton-Session": Name.optional(), ...once }, replies: { 200: { [JSON_TYPE]: openai.ChatCompletion, [SSE]: z.union([openai.ChatChunk, openai.ChatError, z.literal("[DONE]")]) } }, ...likeOpenAi }),
    "GET /v1/models": op("listModels", "List the agents as models", openai.ModelList, likeOpenAi),
    "GET /v1/models/{model}": op("getModel", "Read an agent as a model", openai.Model, likeOpenAi),
    "POST /mcp": op("sendMcpMessage", "Send a message of the Model Context Protocol", null, { body: JsonObject, replies: { 200: { [JSON_TYPE]: JsonObject, [SSE]: JsonObject }, 202: null }, error: JsonObject }),
  },
  Service: {
    "GET /health": op("getHealth", "Whether Baton is ready", z.object({ status: z.literal("ok") })),
    "GET /openapi.json": op("getOpenApi", "This document", JsonObject),
  },
};
