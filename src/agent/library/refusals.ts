import type { Agent } from "../../api/agents.ts";
import { BatonError } from "../../api/errors.ts";
import type { Example } from "../../api/examples.ts";
import { BUILT_INS } from "../built-ins/registry.ts";
import { callsIn } from "./example-turns.ts";

// What only a tool agent knows to be wrong with a skill or an example that is being saved.

export function checkSkillName(name: string): void {
  if (BUILT_INS.every((builtIn) => builtIn.name !== name)) return;
  const message = `name: Baton has a function ${name} already. Choose another.`;
  throw new BatonError("invalid_request", message);
}

/** An agent without Python can be shown only what can be written as native calls. */
export function checkCalling(agent: Agent, { cells }: Example): void {
  if (agent.kind !== "tools" || agent.calling === "code") return;
  const at = cells.findIndex((cell) => !callsIn(cell));
  if (at < 0) return;
  throw new BatonError(
    "invalid_request",
    `cells.${at}: the agent "${agent.name}" runs no Python, so each line must be one call with plain values, such as print(shop.find_order(id="42")). Save other code as a skill.`,
  );
}
