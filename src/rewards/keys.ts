import { keyOf } from "../runs/journal/keys.ts";
// The keys of the model calls that grade and draft. They are a stored format.

/** What was read in a reply that should be JSON, or what is wrong with it. */
export type JsonReading<Value> = { value: Value } | { fault: string; text: string };

/** `part` is the position of a batch's first criterion, or "overall" without a rubric. */
export const judging = (round: number, part: number | "overall") =>
  `judge ${round}, ${part === "overall" ? part : `from ${part}`}` as const;

/** The probability of a yes, and whether the judge gave it or only the word. Null if it said neither. */
export type YesNoReading = { yes: number; by: "logprobs" | "word" } | null;

/** A question is asked for one `token`, and if that gives no answer, for a whole `reply`. */
export const yesNoKey = (round: number, criterion: number, length: "token" | "reply") =>
  keyOf<YesNoReading>(`judge ${round}, question ${criterion}, ${length}`);

/** Its detail is the text of the reply. */
export const PROMPT_KEY = keyOf<string>("prompt");

export type JsonPurpose = ReturnType<typeof judging> | "rubric" | "tasks";

export const jsonKey = <Value>(purpose: JsonPurpose, repairs: number) =>
  keyOf<JsonReading<Value>>(`${purpose}, try ${repairs}`);
