import { repeats, tokenise } from "./patterns.ts";

// A native match cannot be interrupted, and `safeLength` has no bound for common patterns, such as
// Zod's for an email address. This follows all the ways through a pattern at once, as a set of
// positions, and so never backtracks. The regular expression engine only tests single characters.

/** A set of positions takes far more memory than the text. */
const LONGEST_TEXT = 200_000;

/** From the positions where a part may begin, those where it may end. */
type Part = (starts: Set<number>, text: string) => Set<number>;

/**
 * Null for a pattern that is malformed or too long, or has a backreference or a lookbehind.
 * `spend` hears of the work, and may throw to stop it.
 */
export function boundedMatcher(
  pattern: string,
  spend: (steps: number) => void,
): ((text: string) => boolean) | null {
  const tokens = tokenise(pattern);
  if (!tokens || tokens.some((token) => /^(?:\\[1-9k]|\(\?<[=!])/.test(token))) return null;
  if (tokens.some((token, at) => token === "(" && tokens[at + 1] === "?")) return null;
  const rest = tokens.values();

  const group = (): Part => {
    let parts: Part[] = [];
    const branches = [parts];
    for (let token = rest.next().value; token && token !== ")"; token = rest.next().value) {
      const range = repeats(token);
      if (range) parts.push(repeated(parts.pop() as Part, range));
      else if (token === "|") {
        parts = [];
        branches.push(parts);
      } else if (/^\(\?[=!]/.test(token)) parts.push(lookahead(group(), token === "(?="));
      else parts.push(token[0] === "(" ? group() : atom(token, spend));
    }
    return (starts, text) => {
      spend(starts.size + 1);
      const endsOf = (branch: Part[]) =>
        branch.reduce((at, part) => (at.size > 0 ? part(at, text) : at), starts);
      return new Set(branches.flatMap((branch) => [...endsOf(branch)]));
    };
  };

  const whole = group();
  return (text) => {
    spend(text.length > LONGEST_TEXT ? Infinity : text.length);
    const starts = new Set([0]);
    let at = 0;
    for (const character of text) {
      at += character.length;
      starts.add(at);
    }
    return whole(starts, text).size > 0;
  };
}

function atom(token: string, spend: (steps: number) => void): Part {
  const one = new RegExp(token, "uy");
  return (starts, text) => {
    spend(starts.size + 1);
    const ends = new Set<number>();
    for (const start of starts) {
      one.lastIndex = start;
      if (one.test(text)) ends.add(one.lastIndex);
    }
    return ends;
  };
}

const lookahead =
  (part: Part, wanted: boolean): Part =>
  (starts, text) =>
    new Set(starts.values().filter((start) => part(new Set([start]), text).size > 0 === wanted));

const repeated =
  (part: Part, { least, most }: { least: number; most: number }): Part =>
  (starts, text) => {
    let latest = starts;
    for (let count = 0; count < least && latest.size > 0; count++) latest = part(latest, text);
    const ends = new Set(latest);
    for (let count = least; count < most && latest.size > 0; count++) {
      latest = part(latest, text).difference(ends);
      for (const end of latest) ends.add(end);
    }
    return ends;
  };
