import { useState } from "preact/hooks";
import type { Baton } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { entryLink } from "../configuration/kind.ts";
import { Empty } from "../parts/states.tsx";
import { useLoad } from "../requests.ts";
import { go, sessionLink } from "../route.ts";
import { Composer } from "../session/composer.tsx";
import type { Message } from "../session/unconfirmed.ts";

/** Its first words make a session easy to find again. A message that is sent again gets the same name. */
function nameFor({ input, id }: Message): string {
  const words = input.slice(0, 200).toLowerCase().normalize("NFD").replace(/\p{M}/gu, "");
  const start = (words.match(/[a-z0-9]+/g) ?? ["chat"]).slice(0, 5).join("-").slice(0, 40);
  return `${start}-${id}`;
}

export async function startChat(baton: Baton, message: Message): Promise<void> {
  const { agent, input, id } = message;
  const name = nameFor(message);
  await baton.session(name).run({ agent, input, background: true }, { idempotencyKey: id });
  location.hash = sessionLink(name);
}

export function NewChatPage() {
  const { baton, role, agents } = useAccess();
  const [chosen, choose] = useState<string | null>(null);
  const latest = useLoad(() => baton.listSessions({ limit: 1 }), []).value?.data[0]?.agent;
  const agent = chosen ?? agents[0]?.name ?? latest ?? "";

  if (role === "configure" && agents.length === 0) {
    return (
      <Empty title="There is no agent yet">
        <p>
          First <a href={entryLink("endpoints", undefined, { new: "base_url" })}>add a model</a>,
          and then <a href={entryLink("agents", undefined, { new: "tools" })}>make an agent</a> that
          uses it.
        </p>
      </Empty>
    );
  }
  return (
    <div class="new-chat">
      <h1>What needs doing?</h1>
      <p class="muted">Give an agent a task, and watch what it loads, writes and calls.</p>
      <Composer
        agent={agent}
        choose={choose}
        sessionFor={nameFor}
        sent={(name) => go(sessionLink(name))}
      />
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
