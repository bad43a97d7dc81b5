/** A stretch of text that comes many times in a row. */
export interface Loop {
  /** Where its first copy begins. */
  start: number;
  period: number;
}

const LEAST_COPIES = 5;
const LEAST_CHARACTERS = 600;
/** Rows, items and strings may rightly repeat, so they get far longer, and must never end. */
const LEAST_DATA_CHARACTERS = 4000;
/** Fewer different letters than this make a rule, padding or a row of numbers, not words. */
const LEAST_LETTERS = 6;
const SLOT_BITS = 12;
const CONTEXT_CHARACTERS = 2000;

/**
 * The first loop in a text, in one pass. The last place where the latest 16 characters were seen
 * suggests a period, which is kept for as long as the text agrees with it.
 */
export function loopIn(text: string, unfinished: boolean): Loop | null {
  if (text.length < LEAST_CHARACTERS) return null;
  const seen = new Int32Array(2 ** SLOT_BITS);
  let hash = 0;
  let period = 0;
  let agreed = 0;
  let inLongString = false;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if ((code === 34 || code === 39) && /^("""|''')$/.test(text.slice(at, at + 3))) {
      inLongString = !inLongString;
    }
    // Each shift pushes two bits out, so the hash forgets a character after 16 more.
    hash = ((hash << 2) + Math.imul(code, 0x9e3779b1)) | 0;
    const slot = Math.imul(hash, 0x85ebca6b) >>> (32 - SLOT_BITS);
    if (period > 0 && code === text.charCodeAt(at - period)) agreed++;
    else [period, agreed] = [seen[slot] ? at - (seen[slot] ?? 0) : 0, 0];
    seen[slot] = at;
    if (agreed + period !== Math.max(LEAST_CHARACTERS, LEAST_COPIES * period)) continue;
    const loop = loopEndingAt(text, at + 1, period);
    if (hasWords(stretchOf(text, loop)) && !inLongString && !isData(text, loop)) return loop;
  }
  if (!unfinished || agreed + period < Math.max(LEAST_DATA_CHARACTERS, LEAST_COPIES * period)) {
    return null;
  }
  const loop = loopEndingAt(text, text.length, period);
  const stretch = stretchOf(text, loop);
  return hasWords(stretch) || /[,\n]/.test(stretch) ? loop : null;
}

function loopEndingAt(text: string, end: number, period: number): Loop {
  let start = end - period;
  while (start > 0 && text[start - 1] === text[start - 1 + period]) start--;
  return { start, period };
}

const stretchOf = (text: string, { start, period }: Loop) => text.slice(start, start + period);

const hasWords = (stretch: string) => new Set(stretch.match(/\p{L}/gu)).size >= LEAST_LETTERS;

/** Rows of a table or a list, or something inside brackets or quotes. */
function isData(text: string, loop: Loop): boolean {
  const stretch = stretchOf(text, loop);
  const twice = stretch + stretch;
  if (/[|\t].*[|\t]|\S,\S|,[ \t]*\n|["'\]})],\s*["'[{(]/.test(twice.replace(/\n\t+/g, "\n"))) {
    // A whole block or call that repeats is a loop, whatever data it holds.
    if (!/```|<\/|\)[ \t]*\n/.test(twice)) return true;
  }
  if (/\n[ \t]*[-*] [^\n]{1,30}\n/.test(twice) && loop.period <= 40) return true;
  if (stretch.includes("\n")) return false;
  const before = text.slice(Math.max(0, loop.start - CONTEXT_CHARACTERS), loop.start + 1);
  const line = before.slice(before.lastIndexOf("\n") + 1).replace(/\\./g, "");
  return line.split('"').length % 2 === 0 || /[=(,:[]\s?'[^']*$/.test(line);
}
