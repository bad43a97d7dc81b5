import { useAccess } from "../access.ts";
import { fieldsOf } from "../forms/fields.ts";
import { Form } from "../forms/form.tsx";
import { startChat } from "../pages/new-chat.tsx";
import { forgetMessage, messageFor } from "../session/unconfirmed.ts";

const TEXT = { type: "string" };
const FIELDS = fieldsOf(
  { properties: { agent: TEXT, input: TEXT }, required: ["agent", "input"] },
  { hints: { agent: { title: "Run by", of: "agents" }, input: { title: "Task", as: "prose" } } },
);

/** Opens a new session with one message. */
export function StartChat(props: { id: string; agent?: string; input?: string; choose?: boolean }) {
  const { id, agent = null, input = null, choose } = props;
  const { baton } = useAccess();
  return (
    <Form
      id={`try/${id}`}
      label="Start a chat"
      fields={FIELDS.slice(choose ? 0 : 1)}
      saved={{ agent, input }}
      action={["Start a chat", "Starting…"]}
      submit={async ({ values }) => {
        await startChat(baton, messageFor(id, String(values.agent ?? agent), String(values.input)));
        forgetMessage(id);
      }}
    />
  );
}
