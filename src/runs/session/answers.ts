import { isDeepStrictEqual } from "node:util";
import { Validator } from "@cfworker/json-schema";
import { BatonError, invalidField } from "../../api/errors.ts";
import { rounded } from "../../api/exact-json.ts";
import type { JsonObject } from "../../api/json.ts";
import { type Answer, type AnsweredBy, QUESTION_LIMITS, type Wait } from "../../api/waits.ts";
import { answerKey } from "../journal/keys.ts";
import type { RunRecord } from "../journal/run-record.ts";

/** Who gives an answer, and the limits on what they may answer. */
export interface Answerer {
  by: AnsweredBy;
  /** Only the waits of these agents' runs. */
  agents?: string[];
  kinds?: Wait["kind"][];
}

/** A token that is held to an agent starts, answers and ends no other's runs. */
export function checkAgent(heldTo: string[] | undefined, agent: string, fix = "Use a key"): void {
  if (heldTo === undefined || heldTo.includes(agent)) return;
  throw new BatonError(
    "forbidden",
    `This token is only for the agent "${heldTo.join('" or "')}". ${fix}.`,
  );
}

export function checkMayAnswer(answerer: Answerer, agent: string, wait: Wait | undefined): void {
  checkAgent(answerer.agents, agent);
  if (!wait || !answerer.kinds || answerer.kinds.includes(wait.kind)) return;
  const fix = wait.kind === "approval" ? 'a key, or a token made with "approve": true' : "a key";
  throw new BatonError("forbidden", `This token may not answer that ${wait.kind}. Use ${fix}.`);
}

/** Whether a caller's answer is news. The same answer again is not; a wrong one throws. */
export function isNewAnswer(
  record: RunRecord,
  ended: boolean,
  id: string,
  answer: Answer,
): boolean {
  const given = record.find(answerKey(id));
  if (given) {
    const earlier = given.event.answer;
    if (isDeepStrictEqual(earlier, answer)) return false;
    throw new BatonError("conflict", `The wait "${id}" is over: it was ${earlier.outcome}.`);
  }
  const open = record.openWaits.get(id);
  if (!open) {
    const fix = "Take an id from its waiting_for";
    throw new BatonError("not_found", `The run has no wait "${id}". ${fix}.`);
  }
  if (ended) throw new BatonError("conflict", "The run has ended, so it waits for nothing.");
  const fault = misfit(open.wait, answer);
  if (fault) throw fault;
  return true;
}

function misfit(wait: Wait, answer: Answer): BatonError | null {
  if (wait.kind === "question" && answer.outcome === "denied") return null;
  if (wait.kind === "question" && answer.outcome === "replied") {
    const most = QUESTION_LIMITS.replyCharacters;
    return answer.reply.length > most
      ? invalidField("reply", `give at most ${most} characters.`)
      : null;
  }
  const takesText = wait.kind === "reply" || wait.kind === "question";
  if (takesText !== (answer.outcome === "replied")) {
    const field = takesText ? "reply" : "approve";
    const message = `The wait "${wait.id}" is of the kind "${wait.kind}": answer it with ${field}.`;
    return new BatonError("invalid_request", message);
  }
  if (answer.outcome !== "approved") return null;
  if (wait.kind === "elicitation" && wait.schema)
    return formFault(wait.schema, answer.content ?? {});
  return answer.content ? invalidField("content", "this wait has no form. Leave it out.") : null;
}

/** A form is flat and has no patterns, so nothing else in a server's schema is followed. */
function formFault(schema: JsonObject, content: JsonObject): BatonError | null {
  const plain = JSON.parse(JSON.stringify(schema), (key, value) =>
    ["pattern", "$ref"].includes(key) && typeof value === "string" ? undefined : value,
  );
  const fault = new Validator(plain, "2020-12").validate(rounded(content)).errors.at(-1);
  if (!fault) return null;
  return invalidField(["content", ...fault.instanceLocation.split("/").slice(1)], fault.error);
}
