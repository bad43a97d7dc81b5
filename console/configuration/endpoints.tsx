import { useState } from "preact/hooks";
import type { Endpoint, PromptReply } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { dollars, short, whole } from "../format.ts";
import { Form } from "../forms/form.tsx";
import { outageText } from "../operations/outages.tsx";
import { Loaded } from "../parts/states.tsx";
import { Block } from "../text/code.tsx";
import { HEADER_HINTS, type Kind, type PanelProps, STORED, storedHeaders } from "./kind.ts";
import { useVariants } from "./schemas.ts";

export const endpoints: Kind<Endpoint> = {
  name: "endpoints",
  noun: "endpoint",
  lead: "Where each model is served, and how to talk to it.",
  common: ["base_url", "model", "protocol", "api_key", "context_tokens"],
  hints: {
    ...HEADER_HINTS,
    base_url: { placeholder: "https://gpu.example.com/v1" },
    model: { placeholder: "Qwen/Qwen3-4B" },
    api_key: { as: "secret" },
    description: { as: "prose" },
    price: { title: "Has a price" },
    parameters: { as: "json", placeholder: '{"temperature": 0.2}' },
    "fallback[]": { title: "Fallback", of: "endpoints" },
  },
  bodyOf: (endpoint) => ({
    ...endpoint,
    api_key: endpoint.has_api_key ? STORED : undefined,
    headers: storedHeaders(endpoint.header_names),
  }),
  facts: ({ model, context_tokens, price }) => [
    model,
    `${short(context_tokens)} tokens of context`,
    price && `${dollars(price.input)} in and ${dollars(price.output)} out, per million`,
  ],
  alarm: (endpoint) =>
    endpoint.outage && { tag: "Down", text: `It ${outageText(endpoint.outage)}` },
  TryIt: Prompt,
};

function Prompt({ entry: { name } }: PanelProps<Endpoint>) {
  const { baton } = useAccess();
  const variants = useVariants("POST /v1/endpoints/{name}/try", {
    input: { title: "Prompt", as: "prose" },
  });
  const [reply, setReply] = useState<PromptReply | null>(null);
  return (
    <>
      <Loaded from={variants}>
        {([variant]) => (
          <Form
            id={`try/endpoints/${name}`}
            label="Send a prompt"
            fields={variant?.fields ?? []}
            action={["Send", "Waiting for the model…"]}
            keeps
            submit={async ({ values }) => {
              setReply(null);
              setReply(await baton.endpoints.try(name, values));
            }}
          />
        )}
      </Loaded>
      <div class="outcome" role="status">
        {reply && reply.endpoint !== name && (
          <p class="notice">
            {name} is down, so its fallback {reply.endpoint} answered.
          </p>
        )}
        {reply && <Block text={reply.text || "(The reply has no text.)"} class="plain" />}
        {reply && (
          <small>
            {whole(reply.usage.input_tokens)} tokens in and {whole(reply.usage.output_tokens)} out
          </small>
        )}
      </div>
    </>
  );
}
