// This imports no schema, so that the console can use it without bundling Zod.

/** A session whose name begins so is erased after 7 idle days, if its tenant would keep it longer. */
export const TEMPORARY_PREFIX = "temp:";

/** Each replay has a session of its own, which lists leave out. Its workers' names begin so too. */
export const REPLAY_PREFIX = `${TEMPORARY_PREFIX}replay:`;
export const isReplaySession = (name: string): boolean => name.startsWith(REPLAY_PREFIX);
