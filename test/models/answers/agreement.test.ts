import { expect, test } from "vitest";
import { agree } from "../../../src/models/answers/agreement.ts";

const is = (answer: string) => `Let me think.\nThe answer is ${answer}.`;

test.each([
  [is("(B)"), "So it is $\\boxed{B}$."],
  [is("**B. Paris**"), "Answer: (B)\nIt is the capital."],
  [is("$1,200"), "#### 1200.0"],
  [is("18 eggs"), "18"],
  [is("$\\frac{1}{2}$"), is("0.5")],
  ["\\[\n\\boxed{x^2 + 2x + 1}\n\\]", is("$(x+1)^2$")],
  [is("Oslo"), "oslo"],
  [is("**18 Eggs**"), is("18 eggs")],
  [{ a: 1, b: [2] }, '{"b": [2], "a": 1}'],
])("%j agrees with %j", (a, b) => {
  expect([agree([a, b]), agree([b, a])]).toEqual([true, true]);
});

test.each([
  [is("(B)"), is("(C)")],
  [is("(B) or (C)"), is("(B)")],
  [is("vitamin C"), is("hepatitis C")],
  [is("E. coli"), is("E. faecalis")],
  [is("St. Louis"), is("St. Paul")],
  [is("dog"), is("god")],
  [is("5 km"), is("5 miles")],
  [is("5 million"), is("5")],
  [is("at least 5"), is("5")],
  [is("-5"), is("5")],
  [is("5 mW"), is("5 MW")],
  [is("5 lakh"), is("5")],
  [is("2**3"), is("23")],
  [is("(a) 5, (b) 6"), is("(a) 7, (b) 8")],
  [is("(a) 5\n(b) 6"), is("(a) 5\n(b) 8")],
  [is("A) 5\nB) 6"), is("A) 7\nB) 8")],
  [is("(A), C, D"), is("(A)")],
  [`We accept.\n${is("above")}`, `We refuse.\n${is("above")}`],
  [`a + b\n${is("the code shown above")}`, `a - b\n${is("the code shown above")}`],
  [is("unknown"), "Answer: Unknown"],
  [is("2020-01-03"), is("2020-02-02")],
  [is("1, 2, 3"), is("3, 2, 1")],
  [is("9007199254740993"), is("9007199254740992")],
  [`${is("(B)")} Actually, that's wrong.`, is("(B)")],
  ["1. Answer: A\n2. Answer: C", "1. Answer: B\n2. Answer: C"],
  ["\\boxed{1} and \\boxed{5}", "\\boxed{2} and \\boxed{5}"],
  ["My answer:\nHello\nWe accept.", "My answer:\nHello\nWe refuse."],
  ["It opens at 9.\nAnything else?", "It shuts at 9.\nAnything else?"],
  ["I don't know.", "I don't know."],
  ["", ""],
  [null, null],
])("%j does not agree with %j", (a, b) => {
  expect([agree([a, b]), agree([b, a])]).toEqual([false, false]);
});

test("every pair must agree", () => {
  expect(agree(["5", "5 km", "5 miles"])).toBe(false);
});
