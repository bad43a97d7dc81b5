import { expect, test } from "vitest";
import { checkAnswer } from "../../src/rewards/checks.ts";

test.each([
  ["number", 32, "I could not refund the 32 euros."],
  ["number", 32, "Sorry, I wasn't able to confirm that the total is 32."],
  ["number", 32, "Unable to find 32."],
  ["number", 32, "I don’t think the answer is 32."],
  ["number", 32, "The answer is not 32."],
  ["number", 32, "It is 35, not 32."],
  ["number", 32, "The total isn't $32."],
  ["number", 32, "4 * 8 = 32. The answer is 32. Actually, that's wrong."],
  ["number", 32, "The answer is 32.\nLet me check. Wait, no, that is not right: it is 35."],
  ["number", 32, "It could be 32, but I don't know."],
  ["number", 32, "Answer: 32\nThe file is empty. I cannot determine the answer."],
  ["choice", "B", "B is wrong."],
  ["choice", "B", "It is not B."],
  ["exact", "Paris", "Answer: Paris\nNo, scratch that."],
  ["math", "1/2", "So \\boxed{\\frac12}. I take that back."],
])("for the check %s, %j is withdrawn by %j", (check, expected, reply) => {
  expect(checkAnswer(check, expected, reply)).toMatchObject({
    score: 0,
    reason: "The reply withdraws or denies this answer.",
  });
});

test.each([
  ["number", 32, "32 orders have not been shipped."],
  ["number", 32, "The number of orders that we could not ship is 32."],
  ["number", 32, "I could not open the archive, but the total is 32."],
  ["number", 32, "I couldn't find a discount, so it costs 32 euros."],
  ["number", 32, "The total is 32. I could not find the tax rate."],
  ["number", 32, "The total is 32. I don't know the currency."],
  ["number", 32, "No, it is 32."],
  ["number", 32, { status: "not shipped", count: 32 }],
  ["number", 32, "The answer is 32, not 35."],
  ["number", 32, "It is 32. Tell me if that is wrong."],
  ["number", 32, "The answer is 32. The sheet says 35, but that is wrong."],
  ["number", 32, "It is 35. Wait, that's wrong. It is 32."],
  ["number", 32, "I don't know. Let me count. It is 32."],
  ["choice", "B", "The answer is B. A is wrong."],
  ["exact", "not found", "Not found."],
  ["exact", "I don't know", "Answer: I don't know"],
  ["math", "5", "We cannot have $x=3$, so \\boxed{5}."],
])("for the check %s, %j stands in %j", (check, expected, reply) => {
  expect(checkAnswer(check, expected, reply).score).toBe(1);
});
