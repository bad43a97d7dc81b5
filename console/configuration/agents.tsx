import type { Agent } from "../../client/index.ts";
import { count } from "../format.ts";
import type { Hints } from "../forms/fields.ts";
import { AS_CANDIDATE, toPercent } from "./candidate.ts";
import type { Kind } from "./kind.ts";
import { StartChat } from "./start-chat.tsx";
import { Versions } from "./versions.tsx";

const HINTS: Hints = {
  model: { of: "endpoints" },
  description: { as: "prose" },
  instructions: { as: "prose" },
  servers: { placeholder: "All servers" },
  "servers[]": { title: "Server", of: "servers" },
  approve: { title: "Ask before calling" },
  "approve[]": { title: "Pattern", placeholder: "billing/refund*" },
  allow: { title: "Call without asking" },
  "allow[]": { title: "Exception", placeholder: "files/delete_draft" },
  memory: { as: "check" },
  escalate: { title: "Escalate to a larger model" },
  "escalate.model": { title: "Larger model", of: "endpoints" },
  limits: { title: "Limit each run" },
  output_schema: { as: "json", placeholder: '{"type": "object", "properties": {}}' },
  // It is set among the versions.
  candidate: { hidden: true },
  workers: { description: "The models and agents that it gives steps to." },
  "workers[]": { title: "Worker", forms: ["A model", "An agent"] },
  "workers.model": { title: "Worker's model", of: "endpoints" },
  "workers.agent": { title: "Worker's agent", of: "agents" },
  "workers.description": { title: "What it is good at", placeholder: "Its own description" },
  "workers.instructions": { title: "Its system message", as: "prose" },
  workflow: {
    description: "A fixed workflow is used in place of planning.",
    placeholder: "Planned by the model",
    forms: ["Your own steps", "A standard workflow"],
  },
  "workflow[][]": { title: "Step" },
  "workflow.worker": { description: "Its position among the workers, from 0." },
  "workflow.subtask": { as: "prose" },
  "workflow.access": {
    title: "Earlier steps that it sees",
    placeholder: "None",
    forms: ["Some", "All"],
  },
  "workflow.access[][]": { title: "Position", placeholder: "From 0" },
  "workflow.unless_agreed": { placeholder: "Always asked" },
  "workflow.unless_agreed[]": { title: "Position", placeholder: "From 0" },
};

export const agents: Kind<Agent> = {
  name: "agents",
  noun: "agent",
  lead: "A tool agent writes Python that calls tools. A conductor plans steps for its workers.",
  common: ["model", "instructions", "servers", "approve", "workers"],
  hints: HINTS,
  variants: { tools: "tool agent", conductor: "conductor" },
  variantOf: ({ kind }) => kind,
  facts: (agent) => [
    ...(agent.kind === "conductor"
      ? [`Conductor on ${agent.model}`, count(agent.workers.length, "worker")]
      : [
          `Tool agent on ${agent.model}`,
          agent.servers ? count(agent.servers.length, "server") : "all servers",
          agent.approve.length > 0 && `asks before ${agent.approve.slice(0, 5).join(", ")}`,
        ]),
    agent.candidate && `a candidate gets ${toPercent(agent.candidate.share)}%`,
  ],
  otherwise: AS_CANDIDATE,
  TryIt: ({ entry: { name } }) => <StartChat id={`agents/${name}`} agent={name} />,
  More: Versions,
};
