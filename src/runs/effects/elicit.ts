import type { CallOptions, Elicitation, ElicitationAnswer } from "../../api/tool-source.ts";
import type { Answer } from "../../api/waits.ts";
import { questionKey } from "../journal/keys.ts";
import type { Attempt } from "./attempt.ts";
import { wait } from "./wait.ts";

type Names = { server: string; tool: string };

/** An outgoing request keeps an object in memory for 15 minutes at most. */
const HELD_SECONDS = 600;

/** Questions that came as a call's result. Nothing is open, so the object may sleep on them. */
export async function answerAll(
  attempt: Attempt,
  key: string,
  names: Names,
  questions: Record<string, Elicitation>,
): Promise<Record<string, ElicitationAnswer>> {
  const answers = Object.entries(questions).map(async ([name, question], index) => {
    const answer = await wait(attempt, questionKey(key, index), () => describe(names, question));
    return [name, translate(answer)] as const;
  });
  return Object.fromEntries(await Promise.all(answers));
}

/** Questions in the middle of a call, which stays open for the answer. */
export function holdingElicit(attempt: Attempt, key: string, names: Names): CallOptions["elicit"] {
  let count = 0;
  return async (question) => {
    const waitKey = questionKey(key, count++);
    const options = { atMostSeconds: HELD_SECONDS };
    const asked = () => wait(attempt, waitKey, () => describe(names, question), options);
    return translate(await attempt.hold(asked));
  };
}

function describe(names: Names, question: Elicitation) {
  return { kind: "elicitation" as const, ...names, ...question };
}

function translate(answer: Answer): ElicitationAnswer {
  if (answer.outcome === "approved") return { action: "accept", content: answer.content };
  return { action: answer.outcome === "denied" ? "decline" : "cancel" };
}
