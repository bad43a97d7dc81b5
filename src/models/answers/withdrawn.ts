/** A reply takes its answer back near its end, so only so many parts are read. */
const READ = { parts: 30, characters: 4_000 };

const PART_END = /(?<=[.!?])\s+|[\n—]|; |,? but\b/i;
const FILLER = String.raw`[\s*_]*(?:(?:actually|however|wait|no|oh|oops|hmm|sorry|so|but|unfortunately|on second thoughts?|in fact|I['’]m sorry)\b[\s,.:!]*){0,4}`;
const NOT = "(?: not|n['’]t)";
const WRONG = `(?:(?:is|was|['’]s) ?(?:wrong|incorrect|a mistake|not (?:right|correct|it|the answer))|(?:is|was)n['’]t (?:right|correct|it|the answer))`;
const UNABLE = `(?:(?:could${NOT}|cannot|can['’]t|(?:(?:was|were|am|are) )?(?:unable|not able) to|(?:was|were)n['’]t able to|failed to|(?:do|did)${NOT} (?:know|think|believe))\\b)`;
const I = `(?:I|we)(?:['’](?:m|re))? (?:really |still |actually )?`;

/** Takes back what was said just before: "Actually, that's wrong." */
const RETRACTION = new RegExp(
  `^${FILLER}(?:(?:that|this)(?: answer)? ?${WRONG}|(?:scratch|ignore|disregard|forget) that|I (?:take (?:that|it) back|retract (?:that|it|my answer)|was (?:wrong|mistaken)))(?=[,.:!*_]|\\s*$)`,
  "i",
);
/** Takes back all that was said: "I don't know." */
const SURRENDER = new RegExp(
  `^${FILLER}${I}${UNABLE}(?: (?:tell|say|answer|determine|find|give))?(?: (?:the|an) answer)?[\\s.!*_]*$`,
  "i",
);
/** What a part names only to deny it: "I could not refund the 32 euros", "not 32", "B is wrong". */
const DENIALS = [
  `(?:^|[,:] )${FILLER}(?:${I})?${UNABLE}.*?(?=[,:] |\\b(?:so|and|thus|therefore|because|since)\\b|$)`,
  `(?:\\bnot|n['’]t|\\brather than|\\binstead of) (?:be |equal to |option )?[^\\s,:]+`,
  `\\S{1,100} ${WRONG}[.!*_]*$`,
].map((source) => new RegExp(source, "gi"));

/**
 * Whether a reply that names an answer does not stand by it. `states` says whether a piece of
 * text names that answer, and the last piece that does is the one that counts. It knows common
 * English wordings, and takes any other as standing.
 */
export function isWithdrawn(reply: string, states: (text: string) => boolean): boolean {
  const parts = reply.slice(-READ.characters).split(PART_END).slice(-READ.parts);
  let [retracted, surrendered] = [false, false];
  for (const part of parts.map((text) => text.trim()).reverse()) {
    if (states(part)) return retracted || surrendered || !states(withoutDenials(part));
    if (SURRENDER.test(part)) surrendered = true;
    else if (RETRACTION.test(part)) retracted = true;
    // A retraction is of the nearest claim before it, and "Hmm." or "Let me check." makes none.
    else if (/\d|\b(?:is|are|be|says?)\b/.test(part)) retracted = false;
  }
  return false;
}

/** An expected answer such as "not found" is no denial when a reply gives it. */
export function readsAsDenial(text: string): boolean {
  const start = text.slice(0, READ.characters);
  return withoutDenials(start) !== start || SURRENDER.test(start) || RETRACTION.test(start);
}

function withoutDenials(text: string): string {
  return DENIALS.reduce((rest, denial) => rest.replace(denial, " "), text);
}
