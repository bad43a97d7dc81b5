import * as fc from "fast-check";
import { getLlama } from "node-llama-cpp";
import { afterAll, beforeAll, expect, test } from "vitest";
import { choiceGrammar, planGrammar } from "../../src/conductor/grammar.ts";
import { readPlan } from "../../src/conductor/plan.ts";
import { PROMPTS_1 } from "../../src/conductor/prompts-1.ts";

let llama: Awaited<ReturnType<typeof getLlama>>;
beforeAll(async () => {
  llama = await getLlama({ gpu: false, build: "never" });
});
afterAll(() => llama.dispose());

/** Whether llama.cpp itself lets a reply through. */
async function allowedBy(gbnf: string) {
  const grammar = await llama.createGrammar({ grammar: gbnf });
  return (text: string) => grammar._testText(text);
}

const python = (value) =>
  Array.isArray(value) ? `[${value.map(python).join(", ")}]` : JSON.stringify(value);
const lists = (workers, subtasks, access) =>
  `model_id = ${python(workers)}\nsubtasks = ${python(subtasks)}\naccess_list = ${python(access)}`;

function isValid(reply, rules) {
  try {
    return Array.isArray(readPlan(reply, rules, PROMPTS_1.planErrors));
  } catch {
    return false;
  }
}

test.each([false, true])(
  "allows a plan exactly when it is valid (in a review: %s)",
  async (review) => {
    const rules = { workers: 3, maxSteps: 3, review };
    const allows = await allowedBy(planGrammar(rules));
    const access = fc.oneof(
      fc.constantFrom([], ["all"]),
      fc.uniqueArray(fc.nat(2), { maxLength: 2 }),
    );
    const subtask = fc.constantFrom("Add 2 + 2.", "It's [x] = é # 1", "'''");
    const plans = fc.nat(4).chain((steps) => {
      const list = (entry, extra = 0) =>
        fc.array(entry, { minLength: steps, maxLength: steps + extra });
      return fc.tuple(list(fc.nat(3)), fc.oneof(list(subtask), list(subtask, 1)), list(access));
    });
    const reasoning = fc.constantFrom("", "Two \"steps\" # or ''' [more].\n");
    const replies = await fc.sample(
      fc.tuple(reasoning, plans).map(([why, plan]) => why + lists(...plan)),
      { seed: 3, numRuns: 1000 },
    );
    for (const reply of replies) expect(allows(reply), reply).toBe(isValid(reply, rules));
    expect(replies.filter(allows).length).toBeGreaterThan(100);
  },
);

test("allows the prompt's examples, but no long reasoning and nothing after the plan", async () => {
  const allows = await allowedBy(planGrammar({ workers: 2, maxSteps: 5, review: false }));
  const prompt = PROMPTS_1.planner({ max_steps: 5 }, []);
  const examples = [...prompt.matchAll(/^Question: .*\n((?:.+\n){3}.+)/gm)].map(
    (match) => match[1],
  );
  expect(examples.map(allows)).toEqual([true, true, true, true]);
  expect(allows(`${"word ".repeat(100)}${examples[0]}`)).toBe(false);
  expect(allows(`${examples[0]}\nThe answer is 4.`)).toBe(false);
});

test("serves the largest pool and the longest plan", async () => {
  const allows = await allowedBy(planGrammar({ workers: 64, maxSteps: 64, review: true }));
  const steps = [...Array(64).keys()];
  expect(
    allows(
      lists(
        steps,
        steps.map(String),
        steps.map((step) => steps.slice(0, step)),
      ),
    ),
  ).toBe(true);
});

test("lets a router name one known worker", async () => {
  const allows = await allowedBy(choiceGrammar(2));
  const replies = ["Sums.\nmodel_id = [1]", "model_id = [2]", "model_id = [0, 1]"];
  expect(replies.map(allows)).toEqual([true, false, false]);
});
