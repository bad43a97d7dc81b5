import type { Example, Skill } from "../../client/index.ts";
import { count } from "../format.ts";
import type { Kind } from "./kind.ts";
import { StartChat } from "./start-chat.tsx";

const SKILL = `def open_orders(customer: str) -> list:
    """Lists a customer's orders that have not shipped."""
    return [o for o in shop.orders(customer=customer) if not o["shipped"]]`;

export const skills: Kind<Skill> = {
  name: "skills",
  noun: "skill",
  lead: "Python functions that a model finds and calls like tools.",
  common: ["code", "agents"],
  hints: {
    code: { as: "code", placeholder: SKILL },
    agents: { placeholder: "Every tool agent" },
    "agents[]": { title: "Agent", of: "agents" },
  },
  facts: ({ description, agents }) => [description, agents && `for ${agents.join(", ")}`],
  TryIt: ({ entry: { name, agents, uses, signature } }) => (
    <>
      <code>{signature}</code>
      <StartChat id={`skills/${name}`} agent={agents?.[0]} input={uses[0]?.task} choose />
    </>
  ),
};

export const examples: Kind<Example> = {
  name: "examples",
  noun: "example",
  lead: "Solved tasks. An agent's model is shown those nearest to its own task.",
  common: ["agent", "input", "cells", "answer"],
  hints: {
    agent: { of: "agents" },
    input: { as: "prose" },
    "cells[]": { title: "Cell", as: "code" },
    "outputs[]": { title: "Output", as: "code" },
    answer: { as: "prose" },
  },
  // One is copied from a run on that run's page.
  variants: { agent: "example", session: null },
  facts: ({ agent, cells, input }) => [agent, count(cells.length, "cell"), input.slice(0, 200)],
  TryIt: ({ entry: { name, agent, input, user } }) => (
    <>
      {user && (
        <p class="notice">Only the runs of the user {user} are shown it, so this chat is not.</p>
      )}
      <StartChat id={`examples/${name}`} agent={agent} input={input} />
    </>
  ),
};
