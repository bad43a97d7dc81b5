import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Check, Grade } from "../../src/api/grades.ts";
import { checkAnswer } from "../../src/rewards/checks.ts";

const r = String.raw;

function cases(check, right, wrong) {
  describe(check, () => {
    test.each(right)("%j is found in %j", (expected, output) => {
      expect(checkAnswer(check, expected, output)).toMatchObject({ score: 1 });
    });
    test.each(wrong)("%j is not found in %j", (expected, output) => {
      expect(checkAnswer(check, expected, output)).toMatchObject({ score: 0 });
    });
  });
}

cases(
  "exact",
  [
    ["Paris", " paris.\n"],
    ["New York", "Let me think.\nThe answer is: **New  York**"],
    ["42", 42],
    [true, "True"],
    [
      { a: 1, b: [2] },
      { b: [2], a: 1 },
    ],
    ['["x", "y"]', ["x", "y"]],
    ["Answer: yes", "Answer: yes"],
  ],
  [
    ["Paris", "Paris or Rome"],
    ["Paris", "Not Paris"],
    [
      ["x", "y"],
      ["y", "x"],
    ],
    ["5", ".5"],
    ["x", null],
  ],
);

cases(
  "number",
  [
    [18, "She sells 9 eggs, and so makes $18."],
    ["1,234.50", 1234.5],
    ["70000", r`So \boxed{\$70{,}000} in 2 years`],
    ["-5", "The answer is −5 degrees, 3 below yesterday."],
    ["12", "Answer: 3 * 4 = 12"],
    ["12", "The answer is 12 (since 12 / 4 = 3)"],
    ["0.75", r`\frac{3}{4}`],
    ["0.3", 0.1 + 0.2],
    ["7", "Order SKU-7"],
    ["15", "The area is 15 m²."],
    ["1000", "1e3"],
    ["72", "48 + 24\n#### 72"],
  ],
  [
    [18, "180"],
    [18, "-18"],
    [18, "18.5"],
    [18, "Not 18 but 19"],
    [18, "no idea"],
    ["9007199254740993", "9007199254740992"],
  ],
);

cases(
  "choice",
  [
    ["B", "b"],
    ["B", "(B) 4"],
    ["B", "B. A prime is odd."],
    ["C", "A is wrong, and so is B.\nThe correct answer is **C**."],
    ["D", r`\boxed{\text{D}}`],
    ["B", "I think a good pick is B"],
    ["A", "The answer is A because B is even."],
  ],
  [
    ["A", "A cat sat."],
    ["A", "The answer is a prime."],
    ["A", "The answer is A or B"],
    ["A", "A. 0\nB. 4\nC. 2"],
    ["D", "A. 0\nB. 4\nD. 2"],
    ["B", "It could be A, B or C"],
  ],
);

cases(
  "math",
  [
    [r`\frac{1}{2}`, "0.5"],
    [r`\frac43`, r`So it is \boxed{\dfrac{8}{6}}.`],
    [r`\frac{1}{3}`, "0.333333"],
    [r`3\sqrt{13}`, "sqrt(117)"],
    [r`\frac{\sqrt{3}}{3}`, "1/√3"],
    [r`\left( 3, \frac{\pi}{2} \right)`, "(3, π/2)"],
    [r`90^\circ`, "The answer is 90 degrees."],
    ["6 - 5i", "-5i+6"],
    ["(a+5)(b+2)", "ab + 2a + 5b + 10"],
    [r`1 \pm \sqrt{19}`, r`1-\sqrt{19}, 1+\sqrt{19}`],
    ["1,-2", r`x = -2 \text{ or } x = 1`],
    ["x=5", "5"],
    ["5x - 7y + 4 = 0", "7y = 5x + 4"],
    [r`x \in [-2,7]`, r`-2 \le x \le 7`],
    [r`(2,\infty)`, "x > 2"],
    [r`(-\infty, 2) \cup (3, \infty)`, "(3, ∞) ∪ (-inf, 2)"],
    [r`\$32,\!348`, "32,348"],
    [r`1\frac{4}{5}`, "9/5"],
    [r`864 \mbox{ inches}^2`, "864"],
    [r`\text{(C)}`, "C"],
    [r`\text{Evelyn}`, "evelyn"],
    ["4210_{5}", "4210_5"],
    [r`\cot x`, r`\frac{\cos x}{\sin x}`],
    [r`\begin{pmatrix} 1/5 \\ -18/5 \end{pmatrix}`, r`\begin{bmatrix}0.2\\-3.6\end{bmatrix}`],
    [r`2\sqrt{5}`, r`With $x = 2$ the length comes to $\sqrt{20}$ in all.`],
  ],
  [
    [r`\frac{1}{3}`, "0.33"],
    ["(3,4]", "(3,4)"],
    ["(1,2)", "(2,1)"],
    ["1,-2", "1"],
    ["1", "The answer is $1$ or $2$"],
    ["6", "2 3"],
    ["x", "|x|"],
    [r`\text{east}`, "seat"],
    ["52_8", "52_9"],
    ["5", "5 million"],
    [".0000672", ".000067"],
    ["y = 2x + 3", "y = 2x - 3"],
    ["9^{9^{9^9}}", "8^{8^{8^8}}"],
    [r`\infty`, "1/0"],
    ["3", r`\boxed{3} no, \boxed{4}`],
  ],
);

test("no output makes a check throw", async () => {
  const pieces = r`\frac \sqrt \boxed{ { } ( ) [ ] , = ± ^ _ ! | $ 1 2.5 x < ∪ \\ & \begin{pmatrix} \end{pmatrix} \log -`;
  const soup = fc.array(fc.constantFrom(...pieces.split(" ")), { maxLength: 30 });
  const property = fc.property(fc.constantFrom(...Check.options), soup, soup, (check, a, b) => {
    expect([0, 1]).toContain(checkAnswer(check, a.join(""), b.join("")).score);
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
  for (const piece of pieces.split(" ")) {
    for (const check of Check.options) {
      expect(checkAnswer(check, "7", piece.repeat(1000 / piece.length)).score).toBe(0);
      expect(checkAnswer(check, "7", piece.repeat(100_000)).score).toBe(0);
    }
  }
});

test("a fraction equals every multiple of itself, and no other", async () => {
  const whole = fc.integer({ min: 1, max: 9999 });
  const property = fc.property(whole, whole, whole, (a, b, k) => {
    expect(checkAnswer("math", `\\frac{${a}}{${b}}`, `${a * k}/${b * k}`).score).toBe(1);
    expect(checkAnswer("math", `\\frac{${a}}{${b}}`, `${a * k + 1}/${b * k}`).score).toBe(0);
  });
  await fc.assert(property, { seed: 1 });
});

test.each([
  [{}, "give {answer"],
  [{ answer: "1", tests: "assert 1" }, "give {answer"],
  [{ answer: " " }, "empty"],
  [{ answer: "1,5", check: "number" }, "one number"],
  [{ answer: "Paris", check: "choice" }, "letter"],
  [{ answer: "1".repeat(1001), check: "math" }, "at most 1000"],
])("a grade that could never be met is refused: %#", (grade, why) => {
  expect(Grade.safeParse(grade).error?.message).toContain(why);
});
