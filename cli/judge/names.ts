import { InvalidArgumentError } from "commander";

/** The ways of judging that are compared. */
export const JUDGES = ["rubric", "generic", "yes-no"] as const;
export type JudgeName = (typeof JUDGES)[number];

export function judgeNames(text: string): JudgeName[] {
  const names = new Set(text.split(",").map((name) => name.trim()));
  const known = JUDGES.filter((name) => names.has(name));
  if (known.length === names.size) return known;
  throw new InvalidArgumentError(`Give some of ${JUDGES.join(",")}.`);
}
