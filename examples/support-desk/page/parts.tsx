import type { UseChatHelpers } from "@ai-sdk/react";
import type { DynamicToolUIPart, FileUIPart, UIMessage } from "ai";
import type { Session } from "../../../client/index.ts";

/** What this agent's messages can hold, beside text, files and calls. */
export type Message = UIMessage<
  { status: string },
  { output: { subject?: string; urgency?: "low" | "high" } | null },
  {
    question: { input: { question: string }; output: string };
    authorization: { input: { server: string; url: string }; output: object };
  }
>;

type Props = { message: Message; chat: UseChatHelpers<Message>; session: Session };

export function Part({ part, message, chat, session }: Props & { part: Message["parts"][number] }) {
  switch (part.type) {
    case "text": {
      const ticket = message.parts.find((each) => each.type === "data-output")?.data;
      // A typed answer is also the message's last text, for a page that has nothing better.
      if (!ticket?.urgency || part !== message.parts.findLast(({ type }) => type === "text")) {
        return <p>{part.text}</p>;
      }
      return (
        <section className="box" aria-label="Ticket">
          <small>Ticket, of {ticket.urgency} urgency</small>
          <strong>{ticket.subject}</strong>
        </section>
      );
    }
    case "file":
      return <Download part={part} session={session} />;
    case "dynamic-tool":
      return <Call part={part} chat={chat} />;
    case "tool-authorization":
      return (
        part.state === "input-available" && (
          <a className="box" href={part.input.url} target="_blank" rel="noreferrer">
            Connect your {part.input.server} account to go on
          </a>
        )
      );
    case "tool-question": {
      const { toolCallId } = part;
      const answer = (form: FormData) =>
        void chat.addToolOutput({
          tool: "question",
          toolCallId,
          output: String(form.get("reply")),
        });
      return (
        <form className="box" action={answer}>
          <strong>{part.input?.question}</strong>
          {part.state === "input-available" ? (
            <input name="reply" aria-label="Your answer" placeholder="Your answer" required />
          ) : (
            (part.output ?? part.errorText)
          )}
        </form>
      );
    }
    default:
      return null;
  }
}

function Call({ part, chat }: Pick<Props, "chat"> & { part: DynamicToolUIPart }) {
  const call = `${part.toolName} ${JSON.stringify(part.input)}`;
  if (part.state !== "approval-requested") {
    const result = part.state === "output-denied" ? "Denied." : part.errorText;
    return (
      <details>
        <summary>{call}</summary>
        <pre>{result ?? JSON.stringify(part.output, null, 2) ?? "Under way…"}</pre>
      </details>
    );
  }
  const answer = (approved: boolean) =>
    chat.addToolApprovalResponse({ id: part.approval.id, approved });
  return (
    <section className="box" aria-label="Approval">
      <strong>May the agent do this?</strong>
      <code>{call}</code>
      {/* A message that is being resumed would lose the answer. */}
      <div hidden={chat.status === "submitted" || chat.status === "streaming"}>
        <button type="button" className="primary" onClick={() => answer(true)}>
          Approve
        </button>{" "}
        <button type="button" onClick={() => answer(false)}>
          Deny
        </button>
      </div>
    </section>
  );
}

function Download({ part, session }: Pick<Props, "session"> & { part: FileUIPart }) {
  const download = part.filename ?? String(part.providerMetadata?.baton?.filename);
  async function save() {
    // A file that was just attached is still a data: URL. Any other needs the token.
    const file = await (part.url.startsWith("data:")
      ? fetch(part.url)
      : session.files.get(download));
    const href = URL.createObjectURL(await file.blob());
    Object.assign(document.createElement("a"), { href, download }).click();
    URL.revokeObjectURL(href);
  }
  return (
    <button type="button" onClick={save}>
      ↓ {download}
    </button>
  );
}
