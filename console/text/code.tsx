import { classHighlighter, highlightCode } from "@lezer/highlight";
import { parser } from "@lezer/python";
import type { ComponentChild } from "preact";
import { useMemo, useState } from "preact/hooks";
import { whole } from "../format.ts";

const HIGHLIGHTED_CHARACTERS = 10_000;
const FIRST_CHARACTERS = 4000;
const MORE_CHARACTERS = 200_000;

function highlight(code: string): ComponentChild {
  if (code.length > HIGHLIGHTED_CHARACTERS) return code;
  const pieces: ComponentChild[] = [];
  try {
    highlightCode(
      code,
      parser.parse(code),
      classHighlighter,
      (text, classes) => pieces.push(classes ? <span class={classes}>{text}</span> : text),
      () => pieces.push("\n"),
    );
    return pieces;
  } catch {
    // Deep nesting overflows the stack.
    return code;
  }
}

interface BlockProps {
  text: string;
  /** JSON reads well as Python too. */
  python?: boolean;
  lines?: number;
  /** For what someone is asked to agree to. */
  whole?: boolean;
  class?: string;
}

/** Text exactly as it is. Only the start of a long one is in the page until more is asked for. */
export function Block({ text, python, lines = 24, whole: all, class: kind = "" }: BlockProps) {
  const [asked, setAsked] = useState(all ? Infinity : 0);
  const shown =
    asked > 0
      ? text.slice(0, asked * MORE_CHARACTERS)
      : text.slice(0, FIRST_CHARACTERS).split("\n", lines).join("\n");
  const content = useMemo(() => (python ? highlight(shown) : shown), [python, shown]);
  const hidden = text.trimEnd().length - shown.length;
  return (
    <div class={`block ${kind}`}>
      <pre>{content}</pre>
      {hidden > 0 && (
        <button type="button" class="more" onClick={() => setAsked(asked + 1)}>
          Show more ({whole(hidden)} characters)
        </button>
      )}
    </div>
  );
}
