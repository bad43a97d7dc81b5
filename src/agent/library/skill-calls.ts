import { objectFrom } from "../../api/exact-json.ts";
import type { Json, JsonObject } from "../../api/json.ts";
import type { Binding, SkillRequest } from "../../interpreter/cell.ts";
import type { StoredSkill } from "../../loader/library/library.ts";
import { preview, rejection } from "../../runs/effects/call.ts";
import type { Entry } from "../../runs/journal/journal.ts";
import type { ActionKey, ActionResult } from "../../runs/journal/keys.ts";
import { identityOf, REPEATED_CALL } from "../checks/call-log.ts";
import { refuseInvention } from "../checks/calls.ts";
import type { AgentContext } from "../context.ts";
import { type SkillBegun, type SkillEnded, turnOf } from "../keys.ts";

const previewOf = (value?: Json) => (value === undefined ? undefined : preview(value));

/**
 * Python tells the host when a skill begins and ends. The reply to the first has the skill's code,
 * so the journal holds what ran, and a replay runs the same whatever has been saved since.
 */
export async function answerSkill(
  context: AgentContext,
  key: ActionKey,
  request: SkillRequest,
): Promise<Entry<ActionResult>> {
  if (request.action === "skill_began") return begin(context, turnOf(key), request);
  const { name, call, failed, value } = request;
  const detail: SkillEnded = { value: null, call, result: failed ? undefined : { value } };
  return { event: { type: "skill.returned", name, failed, preview: previewOf(value) }, detail };
}

async function begin(
  context: AgentContext,
  turn: number,
  { name, call, given, wants_code }: Extract<SkillRequest, { action: "skill_began" }>,
): Promise<Entry<ActionResult>> {
  const { library, prompts, calls } = context;
  const skill = await library.skill(name);
  if (!skill) return rejection("invalid_call", prompts.library.noSkill(name), { tool: name });
  const values = given && byName(skill, ...given);
  const identity = values && identityOf("", name, values);
  const event = { type: "skill.called" as const, name, preview: previewOf(values) };

  const earlier = identity && calls.skills.repeatedBy(turn, identity, (at) => calls.wentWrong(at));
  if (earlier && prompts.checks) {
    const value = earlier.result?.value;
    if (value === undefined) {
      return rejection(REPEATED_CALL, prompts.library.notRunAgain(name), { tool: name });
    }
    const detail: SkillBegun = { value: { earlier: value }, call, identity };
    return { event: { ...event, repeated: true }, detail };
  }
  const tool = { name, signature: skill.signature };
  const refused = values && (await refuseInvention(context, { tool, arguments: values }));
  if (refused) return refused;
  const source = {
    code: skill.code,
    bindings: skill.bindings as Record<string, Binding & JsonObject>,
  };
  const detail: SkillBegun = { value: wants_code ? source : {}, call, identity };
  return { event, detail };
}

function byName({ parameters }: StoredSkill, positional: Json[], keywords: JsonObject): JsonObject {
  const named = positional.map((value, at): [string, Json] => [
    parameters[at]?.name ?? `${at}`,
    value,
  ]);
  return objectFrom([...named, ...Object.entries(keywords)]);
}
