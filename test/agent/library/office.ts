import { ok, setUpAgent, takes } from "../../support/agents.ts";

export const CLEAR = `def clear_inbox(sender: str, most: int = 10):
    """Deletes a sender's emails.

    Task: Delete the emails from Noor in my inbox
    clear_inbox(sender="noor")

    Task: Get rid of the last 2 messages that omar77@acme.test sent
    clear_inbox(sender="omar77@acme.test", most=2)
    """
    def ids():
        found = email.search_mail(sender=sender)
        return [] if isinstance(found, str) else [mail["id"] for mail in found]

    deleted = [delete_mail(mail_id=id) for id in ids()[:most]]
    return f"Deleted {len(deleted)}." if deleted else "They were deleted already."
`;

/** A skill that returns an expression. */
export const giving = (name, value, parameters = "") =>
  `def ${name}(${parameters}):\n    """Gives the ${name}."""\n    return ${value}`;

/** A tenant with a mailbox, and a scripted model. */
export async function office(
  baton,
  script,
  { agent = {}, skills = { clear_inbox: CLEAR }, servers = {} } = {},
) {
  const inbox = ["m101", "m102", "m103"].map((id) => ({ id, sender: "ada" }));
  const email = [
    {
      name: "search_mail",
      inputSchema: takes({ sender: "string" }),
      annotations: { readOnlyHint: true },
      handler({ sender }) {
        const found = inbox.filter((mail) => mail.sender === sender);
        return found.length > 0 ? found : "Sender not found";
      },
    },
    {
      name: "delete_mail",
      inputSchema: takes({ mail_id: "string" }),
      annotations: { destructiveHint: false },
      handler({ mail_id }) {
        const at = inbox.findIndex(({ id }) => id === mail_id);
        if (at >= 0) inbox.splice(at, 1);
        return "ok";
      },
    },
  ];
  const set = await setUpAgent(baton, { script, servers: { email, ...servers }, agent });
  const save = (name, code, agents?) => ok(set.tenant.put(`/v1/skills/${name}`, { code, agents }));
  for (const [name, code] of Object.entries(skills)) await save(name, code);
  const addAgent = (name, fields = {}) =>
    ok(set.tenant.put(`/v1/agents/${name}`, { kind: "tools", model: "model", ...fields }));
  const deleted = () =>
    set.mcp.email.calls.flatMap((call) =>
      call.name === "delete_mail" ? call.arguments.mail_id : [],
    );
  const prompt = (at = -1) => JSON.stringify(set.model.requests.at(at));
  return { ...set, save, addAgent, deleted, prompt };
}
