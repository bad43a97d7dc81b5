import * as z from "zod";
import { BatonError, errorBodyOf } from "../api/errors.ts";
import { rounded } from "../api/exact-json.ts";
import { GRADE_LIMITS, type Grade } from "../api/grades.ts";
import type { Json } from "../api/json.ts";
import type { ToolCall } from "../api/servers.ts";
import { clipEnd, textOf } from "../api/text.ts";
import type { Effects } from "../runs/effects/effects.ts";
import type { Change } from "../runs/journal/keys.ts";
import type { RunView } from "../runs/journal/run-record.ts";
import { compareCalls } from "./calls.ts";
import type { Verdict } from "./verdict.ts";

/** Gives the verdict on what a run had done by the end of a conductor's round, or by its own end. */
type Inspection = (round?: number) => Promise<Verdict>;

/** Undefined for a grade that looks at the answer. */
export function inspectionOf(
  effects: Effects,
  record: RunView,
  { calls, verify }: Grade,
): Inspection | undefined {
  if (verify) return () => askVerifier(effects, verify);
  if (!calls) return undefined;
  let changes: Promise<Change[]> | undefined;
  return async (upTo = Infinity) => {
    changes ??= effects.classifiedChanges(record);
    try {
      const all = await changes;
      if (all.some((change) => !change.arguments)) {
        const message = `The run's calls hold over ${GRADE_LIMITS.changeCharacters} characters, too many to compare. Grade it with "verify".`;
        throw new BatonError("too_large", message);
      }
      return compareCalls(
        calls,
        all.filter(({ round = 0 }) => round <= upTo),
      );
    } catch (error) {
      return { score: null, error: errorBodyOf(error) };
    }
  };
}

async function askVerifier(effects: Effects, verify: ToolCall): Promise<Verdict> {
  const result = await effects.taskCall("verify", verify);
  const fail = (what: string): Verdict => ({
    score: null,
    error: { code: "verify_failed", message: `${verify.server}/${verify.tool} ${what}` },
  });
  if ("error" in result) return fail(`gave no verdict. ${result.error}`);
  const given = clipEnd(JSON.stringify(result.value), 200);
  return (
    readVerdict(result.value) ??
    fail(`gave ${given}. It must give a boolean, a number from 0 to 1, or {score, reason}.`)
  );
}

const Score = z.union([z.boolean(), z.number().min(0).max(1)]).transform(Number);
const Stated = z.union([
  Score.transform((score) => ({ score, reason: undefined })),
  z.object({ score: Score, reason: z.unknown().optional() }),
]);
/** `structuredContent` must be an object, so MCP's Python SDK puts any other result in one. */
const Given = z.union([
  Stated,
  z.strictObject({ result: Stated }).transform(({ result }) => result),
]);

export function readVerdict(value: Json): Verdict | undefined {
  const { data } = Given.safeParse(rounded(value));
  if (!data) return undefined;
  const reason = clipEnd(textOf((data.reason ?? "") as Json), GRADE_LIMITS.reasonCharacters);
  return { score: data.score, ...(reason && { reason }) };
}
