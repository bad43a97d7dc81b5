import { hashJson } from "../../api/hash.ts";

// A run's id begins with a stem, which is a digest of the id of the user's message, and ends with a
// count of the times that the message was run before. So a resent message finds its run, and a
// regenerated one is known by its stem. Any other run's id is as good as a random stem and count.

const STEM = 24;
const STORED_MESSAGE = /^baton_([0-9a-f]{24})$/;

export const stemOf = (run: string) => run.slice("run_".length, "run_".length + STEM);

/** The id of a user's message in a history. The browser's own id for it is not kept. */
export const messageIdOf = (run: string) => `baton_${stemOf(run)}`;

export const isFromHistory = (message: string) => STORED_MESSAGE.test(message);

export function firstRunOf(message: string): string {
  return `run_${STORED_MESSAGE.exec(message)?.[1] ?? hashJson(message, STEM)}00000000`;
}

export function nextRunOf(run: string): string {
  const count = (Number.parseInt(run.slice(-8), 16) + 1) >>> 0;
  return `run_${stemOf(run)}${count.toString(16).padStart(8, "0")}`;
}
