import { BatonError, isBatonError } from "../api/errors.ts";
import type { Candidate, Message, Reply } from "../models/chat.ts";
import { CLIPPING, untilItFits } from "../models/overflow.ts";
import type { Effects } from "../runs/effects/effects.ts";
import { endpointOf } from "../runs/journal/run-store.ts";
import { roomOf } from "./ask-json.ts";
import { type YesNoReading, yesNoKey } from "./keys.ts";

/** Some providers refuse to list more. */
const TOP_LOGPROBS = 5;
/** If yes and no are together less likely than this, the model was about to say something else. */
const LEAST_MASS = 0.1;
const LENGTHS = {
  token: { maxTokens: 1, topLogprobs: TOP_LOGPROBS },
  reply: { grammar: 'root ::= "Yes" | "No"' },
};

export interface YesNoAnswer {
  /** Its probability. */
  yes: number;
  reason: string;
}

export interface YesNoRequest {
  endpoint: string;
  round: number;
  questions: string[];
  /** Gives what writes the prompt of any of the questions, within `room` tokens. */
  prompt(room: number): (question: string) => Message[];
}

/**
 * Scores each question by the probability of "yes" as the reply's first token. An endpoint that
 * cannot answer in one token, such as one that reasons first, is scored by the word that it writes.
 * The questions go one after another, so that each finds the record in the endpoint's cache.
 */
export async function askYesNo(
  effects: Effects,
  { endpoint, round, questions, prompt }: YesNoRequest,
): Promise<YesNoAnswer[]> {
  const room = roomOf(effects, endpoint);
  const ask = async (question: string, at: number, length: keyof typeof LENGTHS) => {
    const send = () =>
      effects.ask(yesNoKey(round, at, length), {
        model: { endpoint },
        place: {},
        judging: true,
        request: () => ({ messages: prompt(room.tokens)(question), ...LENGTHS[length] }),
        interpret: (reply) => ({ decision: read(reply) }),
      });
    return (await untilItFits(CLIPPING, room, async () => ({ ...room, send }))).detail;
  };

  const { protocol = "openai" } = endpointOf(effects.settings, endpoint);
  let byToken = protocol === "openai";
  const answers: YesNoAnswer[] = [];
  for (const [at, question] of questions.entries()) {
    const first: YesNoReading = byToken
      ? await ask(question, at, "token").catch(nullIfRefused)
      : null;
    byToken = first !== null;
    const reading = first ?? (await ask(question, at, "reply"));
    if (!reading) {
      const message = `The endpoint "${endpoint}" answered a question with neither yes nor no. Use a stronger model, set its constrained_decoding, or raise its max_output_tokens.`;
      throw new BatonError("endpoint_rejected", message);
    }
    answers.push({ yes: reading.yes, reason: reasonFor(reading) });
  }
  return answers;
}

function nullIfRefused(error: unknown): null {
  if (isBatonError(error, "endpoint_rejected")) return null;
  throw error;
}

function reasonFor({ yes, by }: NonNullable<YesNoReading>): string {
  if (by === "logprobs") return `The probability of yes is ${yes.toFixed(3)}.`;
  return `The judge said ${yes ? "yes" : "no"}, and gave no probabilities.`;
}

function read({ text, candidates = [] }: Reply): YesNoReading {
  const yes = probabilityOfYes(candidates);
  if (yes !== null) return { yes, by: "logprobs" };
  const word = /^\W{0,20}(?:answer\W{1,8})?(yes|no)\b/i.exec(text)?.[1];
  return word ? { yes: Number(word.toLowerCase() === "yes"), by: "word" } : null;
}

/** Against "no" alone, with each word's spellings added up. */
function probabilityOfYes(candidates: Candidate[]): number | null {
  const chances = (word: RegExp) =>
    candidates
      .filter(({ token }) => word.test(token))
      .map(({ logprob }) => Math.exp(Math.min(0, logprob)));
  const sum = (values: number[]) => values.reduce((all, one) => all + one, 0);
  const [yes, no, all] = [
    sum(chances(/^[\W▁Ġ]*yes\W*$/i)),
    sum(chances(/^[\W▁Ġ]*no\W*$/i)),
    chances(/^/),
  ];
  if (yes + no < LEAST_MASS) return null;
  // A word that is not listed gets the most that it can have, so that sure answers still differ.
  const rarest = all.reduce((least, one) => Math.min(least, one), Math.max(0, 1 - sum(all)));
  const unlisted = Math.min(rarest, (yes + no) / 2);
  return (yes || unlisted) / ((yes || unlisted) + (no || unlisted));
}
