import type { Json } from "../../src/api/json.ts";

/** The names that a task's text goes by, the first that is there taking precedence. */
export const INPUT_NAMES = ["input", "task", "question", "prompt", "problem"];

/** A field's name, as it is looked up: "Expected Output" and "expectedOutput" are expected_output. */
export function fieldName(written: string): string {
  return written
    .trim()
    .replace(/[\s-]+|(?<=[a-z])(?=[A-Z][a-z])/g, "_")
    .toLowerCase();
}

export interface Row {
  line: number;
  /** By `fieldName`. Empty ones are left out. */
  fields: Map<string, Json>;
  setRubric(rubric: Json): void;
}

/** A task file in any format. What is not changed is written back as it was read. */
export interface Sheet {
  rows: Row[];
  /** Only CSV has one. */
  delimiter?: string;
  append(input: string): void;
  text(): string;
}

export function fieldsOf(entries: [string, Json][]): Row["fields"] {
  const filled = entries.filter(([, value]) =>
    typeof value === "string" ? value.trim() : value !== null,
  );
  return new Map(filled.map(([name, value]) => [fieldName(name), value]));
}

export function newlineOf(text: string): string {
  return /\r\n?|\n/.exec(text)?.[0] ?? "\n";
}
