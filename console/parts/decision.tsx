import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { GESTURE_MS } from "../../client/text.ts";

// When one question is answered, the next slides under the pointer. So all the decision buttons of
// the page rest for a moment whenever one of them comes, goes or is pressed.

const listeners = new Set<(resting: boolean) => void>();
let timer: ReturnType<typeof setTimeout> | undefined;

function rest(): void {
  clearTimeout(timer);
  timer = setTimeout(() => {
    timer = undefined;
    for (const listener of listeners) listener(false);
  }, GESTURE_MS);
  for (const listener of listeners) listener(true);
}

/** A button whose effect cannot be undone. Without `onClick`, it submits its form. */
export function DecisionButton(props: {
  busy: boolean;
  class?: string;
  form?: string;
  onClick?(): void;
  children: ComponentChildren;
}) {
  const { busy, onClick, ...shown } = props;
  const [resting, setResting] = useState(true);
  useLayoutEffect(() => {
    listeners.add(setResting);
    rest();
    return () => {
      listeners.delete(setResting);
      rest();
    };
  }, []);

  // Enter in a form's field comes here too, as a click on its first submit button.
  function press(event: MouseEvent) {
    const ignored = timer !== undefined || event.detail > 1;
    rest();
    if (ignored) event.preventDefault();
    else onClick?.();
  }

  const type = onClick ? "button" : "submit";
  return <button {...shown} type={type} aria-disabled={busy || resting} onClick={press} />;
}
