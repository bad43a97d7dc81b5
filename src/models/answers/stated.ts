/** The part of a reply that gives its answer. */
export interface Stated {
  text: string;
  /** Whether the reply itself pointed to it, with a box or with words such as "the answer is". */
  marked: boolean;
}

/** An answer comes at the end, so a longer reply is read from there. */
const READ_CHARACTERS = 20_000;
const BOX = /\\(?:boxed|fbox)\s{0,3}\{/g;
const MARKER =
  /\b(?:answer|correct (?:option|choice))[*_]{0,2}(?: is\b[*_]{0,2}:?| ?[:：])|^#### (?=[-$\d])|<answer>/gim;

export function statedAnswer(reply: string): Stated {
  const text = reply.slice(-READ_CHARACTERS).trim();
  const box = [...text.matchAll(BOX)].at(-1);
  const boxed = box && braced(text, box.index + box[0].length);
  if (boxed) return { text: boxed.trim(), marked: true };
  const marker = [...text.matchAll(MARKER)].at(-1);
  const rest = marker && text.slice(marker.index + marker[0].length).replace(/^[\s*]+/, "");
  if (!rest) return { text, marked: false };
  const [statement = ""] = rest.split(/^(?:\\\[|\$\$)/.test(rest) ? "\n\n" : /\n|<\/answer>/, 1);
  return { text: statement.trim(), marked: true };
}

/** The text from `start` to the brace that closes the one before it. */
function braced(text: string, start: number): string | undefined {
  let depth = 1;
  for (let at = start; at < text.length; at++) {
    if (text[at] === "\\") at++;
    else if (text[at] === "{") depth++;
    else if (text[at] === "}" && --depth === 0) return text.slice(start, at);
  }
  return undefined;
}
