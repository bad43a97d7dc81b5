import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { DecisionButton } from "../parts/decision.tsx";
import { Problem } from "../parts/states.tsx";
import { useAction } from "../requests.ts";

interface Props {
  /** The text of both buttons. */
  verb: string;
  /** What it is done to. */
  object: string;
  /** The buttons name the object too. */
  whole?: boolean;
  act(): Promise<unknown>;
  /** What follows from it. */
  children: ComponentChildren;
}

const textOf = ({ verb, object, whole }: Props) => (whole ? `${verb} ${object}` : verb);

/** A button that asks before it acts. A refusal is shown in the question. */
export function Confirm(props: Props) {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <button
        type="button"
        aria-label={`${props.verb} ${props.object}`}
        onClick={() => setAsking(true)}
      >
        {textOf(props)}
      </button>
      {asking && <Question {...props} closed={() => setAsking(false)} />}
    </>
  );
}

function Question(props: Props & { closed(): void }) {
  const { verb, object, act, children, closed } = props;
  const id = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const { busy, error, run } = useAction();
  const close = () => dialog.current?.close();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class="card confirm" aria-labelledby={id} onClose={closed}>
      <h2 id={id}>
        {verb} {object}?
      </h2>
      <p>{children}</p>
      <Problem error={error} />
      <div class="bar">
        <button type="button" onClick={close}>
          Cancel
        </button>
        <DecisionButton class="danger" busy={busy} onClick={() => run(() => act().then(close))}>
          {textOf(props)}
        </DecisionButton>
      </div>
    </dialog>
  );
}
