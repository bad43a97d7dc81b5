import { useState } from "preact/hooks";
import type { Hook, HookPreview, Json } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { fieldsOf } from "../forms/fields.ts";
import { Form } from "../forms/form.tsx";
import { Block } from "../text/code.tsx";
import { Copyable } from "./copyable.tsx";
import { CALLBACK_HINTS, type Kind, type PanelProps, STORED, storedCallback } from "./kind.ts";

export const hooks: Kind<Hook> = {
  name: "hooks",
  noun: "hook",
  lead: "Each turns a sender's signed deliveries into runs of an agent.",
  common: ["agent", "scheme", "secret", "input", "when"],
  hints: {
    ...CALLBACK_HINTS,
    agent: { of: "agents" },
    secret: { as: "secret" },
    when: { title: "Only when", as: "json", placeholder: '{"action": "opened"}' },
    input: { as: "prose", placeholder: "Triage this issue: {{issue.title}}" },
    slack: { title: "Is a Slack bot" },
    "slack.bot_token": { as: "secret" },
    "slack.approvers[]": { title: "Approver", placeholder: "U012AB3CD" },
  },
  bodyOf: (hook) => ({
    ...hook,
    secret: STORED,
    callback: storedCallback(hook.callback),
    slack: hook.slack && { ...hook.slack, bot_token: STORED },
  }),
  facts: ({ agent, scheme, slack }) => [`Runs ${agent}`, slack ? "a Slack bot" : scheme],
  TryIt: Preview,
};

const PAYLOAD = fieldsOf(
  { properties: { payload: {} }, required: ["payload"] },
  {
    hints: {
      payload: {
        title: "Sample payload",
        as: "json",
        description: "It needs no signature, and starts no run.",
        placeholder: '{"action": "opened", "issue": {"title": "It crashes"}}',
      },
    },
  },
);

function Preview({ entry: { name, url } }: PanelProps<Hook>) {
  const { baton } = useAccess();
  const [preview, setPreview] = useState<HookPreview | null>(null);
  return (
    <>
      <Copyable label="The sender posts to this URL" text={url} />
      <Form
        id={`try/hooks/${name}`}
        label="Preview a payload"
        fields={PAYLOAD}
        action={["Preview", "Reading…"]}
        keeps
        submit={async ({ values }) => {
          setPreview(null);
          setPreview(await baton.hooks.preview(name, values.payload as Json));
        }}
      />
      <div class="outcome" role="status">
        {preview?.run && (
          <>
            <p>
              It would start a run in the session <code>{preview.run.session}</code>, with this
              input:
            </p>
            <Block text={preview.run.input} />
          </>
        )}
        {preview?.run === null && (
          <p class="notice">
            It would start no run
            {preview.unmet.length > 0
              ? `, since it does not meet the condition on ${preview.unmet.join(", ")}.`
              : ": its input would be empty, or it is no message for an agent."}
          </p>
        )}
      </div>
    </>
  );
}
