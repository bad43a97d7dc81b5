import { useState } from "preact/hooks";
import { useAccess } from "../access.ts";
import { Empty } from "../parts/states.tsx";
import { useLoad } from "../requests.ts";
import { sessionLink } from "../route.ts";
import { Composer } from "../session/composer.tsx";
import type { Message } from "../session/unconfirmed.ts";
import { Block } from "../text/code.tsx";

const FIRST_AGENT = `PUT /v1/endpoints/small
{"base_url": "https://gpu.example.com/v1", "model": "Qwen/Qwen3-4B"}

PUT /v1/agents/assistant
{"kind": "tools", "model": "small"}`;

/** Its first words make a session easy to find again. A message that is sent again gets the same name. */
function nameFor({ input, id }: Message): string {
  const words = input.slice(0, 200).toLowerCase().normalize("NFD").replace(/\p{M}/gu, "");
  const start = (words.match(/[a-z0-9]+/g) ?? ["chat"]).slice(0, 5).join("-").slice(0, 40);
  return `${start}-${id}`;
}

export function NewChatPage() {
  const { baton, role, agents } = useAccess();
  const [chosen, choose] = useState<string | null>(null);
  const latest = useLoad(() => baton.listSessions({ limit: 1 }), []).value?.data[0]?.agent;
  const agent = chosen ?? agents[0]?.name ?? latest ?? "";

  async function send(message: Message) {
    const { agent, input, id } = message;
    const name = nameFor(message);
    await baton.session(name).run({ agent, input, background: true }, { idempotencyKey: id });
    location.hash = sessionLink(name);
  }

  if (role === "configure" && agents.length === 0) {
    return (
      <Empty title="There is no agent yet">
        <p>
          Give Baton a model and an agent, with <code>baton apply</code> or these two calls, and
          reload this page.
        </p>
        <Block text={FIRST_AGENT} class="card" />
      </Empty>
    );
  }
  return (
    <div class="new-chat">
      <h1>What needs doing?</h1>
      <p class="muted">Give an agent a task, and watch what it loads, writes and calls.</p>
      <Composer agent={agent} choose={choose} send={send} />
      <div class="agents">
        {agents.slice(0, 6).map(({ name, kind, model, description }) => (
          <button
            key={name}
            type="button"
            aria-pressed={name === agent}
            onClick={() => choose(name)}
          >
            <b>{name}</b>
            <small>
              {kind === "tools" ? "Tool agent" : "Conductor"} on {model}
            </small>
            {description && <span>{description}</span>}
          </button>
        ))}
      </div>
    </div>
  );
}
