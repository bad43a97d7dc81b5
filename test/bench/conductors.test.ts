import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { measureLiveConductor } from "../../bench/conductors/gsm8k.ts";
import { measureMmluPro } from "../../bench/conductors/mmlu-pro.ts";
import { plan, wholePrompt } from "../conductor/setup.ts";
import { startScriptedModel } from "../support/scripted-model.ts";

async function valuesOf(figures) {
  const all = await Array.fromAsync<{ figure: string; value: unknown }>(figures);
  return (ending: string) => all.find(({ figure }) => figure.endsWith(ending))?.value;
}

test("the replayed benchmark counts right answers, and questions for the best worker", async () => {
  const models = ["gemini-1.5-flash", "llama-3.1-70b", "gemini-1.5-pro"];
  const questions = ["AAB", "BBA", "BAA", "AAB"].map((letters, id) => ({
    ...{
      id,
      split: "dev",
      category: "law",
      question: `Why ${id}?`,
      options: ["x", "y"],
      answer: "A",
    },
    replies: Object.fromEntries(
      [...letters].map((chose, at) => [models[at], { text: `The answer is (${chose}).`, chose }]),
    ),
  }));
  const value = await valuesOf(measureMmluPro(questions));
  expect(value("workers: right")).toMatch(/^75.0%/);
  expect(value("asked gemini-1.5-pro")).toMatch(/^25.0%/);
});

test("the live benchmark runs each arm on a scripted model, and replays it", {
  tags: ["slow"],
  timeout: 180_000,
}, async () => {
  const replies = mkdtempSync(path.join(tmpdir(), "baton-"));
  onTestFinished(() => rmSync(replies, { recursive: true }));
  const model = await startScriptedModel((request) => {
    const prompt = wholePrompt(request);
    if (prompt.includes("model_id")) return plan([0, "Try."], [1, "Check.", [0]]);
    return prompt.includes("Python") ? "```python\nfinal_answer(6 * 7)\n```" : "The answer is 41.";
  });
  onTestFinished(model.close);
  const tasks = [{ id: "one", input: "What is 6 times 7?", answer: "42" }];
  const value = await valuesOf(measureLiveConductor(tasks, { replies, endpoint: model.url }));
  expect(value("model: right")).toMatch(/^0.0%/);
  for (const arm of [
    "python: right",
    "two-steps: right",
    "planned: right, with plans of length 2",
  ]) {
    expect(value(arm)).toMatch(/^100.0%/);
  }
  const again = await valuesOf(
    measureLiveConductor(tasks, { replies, replay: true, only: "planned" }),
  );
  expect(again("planned: right")).toMatch(/^100.0%/);
});
