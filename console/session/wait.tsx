import type { JsonObject, ResumeRequest, Wait } from "../../client/index.ts";
import { layOutArguments } from "../../client/text.ts";
import { visible } from "../../src/api/text.ts";
import { moment, prettyJson } from "../format.ts";
import { useElicitation } from "../forms/elicitation.tsx";
import { DecisionButton } from "../parts/decision.tsx";
import { Fold } from "../parts/folding.tsx";
import { Icon } from "../parts/icon.tsx";
import { Problem } from "../parts/states.tsx";
import { submitted, useAction } from "../requests.ts";
import { Block } from "../text/code.tsx";
import { OutsideLink, webAddress } from "../text/link.tsx";
import { Messages } from "./workflow.tsx";

type Answering = (answer: Omit<ResumeRequest, "id">) => Promise<unknown>;

export function WaitCard({ wait, answer }: { wait: Wait; answer: Answering }) {
  if (wait.kind === "question") return <AgentQuestion wait={wait} answer={answer} />;
  if (wait.kind === "authorization") return <Authorization wait={wait} answer={answer} />;
  if (wait.kind !== "reply") return <Question wait={wait} answer={answer} />;
  return (
    <div class="wait card">
      <p>This run waits for its caller, who plays the model, to reply.</p>
      <Fold class="aside" summary="What the caller was asked">
        <Messages messages={wait.messages} />
      </Fold>
    </div>
  );
}

type Asking<Kind> = { wait: Extract<Wait, { kind: Kind }>; answer: Answering };

function Asker({ wait: { worker, round = 1, step } }: { wait: Wait }) {
  if (!worker) return null;
  const place = `, in step ${step}${round > 1 ? ` of round ${round}` : ""}`;
  return (
    <p class="muted small">
      For the worker {worker}
      {step !== undefined && place}
    </p>
  );
}

function AgentQuestion({ wait, answer }: Asking<"question">) {
  const { busy, error, run } = useAction();
  const title = `A question from ${wait.worker ?? "the agent"}`;
  const reply = (form: FormData) => run(() => answer({ reply: String(form.get("reply")) }));
  return (
    <section class="wait card" aria-label={title}>
      <h3>{title}</h3>
      <Asker wait={wait} />
      <Block text={wait.question} class="plain" whole />
      <Problem error={error} />
      <form class="bar" onSubmit={submitted(reply)}>
        <input name="reply" aria-label="Your reply" required />
        <DecisionButton class="primary" busy={busy}>
          Reply
        </DecisionButton>
        <DecisionButton busy={busy} onClick={() => run(() => answer({ approve: false }))}>
          Decline
        </DecisionButton>
      </form>
      {wait.expires_at && <p class="muted small">Expires {moment(wait.expires_at)}</p>}
    </section>
  );
}

/** The link is shown as text: whoever opens it connects their own account for that user. */
function Authorization({ wait, answer }: Asking<"authorization">) {
  const { busy, error, run } = useAction();
  const title = `Waiting for the user to connect ${visible(wait.server)}`;
  return (
    <section class="wait card" aria-label={title}>
      <h3>{title}</h3>
      <Asker wait={wait} />
      <p>The run goes on once they have opened this link, or your app has saved their headers.</p>
      <Block text={wait.url} whole />
      <Problem error={error} />
      <div class="bar">
        <DecisionButton busy={busy} onClick={() => run(() => answer({ approve: false }))}>
          Go on without it
        </DecisionButton>
      </div>
    </section>
  );
}

function Question({ wait, answer }: Asking<"approval" | "elicitation">) {
  const { busy, error, run } = useAction();
  const asks = wait.kind === "elicitation";
  const form = useElicitation(asks ? wait.schema : undefined);
  const title = asks ? "A question from" : "Approve this call to";
  const tool = visible(`${wait.server}/${wait.tool}`);

  const approve = () => {
    const content = asks && wait.schema ? form.content() : undefined;
    return content !== null && run(() => answer({ approve: true, content }));
  };
  const deny = (fields: FormData) => {
    const reason = String(fields.get("reason") ?? "").trim() || undefined;
    return run(() => answer({ approve: false, reason }));
  };

  // Two forms, so that Enter in the reason denies, and never approves.
  return (
    <section class="wait card" aria-label={`${title} ${tool}`}>
      <h3>
        <Icon name="shield" /> {title} <code>{tool}</code>
      </h3>
      <Asker wait={wait} />
      {asks ? (
        <Block text={wait.message} class="plain" whole />
      ) : (
        <Arguments of={wait.arguments} tool={tool} />
      )}
      {asks && wait.url !== undefined && <Visit url={wait.url} />}
      <form id={`approve-${wait.id}`} class="form" onSubmit={submitted(approve)}>
        {form.controls}
      </form>
      <Problem error={error} />
      <div class="bar">
        <DecisionButton form={`approve-${wait.id}`} class="primary" busy={busy}>
          {asks ? "Accept" : "Approve"}
        </DecisionButton>
        <form class="bar" onSubmit={submitted(deny)}>
          <DecisionButton busy={busy}>{asks ? "Decline" : "Deny"}</DecisionButton>
          {!asks && (
            <input
              name="reason"
              aria-label="Reason for denying"
              placeholder="If denied, why? The model reads this."
              maxLength={2000}
            />
          )}
        </form>
      </div>
      {wait.expires_at && <p class="muted small">Expires {moment(wait.expires_at)}</p>}
    </section>
  );
}

function Arguments({ of, tool }: { of: JsonObject; tool: string }) {
  const { texts, outline } = layOutArguments(prettyJson(of));
  return (
    <>
      {texts.map(({ title, text }) => (
        <>
          <h4>{title}</h4>
          <Block text={text} whole />
        </>
      ))}
      {texts.length > 0 && (
        <h4>
          The arguments of <code>{tool}</code>
        </h4>
      )}
      <Block text={outline} python whole />
    </>
  );
}

function Visit({ url }: { url: string }) {
  const address = webAddress(url);
  return (
    <>
      <p>
        {address ? (
          <>
            <OutsideLink to={url}>Open {address.host}</OutsideLink>, and accept when you are done.
          </>
        ) : (
          "The server gave an address that is not a web page, so there is no link to it:"
        )}
      </p>
      <Block text={visible(address?.href ?? url)} whole />
    </>
  );
}
