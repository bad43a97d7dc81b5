import { useLayoutEffect, useState } from "preact/hooks";
import { BatonError } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { hasKeyboard, useFocus } from "../parts/focus.ts";
import { Icon } from "../parts/icon.tsx";
import { Problem } from "../parts/states.tsx";
import { submitted, useAction } from "../requests.ts";
import { forgetMessage, type Message, messageFor, unconfirmed } from "./unconfirmed.ts";

export function Composer(props: {
  /** The session, or nothing for a new chat. */
  place?: string;
  agent: string;
  choose(agent: string): void;
  send(message: Message): Promise<unknown>;
}) {
  const { agent, choose, place = "" } = props;
  const { agents, role } = useAccess();
  const { busy, error, run } = useAction();
  const [input, setInput] = useState(() => unconfirmed(place)?.input ?? "");
  const box = useFocus<HTMLTextAreaElement>(hasKeyboard);
  const names = new Set([...agents.map(({ name }) => name), agent].filter(Boolean));
  const refused = error instanceof BatonError && error.status >= 400 && error.status < 500;

  useLayoutEffect(() => {
    const message = unconfirmed(place);
    if (message) choose(message.agent);
  }, []);

  function type(text: string) {
    setInput(text);
    if (text === "" && !busy) forgetMessage(place);
  }
  const send = () =>
    input.trim() &&
    run(async () => {
      await props.send(messageFor(place, agent, input));
      forgetMessage(place);
      setInput((now) => (now.startsWith(input) ? now.slice(input.length) : now));
    });
  const sendOnEnter = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !hasKeyboard) return;
    event.preventDefault();
    box.current?.form?.requestSubmit();
  };

  return (
    <form class="composer" onSubmit={submitted(send)}>
      <Problem error={error} />
      {!busy && !refused && unconfirmed(place)?.input === input && (
        <p class="muted small">
          This message may have arrived. If you send it again, it runs once.
        </p>
      )}
      <div class="card">
        <textarea
          ref={box}
          aria-label="Message"
          placeholder={`Message ${agent || "an agent"}`}
          rows={1}
          value={input}
          onInput={(event) => type(event.currentTarget.value)}
          onKeyDown={sendOnEnter}
        />
        {role === "configure" ? (
          <select
            aria-label="Agent"
            value={agent}
            onChange={(event) => choose(event.currentTarget.value)}
          >
            {[...names].map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        ) : (
          <input
            aria-label="Agent"
            placeholder="Agent's name"
            required
            value={agent}
            onInput={(event) => choose(event.currentTarget.value.trim())}
          />
        )}
        <button
          type="submit"
          class="primary"
          aria-label="Send"
          aria-disabled={busy || !input.trim()}
        >
          <Icon name="send" />
        </button>
      </div>
    </form>
  );
}
