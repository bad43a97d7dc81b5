/** A shorter value, such as `1` or `eu`, is no secret, and hiding it would blot out the message. */
const SECRET_CHARACTERS = 4;
/** A shorter variable, such as "true", is a setting, and hiding it would blot out the message. */
const VARIABLE_CHARACTERS = 8;
/** A longer secret is found only by its usual spellings, since a pattern's size is limited. */
const PATTERN_CHARACTERS = 2048;
/** Encoders of JSON and of URLs each escape their own choice of these. */
const SOMETIMES_ESCAPED = /[+/=&<>']/;

/** Hides secrets, however they are escaped. Do it before text is cut, so that no half of one stays. */
export function redact(text: string, secrets: Iterable<string>): string {
  const spellings = [...secrets]
    .filter((secret) => secret.length >= SECRET_CHARACTERS)
    .flatMap((secret) => [
      secret,
      unescape(secret),
      // A key that was pasted into a query with its plus signs is read with spaces.
      secret.replaceAll(" ", "+"),
      encodeURIComponent(secret.toWellFormed()),
      JSON.stringify(secret).slice(1, -1),
    ]);
  return [...new Set(spellings)]
    .sort((a, b) => b.length - a.length)
    .reduce((rest, secret) => rest.replaceAll(patternOf(secret), "[redacted]"), text);
}

/** What an error from the Worker's own code must not repeat of its bindings. */
export function secretsIn(env: object): string[] {
  return Object.values(env).filter(
    (value) => typeof value === "string" && value.length >= VARIABLE_CHARACTERS,
  );
}

function patternOf(secret: string): string | RegExp {
  if (!SOMETIMES_ESCAPED.test(secret) || secret.length > PATTERN_CHARACTERS) return secret;
  const source = secret.replace(/[ -/:-@[-^`{-~]/g, (character) => {
    const hex = character.charCodeAt(0).toString(16);
    if (!SOMETIMES_ESCAPED.test(character)) return `\\x${hex}`;
    return `(?:\\\\?\\x${hex}|(?:%|\\\\u00)(?:${hex}|${hex.toUpperCase()}))`;
  });
  return new RegExp(source, "g");
}
