import { useState } from "preact/hooks";
import type { Agent, AgentVersion } from "../../client/index.ts";
import { useAccess } from "../access.ts";
import { moment } from "../format.ts";
import { fieldsOf } from "../forms/fields.ts";
import { Form } from "../forms/form.tsx";
import { link } from "../route.ts";
import { fromPercent, SHARE, toPercent } from "./candidate.ts";
import { ComparisonOf } from "./comparison.tsx";
import { Confirm } from "./confirm.tsx";
import type { PanelProps } from "./kind.ts";
import { Paged } from "./paged.tsx";
import { Replays } from "./replays.tsx";
import { VersionDiff } from "./version-diff.tsx";

const SHARE_FIELDS = fieldsOf({ properties: { share: SHARE }, required: ["share"] });

/** An agent's versions, of which any two can be compared, and the second made live or a candidate. */
export function Versions({ entry: agent, reload }: PanelProps<Agent>) {
  const { baton } = useAccess();
  const state = JSON.stringify([agent.version, agent.candidate?.version]);
  return (
    <section class="card panel" aria-label="Versions">
      <h2>Versions</h2>
      <Paged
        load={(page) => baton.agents.versions(agent.name, page)}
        inputs={[state, agent.candidate?.share]}
      >
        {(versions) =>
          versions.length < 2 ? (
            <p class="muted">Each save is kept as a version. So far there is one.</p>
          ) : (
            <Pair key={state} {...{ agent, versions, reload }} />
          )
        }
      </Paged>
    </section>
  );
}

function Pair(props: { agent: Agent; versions: AgentVersion[]; reload(): void }) {
  const { agent, versions, reload } = props;
  const { name, candidate } = agent;
  const { agents } = useAccess().baton;
  const [chosen, choose] = useState<{ from?: number; to?: number }>({});
  const find = (number?: number) => versions.find(({ version }) => version === number);
  const from = find(chosen.from) ?? find(agent.version) ?? (versions[0] as AgentVersion);
  const to =
    find(chosen.to) ??
    find(candidate?.version) ??
    (versions.find(({ version }) => version !== agent.version) as AgentVersion);
  const isCandidate = to.version === candidate?.version;

  const picker = (side: "from" | "to", title: string, { version }: AgentVersion) => (
    <label class="field">
      <span>{title}</span>
      <select
        value={version}
        onChange={(event) => choose({ ...chosen, [side]: Number(event.currentTarget.value) })}
      >
        {versions.map((one) => (
          <option key={one.version} value={one.version}>
            {titleOf(one)}
          </option>
        ))}
      </select>
    </label>
  );
  return (
    <>
      <div class="pair">
        {picker("from", "Compare", from)}
        {picker("to", "With", to)}
      </div>
      <VersionDiff from={from} to={to} />
      {from !== to && <ComparisonOf agent={name} baseline={from.version} candidate={to.version} />}
      <Replays key={to.version} agent={name} version={to.version} />
      <div class="toolbar">
        <p>
          <a href={link(["runs"], { agent: name, agent_version: to.version })}>
            The runs of version {to.version}
          </a>
        </p>
        {isCandidate && (
          <Confirm
            verb="Drop"
            object="the candidate"
            whole
            act={() => agents.dropCandidate(name).then(reload)}
          >
            Every session gets version {agent.version}. Version {to.version} is kept.
          </Confirm>
        )}
        {to.version !== agent.version && (
          <Confirm
            verb={to.version < agent.version && !isCandidate ? "Roll back to" : "Promote"}
            object={`version ${to.version}`}
            whole
            act={() => agents.rollback(name, to.version).then(reload)}
          >
            Every session gets it from its next run, and any candidate is dropped.
          </Confirm>
        )}
      </div>
      {to.version !== agent.version && (
        <Form
          key={`share ${to.version}`}
          id={`share/${name}/${to.version}`}
          label="Candidate"
          fields={SHARE_FIELDS}
          saved={isCandidate ? { share: toPercent(candidate.share) } : {}}
          action={[
            isCandidate ? "Set the share" : `Make version ${to.version} the candidate`,
            "Saving…",
          ]}
          submit={async ({ values }) => {
            const share = fromPercent(values.share, ["share"]);
            await agents.setCandidate(name, { version: to.version, share });
            reload();
          }}
        />
      )}
    </>
  );
}

function titleOf({ version, live, share, created_at }: AgentVersion): string {
  const role = live ? "live" : share !== null && `candidate at ${toPercent(share)}%`;
  return [`Version ${version}`, role, created_at && moment(created_at)].filter(Boolean).join(" · ");
}
