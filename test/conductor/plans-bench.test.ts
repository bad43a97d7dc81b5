import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { tryPlans } from "../../bench/plans.ts";
import { startScriptedModel } from "../support/scripted-model.ts";
import { plan } from "./setup.ts";

test("the benchmark of plans tells valid, repaired and hopeless ones apart", async () => {
  const folder = mkdtempSync(path.join(tmpdir(), "baton-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const questionsFile = path.join(folder, "questions.jsonl");
  writeFileSync(questionsFile, '{"question": "Why?"}\n'.repeat(5));
  const valid = plan([0, "x"], [2, "y"]);
  const policy = await startScriptedModel([valid, valid, "no", valid, "no"]);
  onTestFinished(policy.close);

  const endpoint = { base_url: policy.url, model: "scripted", constrained_decoding: "vllm" };
  expect(await tryPlans({ endpoint, questionsFile, count: 4, constrained: false })).toEqual({
    questions: 4,
    validAtFirstTry: 0.5,
    validAfterRepair: 0.75,
    meanSteps: 2,
    causes: Array(4).fill(expect.stringContaining("model_id is missing")),
  });
  expect(policy.requests[0]).not.toHaveProperty("structured_outputs");
});
