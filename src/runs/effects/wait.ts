import type { Answer, AnsweredBy, Wait } from "../../api/waits.ts";
import type { Entry } from "../journal/journal.ts";
import { answerKey, isInside, type Key, type WaitKey, waitIdAt } from "../journal/keys.ts";
import { agentOf } from "../journal/run-store.ts";
import type { Attempt } from "./attempt.ts";

type WithoutId<Each> = Each extends unknown ? Omit<Each, "id"> : never;
export type Question = WithoutId<Wait>;

interface WaitOptions<Detail> {
  atMostSeconds?: number;
  /** Stored with the question. */
  detail?: Detail;
  /** Asked once the wait is stored, on a replay too. True ends it as approved. */
  isOver?: () => Promise<boolean>;
}

/** An episode that its trainer has abandoned must not stay open for ever. */
const DEFAULT_REPLY_SECONDS = 3600;

export function answerEntry(
  id: string,
  answer: Answer,
  by?: AnsweredBy,
): Entry<undefined, "wait.ended"> {
  return { event: { type: "wait.ended", id, answer, by } };
}

/** Puts a question to the run's caller. The attempt may end meanwhile, and a later one go on. */
export async function wait<Detail>(
  attempt: Attempt,
  key: WaitKey<Detail>,
  question: (seq: number) => Question,
  { atMostSeconds = Infinity, detail, isOver }: WaitOptions<Detail> = {},
): Promise<Answer> {
  const asked = await attempt.step(key, () => (seq) => {
    const wait = { ...withExpiry(attempt, question(seq), atMostSeconds), id: waitIdAt(seq) };
    return { event: { type: "wait.started", wait }, detail };
  });
  const id = waitIdAt(asked.seq);
  const isOpen = () => attempt.record.openWaits.has(id);
  if (isOver && isOpen() && (await attempt.work(isOver)) && isOpen()) {
    attempt.append(answerKey(id), answerEntry(id, { outcome: "approved" }));
  }
  return (await attempt.until(answerKey(id))).event.answer;
}

/** Ends the open waits of an effect that is over, and of the effects within it. */
export function withdrawWaits(attempt: Attempt, key: Key): void {
  for (const [id, open] of [...attempt.record.openWaits]) {
    if (isInside(open.started.key ?? "", key)) {
      attempt.append(answerKey(id), answerEntry(id, { outcome: "withdrawn" }));
    }
  }
}

function withExpiry(attempt: Attempt, question: Question, atMostSeconds: number): Question {
  const byDefault = question.kind === "reply" ? DEFAULT_REPLY_SECONDS : Infinity;
  const allowed = agentOf(attempt.record.settings)?.wait_seconds ?? byDefault;
  const deadline = Math.min(
    Date.now() + 1000 * Math.min(allowed, atMostSeconds),
    question.expires_at ? Date.parse(question.expires_at) : Infinity,
  );
  return deadline < Infinity
    ? { ...question, expires_at: new Date(deadline).toISOString() }
    : question;
}
