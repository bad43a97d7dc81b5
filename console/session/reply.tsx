import { Fold } from "../parts/folding.tsx";
import { Block } from "../text/code.tsx";
import type { Reply } from "./views.ts";

const LIVE_CHARACTERS = 3900;
/** An unclosed block runs to the end, so the search never goes back. */
const PYTHON_BLOCK = /```(?:python3?|py)\b[ \t]*\n?(.*?)(?:\n?```|$)/is;

function tail(text: string): string {
  return text.length > LIVE_CHARACTERS ? `…${text.slice(-LIVE_CHARACTERS)}` : text;
}

/** With `codeRan`, its Python is left to the cell that follows. */
export function ReplyText({ reply, codeRan }: { reply: Reply; codeRan?: boolean }) {
  const { live, reasoning } = reply;
  const parts = (live ? tail(reply.text) : reply.text)
    .split(PYTHON_BLOCK, 40)
    .map((text, at) => ({ at, text: text.trim(), python: at % 2 === 1 }))
    .filter(({ text, python }) => text && !(python && codeRan));
  if (parts.length === 0 && !reasoning) return null;
  return (
    <div class={live ? "reply live" : "reply"}>
      {reasoning && (
        <Fold class="aside" summary={live && !reply.text ? "Reasoning…" : "Reasoning"}>
          <Block text={reasoning} class="plain" lines={200} />
        </Fold>
      )}
      {parts.map(({ at, text, python }) => (
        <Block key={at} text={text} python={python} class={python ? "" : "plain"} lines={200} />
      ))}
    </div>
  );
}
