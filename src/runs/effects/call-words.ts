import { IN_DOUBT } from "../../api/tool-source.ts";

type Names = { server: string; tool: string };

const notMade = ({ server, tool }: Names) => `${server}/${tool} was not made`;

/** Why a call has no result. A prompt version names its set, so these are never edited. */
export const CALL_WORDS = {
  /** Both refusals say this. In a cell's output, it shows that the model was told. */
  notMade,
  expired: (call: Names) => `The call to ${notMade(call)}: its approval expired.`,
  denied: (call: Names, reason: string | undefined) =>
    `The call to ${notMade(call)}: the user denied it.${reason ? ` The reason: ${reason}` : ""}`,
  no_user: (call: Names) =>
    `The call to ${notMade(call)}: that server is called as a user, and this run has none. It must be started with a "user".`,
  not_authorized: (call: Names) =>
    `The call to ${notMade(call)}: the user has not connected their account on that server.`,
  lostInRestart: ({ server, tool }: Names) =>
    `The outcome of this call to ${server}/${tool} is unknown: Baton restarted after sending it. It ${IN_DOUBT}, so check before calling it again.`,
  tooManyQuestions: (rounds: number) => `The server asked more than ${rounds} rounds of questions.`,
  noFunction: (name: string) => `There is no function ${JSON.stringify(name)}.`,
  eachArgumentOnce: (name: string, parameters: string[]) =>
    `${name} takes each of these arguments once: (${parameters.join(", ")}).`,
};

export type CallWords = typeof CALL_WORDS;
