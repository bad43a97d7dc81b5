/** Code that a reply sets apart from its prose. */
export interface Block {
  /** In lower case. Empty if the block names none. */
  language: string;
  code: string;
  /** Where the text goes on after it. */
  end: number;
  closed: boolean;
}

export const PYTHON = /^(i?python3?|py3?)$/;
/** The model's way to show code to the user. */
export const EXAMPLE = /^py(thon)?[-_]example$/;
/** Gemma's name for code that calls tools, and what other models make of it. */
export const TOOL_CODE = /^tool[-_]?(code|calls?|use)$/;

/** Where a block may open: at the start of a line or, as small models do, after a sentence. */
export const FENCE_OPENER =
  /^[ \t]{0,40}(?:`{3,40}|~{3,40})[^`\n]{0,1000}$|```(?:python3?|py|py-example|tool_code)[ \t\r]*$|```python3?[ \t][^`\n]+```[ \t\r]*$/;
const OPENER_PARTS = /^([ \t]*)(`+|~+)[ \t]*([\w+#-]*)(.*)/;
/** What is left of a closing fence or tag when an endpoint stops on it. */
const PARTIAL_CLOSER = /^(`{1,2}|<\/\w*>?)$/;
const QUOTES = /\\.|"""|'''|["'#]/g;

/** Reads the block whose `opener`, a match of FENCE_OPENER, is at `start`. */
export function fencedBlock(text: string, start: number, opener: string): Block {
  const [, indent = "", fence = "", name = "", rest = ""] = OPENER_PARTS.exec(opener) ?? [];
  const language = name.toLowerCase();
  let end = start + opener.length;
  if (rest.includes(fence) && fence === "```") {
    return { language, code: rest.trim().slice(0, -fence.length).trim(), end, closed: true };
  }
  const python = [PYTHON, EXAMPLE, TOOL_CODE].some((kind) => kind.test(language));
  const lines: string[] = [];
  /** The triple quote that is open at the end of `lines`. A fence inside it is text. */
  let quote: string | null = null;
  const lineBreak = /(?:\r\n?|\n)([^\r\n]*)/g;
  lineBreak.lastIndex = end;
  for (let match = lineBreak.exec(text); match; match = lineBreak.exec(text)) {
    const [, whole = ""] = match;
    const line = whole.startsWith(indent) ? whole.slice(indent.length) : whole;
    end = lineBreak.lastIndex;
    const bare = line.trim();
    if (quote === null && bare.startsWith(fence) && bare === fence.charAt(0).repeat(bare.length)) {
      return { language, code: lines.join("\n"), end, closed: true };
    }
    if (python) quote = quoteAfter(line, quote);
    if (python && quote === null && bare.endsWith(fence) && !bare.includes("#")) {
      lines.push(line.trimEnd().slice(0, -fence.length));
      return { language, code: lines.join("\n"), end, closed: true };
    }
    lines.push(line);
  }
  while (lines.at(-1)?.trim() === "") lines.pop();
  if (PARTIAL_CLOSER.test(lines.at(-1)?.trim() ?? "")) lines.pop();
  return { language, code: lines.join("\n"), end: text.length, closed: false };
}

function quoteAfter(line: string, before: string | null): string | null {
  let quote = before;
  for (const [token] of line.matchAll(QUOTES)) {
    if (quote === null && token === "#") break;
    if (quote === null && !token.startsWith("\\")) quote = token;
    else if (quote !== null && token.startsWith(quote)) quote = null;
  }
  return quote?.length === 3 ? quote : null;
}
