import type { Agent, Endpoint, Server } from "../../client/index.ts";
import { everyOne, useAccess } from "../access.ts";
import { count, dollars, prettyJson, short } from "../format.ts";
import { Fold } from "../parts/folding.tsx";
import { Page } from "../parts/page.tsx";
import { Loaded } from "../parts/states.tsx";
import { useLoad } from "../requests.ts";
import { Block } from "../text/code.tsx";

export function ConfigurationPage() {
  const { baton } = useAccess();
  const lists = useLoad(
    () => Promise.all([everyOne(baton.agents), everyOne(baton.endpoints), everyOne(baton.servers)]),
    [],
  );
  return (
    <Page
      title="Configuration"
      lead="As it is stored, without secrets. Change it with baton apply, or through the API."
    >
      <Loaded from={lists}>
        {([agents, endpoints, servers]) => (
          <>
            <Entries title="Agents" of={agents} describe={describeAgent} />
            <Entries title="Endpoints" of={endpoints} describe={describeEndpoint} />
            <Entries title="Servers" of={servers} describe={describeServer} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

type Facts = (string | false | undefined)[];

function describeAgent(agent: Agent): Facts {
  if (agent.kind === "conductor") {
    return [`Conductor on ${agent.model}`, count(agent.workers.length, "worker")];
  }
  return [
    `Tool agent on ${agent.model}`,
    agent.servers ? count(agent.servers.length, "server") : "all servers",
    agent.approve.length > 0 && `asks before ${agent.approve.slice(0, 5).join(", ")}`,
  ];
}

function describeEndpoint({ model, context_tokens, price }: Endpoint): Facts {
  return [
    model,
    `${short(context_tokens)} tokens of context`,
    price && `${dollars(price.input)} in and ${dollars(price.output)} out, per million`,
  ];
}

function describeServer({ tool_count, url }: Server): Facts {
  return [count(tool_count, "tool"), url];
}

function Entries<Entry extends { name: string; shared: boolean }>(props: {
  title: string;
  of: Entry[];
  describe(entry: Entry): Facts;
}) {
  const summary = (entry: Entry) => (
    <span class="heading">
      <b>{entry.name}</b>
      {entry.shared && <span class="tag">Shared</span>}
      <span class="note">{props.describe(entry).filter(Boolean).join(" · ")}</span>
    </span>
  );
  return (
    <>
      <h2>{props.title}</h2>
      <ul class="card rows" aria-label={props.title}>
        {props.of.length === 0 && <li class="muted">None yet.</li>}
        {props.of.map((entry) => (
          <li key={entry.name}>
            <Fold class="entry" summary={summary(entry)}>
              <Block text={prettyJson(entry)} python lines={60} />
            </Fold>
          </li>
        ))}
      </ul>
    </>
  );
}
