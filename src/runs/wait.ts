import type { Answer, AnsweredBy, Wait } from "../api/waits.ts";
import type { Attempt } from "./attempt.ts";
import type { Entry } from "./journal.ts";

type WithoutId<Each> = Each extends unknown ? Omit<Each, "id"> : never;
export type Question = WithoutId<Wait>;

interface WaitOptions {
  atMostSeconds?: number;
  /** Stored with the question. */
  detail?: unknown;
}

/** An episode that its trainer has abandoned must not stay open for ever. */
const DEFAULT_REPLY_SECONDS = 3600;

export const answerKey = (id: string): string => `answer to ${id}`;

export function answerEntry(id: string, answer: Answer, by?: AnsweredBy): Entry {
  return { event: { type: "wait.ended", id, answer, by } };
}

/** Puts a question to the run's caller. The attempt may end meanwhile, and a later one go on. */
export async function wait(
  attempt: Attempt,
  key: string,
  question: (seq: number) => Question,
  options: WaitOptions = {},
): Promise<Answer> {
  const { record } = attempt;
  const asked =
    record.find(key) ?? ask(attempt, key, question(record.journal.lastSeq + 1), options);
  const answered = await attempt.until(answerKey(idAt(asked.seq)));
  return record.journal.body<"wait.ended">(answered.seq).answer;
}

/** Ends the open waits of an effect that is over, and of the effects within it. */
export function withdrawWaits(attempt: Attempt, key: string): void {
  for (const [id, open] of [...attempt.record.openWaits]) {
    if (open.key.startsWith(`${key} `)) {
      attempt.append(answerKey(id), answerEntry(id, { outcome: "withdrawn" }));
    }
  }
}

function idAt(seq: number): string {
  return `wait_${seq}`;
}

function ask(attempt: Attempt, key: string, question: Question, options: WaitOptions) {
  const { atMostSeconds = Infinity, detail } = options;
  const byDefault = question.kind === "reply" ? DEFAULT_REPLY_SECONDS : Infinity;
  const allowed = attempt.record.settings.config.agent.wait_seconds ?? byDefault;
  const deadline = Math.min(
    Date.now() + 1000 * Math.min(allowed, atMostSeconds),
    question.expires_at ? Date.parse(question.expires_at) : Infinity,
  );
  const expiry = deadline < Infinity && { expires_at: new Date(deadline).toISOString() };
  return attempt.append(key, (seq) => ({
    event: { type: "wait.started", wait: { ...question, ...expiry, id: idAt(seq) } },
    detail,
  }));
}
