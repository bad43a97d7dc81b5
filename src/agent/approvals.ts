/** Whether a `server/tool` pattern, in which `*` is any text, matches. Letter case is ignored. */
export function needsApproval(patterns: string[], spellings: string[]): boolean {
  return patterns.some((pattern) =>
    spellings.some((name) => matches(pattern.toLowerCase().split("*"), name.toLowerCase())),
  );
}

/** Takes each literal part at its first place, so no pattern makes it backtrack. */
function matches(parts: string[], name: string): boolean {
  const [first = "", ...rest] = parts;
  const last = rest.pop();
  if (last === undefined) return name === first;
  if (!name.startsWith(first)) return false;
  let at = first.length;
  for (const part of rest) {
    const found = name.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return name.endsWith(last) && name.length - last.length >= at;
}
