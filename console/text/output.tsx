import { useState } from "preact/hooks";
import type { Json } from "../../src/api/json.ts";
import { prettyJson } from "../format.ts";
import { Problem } from "../parts/states.tsx";
import { useAction } from "../requests.ts";
import { Block } from "./code.tsx";
import { Markdown } from "./markdown.tsx";

/** What a run or a step answered: text, or any JSON. */
export function Output({ value }: { value: Json }) {
  const [raw, setRaw] = useState(false);
  const [copied, setCopied] = useState(false);
  const { error, run } = useAction();
  const isText = typeof value === "string";
  const text = isText ? value : prettyJson(value);

  async function copy() {
    if (!isSecureContext) {
      setRaw(true);
      throw new Error(
        "A page that is not served over HTTPS may not copy. Select the text instead.",
      );
    }
    await navigator.clipboard.writeText(text);
    setCopied(true);
  }

  return (
    <div class="output">
      {isText && !raw ? <Markdown text={text} /> : <Block text={text} python={!isText} />}
      <div class="bar">
        <button
          type="button"
          class="quiet"
          onClick={() => run(copy)}
          onBlur={() => setCopied(false)}
        >
          {copied ? "Copied" : "Copy"}
        </button>
        {isText && (
          <button type="button" class="quiet" onClick={() => setRaw(!raw)}>
            {raw ? "Formatted" : "Raw"}
          </button>
        )}
      </div>
      <Problem error={error} />
    </div>
  );
}
