import { readFileSync } from "node:fs";
import path from "node:path";
import { gunzipSync } from "node:zlib";
import { checkAnswer } from "../../src/rewards/checks.ts";
import { startScriptedModel } from "../../test/support/scripted-model.ts";
import type { Figure } from "../figure.ts";
import { gainOf, scoresOf, shareOf, startEvaluator } from "./evaluate.ts";

export interface Question {
  id: number;
  split: string;
  category: string;
  question: string;
  options: string[];
  answer: string;
  /** What each model really wrote, and the letter that MMLU-Pro's authors read in it. */
  replies: Record<string, { text: string; chose: string | null }>;
}

/** Chosen on `train`: two cheap workers of different makers, and the best of the six. */
const CHEAP = ["gemini-1.5-flash", "llama-3.1-70b"];
const BEST = "gemini-1.5-pro";

export function readQuestions(data: string, split: string): Question[] {
  const file = readFileSync(path.join(data, "mmlu-pro/replies.jsonl.gz"));
  const lines = gunzipSync(file).toString().trim().split("\n");
  return lines.map((line): Question => JSON.parse(line)).filter((row) => row.split === split);
}

function inputOf({ category, question, options }: Question): string {
  const lines = options.map((option, at) => `${String.fromCharCode(65 + at)}. ${option}`);
  return [`(${category}) ${question}`, ...lines].join("\n").trim();
}

/** The cascade over replayed workers, which give their recorded reply whatever their subtask. */
export async function* measureMmluPro(
  questions: Question[],
  concurrency = 8,
): AsyncGenerator<Figure> {
  const byInput = new Map(questions.map((row) => [inputOf(row), row]));
  const askedBest = new Set<Question>();
  const replayed = await startScriptedModel(({ model, messages }) => {
    const row = byInput.get(messages[0]?.content.split("\n\nYour subtask:")[0] ?? "");
    const reply = row?.replies[String(model)];
    if (!row || !reply) throw new Error(`${model} has no recorded reply to this question.`);
    if (model === BEST) askedBest.add(row);
    return reply.text;
  });
  const { baton, evaluate, close } = await startEvaluator("choice", concurrency);
  try {
    const alone = new Map<string, number[]>();
    for (const model of Object.keys(questions[0]?.replies ?? {})) {
      await baton.endpoints.put(endpointOf(model), { base_url: replayed.url, model });
      // A run of one step would only hand this reply to this check.
      const scores = questions.map(
        ({ answer, replies }) => checkAnswer("choice", answer, replies[model]?.text ?? "").score,
      );
      alone.set(model, scores);
      const upstream = questions.filter(({ answer, replies }) => replies[model]?.chose === answer);
      const value = `${shareOf(scores)}; ${upstream.length} right as MMLU-Pro's authors read them`;
      yield { figure: `MMLU-Pro, replayed ${model} alone: right`, value };
    }
    await baton.agents.put("cascade", {
      kind: "conductor",
      model: endpointOf(BEST),
      workers: [...CHEAP, BEST].map((model) => ({ model: endpointOf(model) })),
      workflow: "cascade",
    });
    const tasks = questions.map((row) => ({
      id: `${row.id}`,
      input: inputOf(row),
      answer: row.answer,
    }));
    const scores = scoresOf(await evaluate("cascade", tasks));
    const name = "MMLU-Pro, cascade of replayed workers";
    yield { figure: `${name}: right`, value: shareOf(scores), target: "72.8% on test" };
    yield { figure: `${name}: gain on ${BEST}`, value: gainOf(scores, alone.get(BEST) ?? []) };
    const asked = questions.map((row) => Number(askedBest.has(row)));
    yield { figure: `${name}: asked ${BEST}`, value: shareOf(asked), target: "at most 50%" };
  } finally {
    await Promise.all([close(), replayed.close()]);
  }
}

const endpointOf = (model: string) => `replayed-${model.replaceAll(".", "-")}`;
