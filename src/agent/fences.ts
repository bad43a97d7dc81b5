const OPENER = /^([ \t]*)(`{3,}|~{3,})[ \t]*([\w+#-]*)[^`]*$/;
/** Small models often open a block at the end of a sentence. */
const OPENER_AFTER_TEXT = /^()[^`]*(`{3})(python3?|py)$/i;
const LONGEST_OPENER = 1000;
const PYTHON = /^(python3?|py)$/i;
/** What is left of a closing fence or tag when an endpoint stops on it. */
const PARTIAL_CLOSER = /^(`{1,2}|<\/\w*>?)$/;
const QUOTES = /\\.|"""|'''|["'#]/g;

interface Block {
  indent: string;
  fence: string;
  python: boolean;
  lines: string[];
  /** The triple quote that is open at the end of `lines`. A fence inside it is text. */
  quote: string | null;
}

/** The fenced Python blocks of a reply as one cell, or null if it has none. */
export function cellOf(reply: string): string | null {
  const blocks: Block[] = [];
  let open: Block | null = null;
  for (const line of reply.trimEnd().split(/\r\n?|\n/)) {
    if (!open) {
      open = opening(line.trimEnd());
      if (open?.python) blocks.push(open);
    } else if (closes(open, line.trim())) open = null;
    else {
      open.lines.push(line.startsWith(open.indent) ? line.slice(open.indent.length) : line);
      if (open.python) open.quote = quoteAfter(line, open.quote);
    }
  }
  if (open) dropPartialCloser(open.lines);
  return blocks.length > 0 ? blocks.map((block) => block.lines.join("\n")).join("\n") : null;
}

function opening(line: string): Block | null {
  if (line.length > LONGEST_OPENER) return null;
  const [, indent = "", fence, language = ""] =
    OPENER.exec(line) ?? OPENER_AFTER_TEXT.exec(line) ?? [];
  return fence ? { indent, fence, python: PYTHON.test(language), lines: [], quote: null } : null;
}

function closes({ fence, quote }: Block, line: string): boolean {
  return quote === null && line.startsWith(fence) && line === fence.charAt(0).repeat(line.length);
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

function dropPartialCloser(lines: string[]): void {
  const last = lines.pop();
  if (last !== undefined && !PARTIAL_CLOSER.test(last.trim())) lines.push(last.replace(/```$/, ""));
}
