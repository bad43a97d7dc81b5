import * as z from "zod";
import type { Agent } from "../api/agents.ts";
import { BatonError } from "../api/errors.ts";
import { Name } from "../api/names.ts";
import { redact } from "../api/redaction.ts";
import { pageOf } from "../api/replies.ts";
import { NamedTool, rewritten, Trajectory, textsOf } from "../api/trajectories.ts";
import { toolsNamed } from "../loader/names/matching.ts";
import { callersSession, callersTenant } from "./context.ts";
import { route } from "./route.ts";

/** Baton's keys, tokens and hooks' addresses, and the secrets that sign webhooks. */
const CREDENTIAL =
  /baton_[0-9a-f]{24}_\w{73}|batons_[\w-]{1,1000}\.[0-9a-f]{32}|hook_[0-9a-f]{24}_[\w.:-]{34,161}|whsec_[\w+/=]{16,}/g;

/** What `baton export` and `baton import` ask. */
export const logRoutes = [
  route(
    "GET /sessions/{session}/runs/{run}/trajectory",
    {
      id: "getTrajectory",
      summary: "Read a run as lines to learn from, with secrets hidden",
      replies: { 200: pageOf(Trajectory) },
    },
    async (context, { session, run }) => {
      const object = callersSession(context, session);
      const [lines, { user }] = await Promise.all([object.trajectories(run), object.getRun(run)]);
      const { BATON_ADMIN_KEY, BATON_SECRET_KEY } = context.env;
      const known = [
        ...(await callersTenant(context).secrets(user)),
        BATON_ADMIN_KEY,
        BATON_SECRET_KEY,
      ];
      const whole = textsOf(lines);
      const present = known.flatMap((secret) =>
        secret && redact(whole, [secret]) !== whole ? secret : [],
      );
      const hide = (text: string) => redact(text, present).replace(CREDENTIAL, "[redacted]");
      return { data: lines.map((line) => rewritten(line, hide)), next: null };
    },
  ),
  route(
    "GET /tools/match",
    {
      id: "matchTools",
      summary: "Find the tools of an agent that a name from another system may mean",
      query: z.object({ agent: Name, name: z.string().max(300) }),
      replies: { 200: pageOf(NamedTool) },
    },
    async (context, { query: { agent: agentName, name } }) => {
      const tenant = callersTenant(context);
      const agent = (await tenant.getConfig("agent", agentName)) as unknown as Agent;
      if (agent.kind !== "tools") {
        throw new BatonError(
          "invalid_request",
          `"${agentName}" is a conductor. Name a tool agent.`,
        );
      }
      return { data: await toolsNamed(tenant, agent.servers ?? null, name), next: null };
    },
  ),
];
