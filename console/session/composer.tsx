import { useState } from "preact/hooks";
import { useAccess } from "../access.ts";
import { hasKeyboard, useFocus } from "../parts/focus.ts";
import { Icon } from "../parts/icon.tsx";
import { Problem } from "../parts/states.tsx";
import { submitted, useAction } from "../requests.ts";

export function Composer(props: {
  agent: string;
  choose(agent: string): void;
  send(input: string): Promise<unknown>;
}) {
  const { agent, choose } = props;
  const { agents, role } = useAccess();
  const { busy, error, run } = useAction();
  const [input, setInput] = useState("");
  const box = useFocus<HTMLTextAreaElement>(hasKeyboard);
  const names = new Set([...agents.map(({ name }) => name), agent].filter(Boolean));

  const send = () =>
    input.trim() &&
    run(async () => {
      await props.send(input);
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
      <div class="card">
        <textarea
          ref={box}
          aria-label="Message"
          placeholder={`Message ${agent || "an agent"}`}
          rows={1}
          value={input}
          onInput={(event) => setInput(event.currentTarget.value)}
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
