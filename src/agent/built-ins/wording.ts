/** What a model reads of the built-ins that deal with the run's user. */
export const USER_WORDS = {
  askUser: "Asks the user, waits, and returns their reply. Only for what no tool can tell you.",
  replied: (reply: string) => `The user replied: ${JSON.stringify(reply)}`,
  declined: (reason?: string) =>
    `The user declined to answer${reason ? `: ${JSON.stringify(reason)}` : ""}. Do not ask again.`,
  noReply: "The question expired with no reply. Do not ask again, and do not guess the answer.",
};

export type UserWords = typeof USER_WORDS;
