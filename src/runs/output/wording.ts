import type { JsonObject } from "../../api/json.ts";
import { paragraphs } from "../../api/text.ts";

function format({ $schema: _, ...schema }: JsonObject): string {
  return `Give the final answer as JSON, with no other text. It must fit this JSON Schema: ${JSON.stringify(schema)}`;
}

/** What a model is told when its run has an `output_schema`. */
export const OUTPUT_WORDS = {
  format,
  noJson: "It holds no JSON.",
  unreadable: (reason: string) => `Its JSON cannot be read: ${reason}.`,
  several: "It holds several JSON values. Give one.",
  cut: "It was cut off at the length limit.",
  at: (path: string, fault: string) => `At ${path}: ${fault}`,
  tooCostly: "It is too large or too intricate to be checked against the schema.",
  misfit: (fault: string, schema: JsonObject) =>
    `Your answer was not accepted. ${fault}\nDo not repeat any call. ${format(schema)}`,
  /** For a model that did not write the answer. */
  rewrite: (task: string, answer: string, fault: string, schema: JsonObject) =>
    paragraphs(
      `The task: ${task}`,
      `The answer: ${answer}`,
      `That answer is not in the right form. ${fault} Write it again, and add no facts of your own. ${format(schema)}`,
    ),
};

export type OutputWords = typeof OUTPUT_WORDS;
