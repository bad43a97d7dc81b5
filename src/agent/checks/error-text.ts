/** Longer text that merely mentions a failure is more likely a document than a message. */
const MESSAGE_CHARACTERS = 160;

const OPENS_AS_ERROR =
  /^"\W{0,4}(?:(?:\w+ )?(?:\w*error|exception)\s?(?:[:(-]|\d{3})|error \w+ing\b|an? (?:\w+ )?error\b|traceback\b|(?:failed|unable) to\b|(?:could not|couldn't|cannot|can't)\b)/i;
const FAILURE =
  /\b(?:not (?:found|provided|valid|allowed|permitted|authori[sz]ed|supported)|invalid|failed|denied|forbidden|unauthori[sz]ed|does(?: not|n't) exist|no such|missing|is required|timed out)\b/i;
const FAILURE_FIELD =
  /^\{(?:"[^"]*":[^,{[]*,){0,4}"(?:errors?":(?:"[^"]|\{"|\[[^\]]|true)|(?:success|ok)":false|status":"error")/i;

/** Whether a result, given as the start of its JSON, is an error that came as an ordinary value. */
export function looksLikeError(json: string): boolean {
  const isMessage = json.startsWith('"') && json.length <= MESSAGE_CHARACTERS;
  return OPENS_AS_ERROR.test(json) || (isMessage && FAILURE.test(json)) || FAILURE_FIELD.test(json);
}
