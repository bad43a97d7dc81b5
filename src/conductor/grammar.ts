import { type PlanRules, stepsBefore } from "./plan.ts";

const literal = (text: string) => JSON.stringify(text);
const oneOf = (numbers: number[]) => `(${numbers.map((number) => `"${number}"`).join(" | ")})`;

/** One line. Without "=" it can assign nothing, and without "<" it can open no think tag. */
const REASONING = String.raw`reasoning ::= [A-Za-z] [^=<\x00-\x1f]{0,300} "\n"`;
const SUBTASK = String.raw`subtask ::= "\"" [^"\\\x00-\x1f]{1,400} "\""`;

/** GBNF for brief reasoning and then a plan that `readPlan` accepts under the same rules. */
export function planGrammar({ workers, maxSteps, review }: PlanRules): string {
  const lengths = stepsBefore(maxSteps + 1).slice(review ? 0 : 1);
  return [
    `root ::= reasoning? (${lengths.map((length) => `plan-${length}`).join(" | ")})`,
    ...lengths.map(planRule),
    ...stepsBefore(maxSteps).map(accessRule),
    `worker ::= ${oneOf(stepsBefore(workers))}`,
    SUBTASK,
    REASONING,
  ].join("\n");
}

/** The same for `readChoice`. */
export function choiceGrammar(workers: number): string {
  return `root ::= reasoning? "model_id = [" ${oneOf(stepsBefore(workers))} "]"\n${REASONING}`;
}

/** A grammar cannot count, so each length has a rule of its own. */
function planRule(length: number): string {
  const list = (name: string, entry: (step: number) => string) =>
    `"${name} = [" ${stepsBefore(length).map(entry).join(' ", " ')} "]"`;
  const lists = [
    list("model_id", () => "worker"),
    list("subtasks", () => "subtask"),
    list("access_list", (step) => `access-${step}`),
  ];
  return `plan-${length} ::= ${lists.join(` ${literal("\n")} `)}`;
}

function accessRule(step: number): string {
  const rule = `access-${step} ::= "[]" | ${literal('["all"]')}`;
  if (step === 0) return rule;
  const more = step > 1 ? `(", " before-${step}){0,${step - 1}} ` : "";
  return `${rule} | "[" before-${step} ${more}"]"\nbefore-${step} ::= ${oneOf(stepsBefore(step))}`;
}
