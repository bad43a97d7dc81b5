import { BatonError } from "../api/errors.ts";
import type { Json } from "../api/json.ts";
import { clipMiddle, textOf } from "../api/text.ts";
import { outputGrammar } from "../runs/output/grammar.ts";
import {
  invalidOutput,
  MAX_OUTPUT_REPAIRS,
  outputSchemaOf,
  readOutput,
} from "../runs/output/typed-output.ts";
import type { ConductorContext } from "./context.ts";
import { rewriteKey } from "./keys.ts";

const TASK_CHARACTERS = 2_000;

/**
 * The run's output for the workers' answer. One that does not fit the run's schema is rewritten by
 * a model, and never by an agent, which might make its calls again.
 */
export async function outputOf(context: ConductorContext, answer: Json): Promise<Json> {
  const { effects, prompts } = context;
  const schema = outputSchemaOf(effects.settings);
  if (!schema) return answer;
  const endpoint = rewriterOf(context);
  let reading = readOutput(prompts.output, schema, answer);
  for (let repairs = 0; "fault" in reading; repairs++) {
    const { fault } = reading;
    if (!endpoint || repairs === MAX_OUTPUT_REPAIRS) {
      throw new BatonError("invalid_output", invalidOutput(repairs + 1, fault));
    }
    const task = clipMiddle(effects.input, TASK_CHARACTERS);
    const content = prompts.output.rewrite(task, textOf(answer), fault, schema);
    const rewritten = await effects.ask(rewriteKey(repairs), {
      model: { endpoint },
      place: {},
      earlier: repairs,
      request: () => ({ messages: [{ role: "user", content }], grammar: outputGrammar(schema) }),
      interpret: ({ text, finish }) => ({
        decision:
          finish === "length"
            ? { fault: prompts.output.cut }
            : readOutput(prompts.output, schema, text),
      }),
    });
    reading = rewritten.detail;
  }
  return reading.value;
}

/** The last worker to answer that is a model, or any such worker, or else the conductor's own. */
function rewriterOf({ effects, pool, agent, external }: ConductorContext): string | undefined {
  const finished = effects.record.entries.flatMap((entry) =>
    entry.type === "step.finished" && !entry.event.error ? entry.event.worker : [],
  );
  const workers = [...finished.reverse().flatMap((number) => pool[number] ?? []), ...pool];
  const model = workers.find((worker) => "model" in worker)?.model;
  return model ?? (external ? undefined : agent.model);
}
