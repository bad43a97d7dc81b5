// Models were trained on prompts that Python wrote, so values are spelled as Python spells them.

/** As `json.dumps` with `ensure_ascii=False`. */
export function dumps(value: unknown): string {
  return JSON.stringify(value, null, 1).replace(/(,?)\n */g, (_, comma) => comma && ", ");
}

/** As `repr` of what `json.loads` makes of the value's JSON. */
export function repr(value: unknown): string {
  if (typeof value === "string") return quoted(value);
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number") {
    const tiny = value !== 0 && Math.abs(value) < 1e-4;
    return tiny ? value.toExponential().replace(/e-(\d)$/, "e-0$1") : String(value);
  }
  if (value === null || value === undefined) return "None";
  if (Array.isArray(value)) return `[${value.map(repr).join(", ")}]`;
  const members = Object.entries(value).filter(([, member]) => member !== undefined);
  return `{${members.map(([key, member]) => `${quoted(key)}: ${repr(member)}`).join(", ")}}`;
}

const ESCAPES: Record<string, string> = { "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function quoted(text: string): string {
  const body = text.replace(/(?! )[\\\p{C}\p{Z}]/gu, (one) => ESCAPES[one] ?? byNumber(one));
  if (text.includes("'") && !text.includes('"')) return `"${body}"`;
  return `'${body.replaceAll("'", "\\'")}'`;
}

function byNumber(character: string): string {
  const hex = (character.codePointAt(0) ?? 0).toString(16);
  if (hex.length <= 2) return `\\x${hex.padStart(2, "0")}`;
  return hex.length <= 4 ? `\\u${hex.padStart(4, "0")}` : `\\U${hex.padStart(8, "0")}`;
}

/** As `strftime` in English, for the codes that chat templates use. It reads the time in UTC. */
export function strftime(time: Date, format: string): string {
  const iso = time.toISOString();
  const month = time.toLocaleString("en-US", { month: "long", timeZone: "UTC" });
  const fields: Record<string, string> = {
    Y: iso.slice(0, 4),
    m: iso.slice(5, 7),
    d: iso.slice(8, 10),
    H: iso.slice(11, 13),
    M: iso.slice(14, 16),
    B: month,
    b: month.slice(0, 3),
    "%": "%",
  };
  return format.replace(/%(.)/g, (code, letter) => fields[letter] ?? code);
}
