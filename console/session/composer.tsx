import { useLayoutEffect, useRef } from "preact/hooks";
import { BatonError } from "../../client/index.ts";
import { sizeText, visible } from "../../src/api/text.ts";
import { useAccess } from "../access.ts";
import { hasKeyboard, useFocus } from "../parts/focus.ts";
import { Icon } from "../parts/icon.tsx";
import { Problem } from "../parts/states.tsx";
import { submitted, useAction } from "../requests.ts";
import { useDraft } from "./draft.ts";
import { forgetMessage, type Message, messageFor, unconfirmed } from "./unconfirmed.ts";

/** The message that each file was uploaded for. Its run may have rewritten it since. */
const uploadedFor = new WeakMap<File, string>();

export function Composer(props: {
  /** The session, or nothing for a new chat. */
  place?: string;
  agent: string;
  /** False leaves the focus where it is. */
  focused?: boolean;
  choose(agent: string): void;
  sessionFor(message: Message): string;
  sent(session: string): void;
}) {
  const { agent, choose, place = "", focused = true } = props;
  const { baton, agents, role } = useAccess();
  const { busy, error, run } = useAction();
  const [draft, change] = useDraft(place);
  const { input, files } = draft;
  const box = useFocus<HTMLTextAreaElement>(hasKeyboard && focused);
  const chooser = useRef<HTMLInputElement>(null);
  const names = new Set([...agents.map(({ name }) => name), agent].filter(Boolean));
  const refused = error instanceof BatonError && error.status >= 400 && error.status < 500;

  useLayoutEffect(() => {
    const message = unconfirmed(place);
    if (message) choose(message.agent);
  }, []);

  function type(text: string) {
    change({ input: text });
    if (text === "" && !busy) forgetMessage(place);
  }
  function attach(chosen: HTMLInputElement) {
    const byName = new Map([...files, ...(chosen.files ?? [])].map((file) => [file.name, file]));
    change({ files: [...byName.values()] });
    chosen.value = "";
  }
  function detach(file: File) {
    change({ files: files.filter((other) => other !== file) });
    if (!busy) forgetMessage(place);
    if (hasKeyboard) box.current?.focus();
  }
  async function send() {
    const message = messageFor(
      place,
      agent,
      input,
      files.map(({ name }) => name),
    );
    const session = baton.session(props.sessionFor(message));
    for (const file of files) {
      if (uploadedFor.get(file) !== message.id) await session.files.put(file.name, file);
      uploadedFor.set(file, message.id);
    }
    const { id, ...request } = message;
    await session.run({ ...request, background: true }, { idempotencyKey: id });
    forgetMessage(place);
    change({
      input: draft.input.startsWith(input) ? draft.input.slice(input.length) : draft.input,
      files: draft.files.filter((file) => !files.includes(file)),
    });
    props.sent(session.name);
  }
  const sendOnEnter = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || !hasKeyboard) return;
    event.preventDefault();
    box.current?.form?.requestSubmit();
  };

  return (
    <form class="composer" onSubmit={submitted(() => input.trim() && run(send))}>
      <Problem error={error} />
      {!busy && !refused && unconfirmed(place)?.input === input && (
        <p class="muted small">
          This message may have arrived. If you send it again, it runs once.
        </p>
      )}
      {files.length > 0 && (
        <div class="attached">
          {files.map((file) => (
            <button
              key={file.name}
              type="button"
              aria-label={`Remove ${visible(file.name)}`}
              onClick={() => detach(file)}
            >
              <bdi>{visible(file.name)}</bdi> <small>{sizeText(file.size)}</small>
              <Icon name="cross" />
            </button>
          ))}
        </div>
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
        <button
          type="button"
          class="attach"
          aria-label="Attach files"
          title="Attach files"
          onClick={() => chooser.current?.click()}
        >
          <Icon name="clip" />
        </button>
        <input
          ref={chooser}
          type="file"
          multiple
          hidden
          onChange={(event) => attach(event.currentTarget)}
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
