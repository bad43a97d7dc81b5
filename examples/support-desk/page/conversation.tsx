import { useChat } from "@ai-sdk/react";
import {
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  lastAssistantMessageIsCompleteWithToolCalls,
} from "ai";
import { type SubmitEvent, useCallback } from "react";
import { type Me, timezone, useLoaded } from "./data.ts";
import { type Message, Part } from "./parts.tsx";

type Props = { me: Me; id: string; changed(): void };

const IDEAS = [
  "What have I ordered?",
  "One of my orders arrived broken.",
  "Remember that I prefer green tea.",
];

const TICKET_REQUEST = "Write a ticket about this conversation.";
const isTicketRequest = (message?: Message) =>
  message?.parts.some((part) => part.type === "text" && part.text === TICKET_REQUEST);

export function Conversation(props: Props) {
  const { me, id } = props;
  const load = useCallback(async () => {
    const page = await me.baton
      .session(id)
      .messages()
      .catch((error) => {
        // A conversation exists only once it has a message.
        if (error.code !== "not_found") throw error;
      });
    return (page?.data ?? []) as Message[];
  }, [me, id]);
  const [history] = useLoaded(load);
  return <main>{history && <Chat {...props} history={history} />}</main>;
}

function Chat({ me, id, changed, history }: Props & { history: Message[] }) {
  const chat = useChat<Message>({
    id,
    messages: history,
    resume: history.length > 0 && history.at(-1)?.metadata?.status !== "completed",
    transport: new DefaultChatTransport({
      api: `${me.baton.url}/v1/agents/support/chat`,
      headers: { authorization: `Bearer ${me.token}` },
      // Baton has the earlier messages. A ticket is written by another agent, in the same session.
      prepareSendMessagesRequest: ({ messages, trigger }) => ({
        api: `${me.baton.url}/v1/agents/${isTicketRequest(messages.at(-1)) ? "ticket" : "support"}/chat`,
        body: { id, messages: messages.slice(-1), trigger, timezone },
      }),
    }),
    sendAutomaticallyWhen: (state) =>
      lastAssistantMessageIsCompleteWithApprovalResponses(state) ||
      lastAssistantMessageIsCompleteWithToolCalls(state),
    onFinish: changed,
  });
  const session = me.baton.session(id);
  const busy = chat.status === "submitted" || chat.status === "streaming";

  function send(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    const form = event.currentTarget;
    const { files } = form.elements.namedItem("files") as HTMLInputElement;
    const text = String(new FormData(form).get("text"));
    void chat.sendMessage({ text, files: files ?? undefined });
    form.reset();
  }
  const writeTicket = () => chat.sendMessage({ text: TICKET_REQUEST });

  return (
    <>
      <div className="scroller">
        <div role="log">
          {chat.messages.length === 0 &&
            IDEAS.map((text) => (
              <button type="button" key={text} onClick={() => chat.sendMessage({ text })}>
                {text}
              </button>
            ))}
          {chat.messages.map((message) => (
            <article key={message.id} className={message.role}>
              {message.parts.map((part, at) => (
                // biome-ignore lint/suspicious/noArrayIndexKey: parts never change places
                <Part key={at} part={part} message={message} chat={chat} session={session} />
              ))}
              {message.metadata?.status === "cancelled" && <small>Stopped.</small>}
            </article>
          ))}
          {busy && <small>Working…</small>}
          {chat.error && (
            <p role="alert">
              {chat.error.message}{" "}
              <button type="button" onClick={() => chat.regenerate()}>
                Try again
              </button>
            </p>
          )}
        </div>
      </div>
      <form className="composer" onSubmit={send}>
        <input
          name="text"
          aria-label="Message"
          placeholder="How can we help?"
          autoComplete="off"
          required
        />
        <button type="submit" className="primary" disabled={busy}>
          Send
        </button>
        <input name="files" type="file" aria-label="Attach" multiple />
        {/* `chat.stop()` would only close the stream, as a reload does. */}
        <button
          type="button"
          onClick={busy ? () => session.stop() : writeTicket}
          disabled={chat.messages.length === 0}
        >
          {busy ? "Stop" : "Write a ticket"}
        </button>
      </form>
    </>
  );
}
