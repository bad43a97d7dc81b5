import { useId, useState } from "preact/hooks";
import { useFocus } from "../parts/focus.ts";

/** A text to take elsewhere. Where the page may not use the clipboard, the button selects it. */
export function Copyable(props: { label: string; text: string; focused?: boolean }) {
  const id = useId();
  const input = useFocus(props.focused === true);
  const [copied, setCopied] = useState(false);
  function copy() {
    input.current?.select();
    navigator.clipboard?.writeText(props.text).then(
      () => setCopied(true),
      () => {},
    );
  }
  return (
    <div class="field">
      <label for={id}>{props.label}</label>
      <div class="bar">
        <input ref={input} id={id} class="code" readOnly value={props.text} />
        <button type="button" onClick={copy}>
          {copied ? "Copied" : "Copy"}
        </button>
      </div>
    </div>
  );
}
