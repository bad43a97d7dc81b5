import { BatonError, isBatonError } from "../api/errors.ts";

/** How a prompt is made smaller after an endpoint has said that it does not fit. */
interface Shrinking {
  /** Of the prompt that was refused. */
  share: number;
  times: number;
  /** What the caller is told when the last one is refused too. */
  advice: string;
}

/** A conversation goes on, and what it drops is lost for good, so it shrinks in small steps. */
export const COMPACTING: Shrinking = {
  share: 0.7,
  times: 5,
  advice:
    "Even compacted, the prompt does not fit. Shorten the input or the instructions, load tools on demand, or use a larger context.",
};

/** A prompt that is written for one request. */
export const CLIPPING: Shrinking = {
  share: 0.5,
  times: 3,
  advice: "Even clipped, the prompt does not fit. Use a larger context.",
};

/** The tokens for the next try, after `earlier` smaller ones. Null if there is to be none. */
export function roomAfterOverflow(how: Shrinking, refused: number, earlier: number): number | null {
  return earlier < how.times ? Math.floor(how.share * refused) : null;
}

/**
 * Sends smaller and smaller requests until one fits. `prepare` writes one within `room.tokens`,
 * which stays lowered for the requests that follow.
 */
export async function untilItFits<Result>(
  how: Shrinking,
  room: { tokens: number },
  prepare: (lastTry: boolean) => Promise<{ tokens: number; send(): Promise<Result> }>,
): Promise<Result> {
  for (let overflows = 0; ; overflows++) {
    const { tokens, send } = await prepare(overflows === how.times);
    try {
      return await send();
    } catch (error) {
      if (!isBatonError(error, "context_overflow")) throw error;
      const smaller = roomAfterOverflow(how, Math.min(tokens, room.tokens), overflows);
      if (smaller === null) throw new BatonError(error.code, `${how.advice} ${error.message}`);
      room.tokens = smaller;
    }
  }
}
