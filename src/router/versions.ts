import { Candidate } from "../api/agent-fields.ts";
import { AgentConfig } from "../api/agents.ts";
import { BatonError } from "../api/errors.ts";
import * as reply from "../api/replies.ts";
import { AgentVersion, Rollback, VersionParam, VersionQuery } from "../api/versions.ts";
import { checkOutputSchema } from "../runs/output/typed-output.ts";
import { callersTenant } from "./context.ts";
import { route } from "./route.ts";

export const versionRoutes = [
  route(
    "GET /agents/{name}/versions",
    {
      id: "listVersions",
      summary: "List the agent's versions, newest first",
      query: VersionQuery,
      replies: { 200: reply.pageOf(AgentVersion) },
    },
    (context, { name, query }) => callersTenant(context).listVersions(name, query),
  ),
  route(
    "GET /agents/{name}/versions/{version}",
    {
      id: "getVersion",
      summary: "Read a version of the agent",
      params: { version: VersionParam },
      replies: { 200: AgentVersion },
    },
    (context, { name, version }) => callersTenant(context).getVersion(name, version),
  ),
  route(
    "POST /agents/{name}/versions",
    {
      id: "saveVersion",
      summary: "Save a version without making it live",
      body: AgentConfig,
      replies: { 201: AgentVersion },
    },
    (context, { name, body }) => {
      checkOutputSchema(body.output_schema);
      return callersTenant(context).change("saveVersion", name, body);
    },
  ),
  route(
    "POST /agents/{name}/rollback",
    {
      id: "rollBackAgent",
      summary: "Make a version live for every session, and drop the candidate",
      body: Rollback,
      replies: { 200: reply.Agent },
    },
    (context, { name, body }) => callersTenant(context).change("rollBack", name, body.version),
  ),
  route(
    "GET /agents/{name}/candidate",
    { id: "getCandidate", summary: "Read the agent's candidate", replies: { 200: Candidate } },
    async (context, { name }) => {
      const agent = await callersTenant(context).getConfig("agent", name);
      if ("candidate" in agent) return agent.candidate;
      throw new BatonError("not_found", `The agent "${name}" has no candidate. PUT sets one.`);
    },
  ),
  route(
    "PUT /agents/{name}/candidate",
    {
      id: "putCandidate",
      summary: "Give a share of new sessions another version",
      body: Candidate,
      replies: { 200: reply.Agent },
    },
    (context, { name, body }) => callersTenant(context).change("setCandidate", name, body),
  ),
  route(
    "DELETE /agents/{name}/candidate",
    { id: "deleteCandidate", summary: "Drop the agent's candidate", replies: { 204: null } },
    (context, { name }) => callersTenant(context).change("setCandidate", name, null),
  ),
];
