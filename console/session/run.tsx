import { useEffect, useMemo, useRef } from "preact/hooks";
import type { History } from "../../client/index.ts";
import { isReplaySession } from "../../src/api/temporary-sessions.ts";
import { count, dollars, duration, label } from "../format.ts";
import { DecisionButton } from "../parts/decision.tsx";
import { useKeptFocus } from "../parts/focus.ts";
import { Latest } from "../parts/folding.tsx";
import { Problem, Status } from "../parts/states.tsx";
import { useAction } from "../requests.ts";
import { Block } from "../text/code.tsx";
import { Output } from "../text/output.tsx";
import { ActionLine, HistoryContext } from "./actions.tsx";
import { CellCard } from "./cell.tsx";
import { useChildren } from "./children.ts";
import { DelayNotes } from "./delay-notes.tsx";
import { callTroubles } from "./fates.ts";
import { Feedback } from "./feedback/feedback.tsx";
import { Attachments, WrittenFiles } from "./files.tsx";
import { ReplyText } from "./reply.tsx";
import { RewardCard } from "./reward.tsx";
import { RunLabels } from "./run-labels.tsx";
import { type Child, type Item, type RunProps, type RunView, takesMessages } from "./views.ts";
import { WaitCard } from "./wait.tsx";
import { RoundCard } from "./workflow.tsx";

/** `linked` says that the address names this run. */
type EntryProps = RunProps & { linked: boolean };

export function RunEntry({ run, session, linked, redraw }: EntryProps & { redraw(): void }) {
  const { error, retry } = useChildren(session, run, redraw);
  const unread = error && { message: `What its workers did could not be read. ${error.message}` };
  return (
    <>
      {useMemo(
        () => (
          <Run run={run} session={session} linked={linked} />
        ),
        [run.version, linked],
      )}
      <Problem error={unread} retry={retry} />
    </>
  );
}

function Run({ run, session, linked }: EntryProps) {
  const ref = useRef<HTMLElement>(null);
  useEffect(() => {
    if (linked) ref.current?.focus({ preventScroll: true });
  }, [linked]);
  return (
    <article
      ref={ref}
      class="run"
      tabIndex={-1}
      aria-current={linked || undefined}
      aria-label={`Run of ${run.agent}`}
    >
      <RunLabels run={run} session={session} />
      <Block text={run.input} class="plain input" lines={12} />
      <Attachments run={run} session={session} />
      <Items run={run} history={session} />
      <Outcome run={run} session={session} />
    </article>
  );
}

/** Once a question is answered, the focus stays here: before the next question, and on no button. */
function Outcome({ run, session }: RunProps) {
  const { waits, output, error, reward, endedAt } = run;
  return (
    <div ref={useKeptFocus()} class="ending" tabIndex={-1}>
      {!endedAt && <DelayNotes run={run} />}
      {[...waits.values()].slice(0, 20).map((wait) => (
        <WaitCard
          key={wait.id}
          wait={wait}
          answer={(answer) => session.resume(run.id, { ...answer, id: wait.id, background: true })}
        />
      ))}
      {waits.size > 20 && <p class="muted">And {count(waits.size - 20, "more question")}.</p>}
      {output !== undefined && (
        <section class="answer" aria-label="Answer">
          <Output value={output} />
        </section>
      )}
      {error && run.status === "failed" && (
        <div class="problem">
          <p>
            <b>{label(error.code)}.</b> {error.message}
          </p>
        </div>
      )}
      <WrittenFiles run={run} session={session} />
      {reward && <RewardCard reward={reward} />}
      {run.awaitsGrading && (
        <p class="muted small">A grading waits for the session's open runs to end.</p>
      )}
      <Footer run={run} session={session} />
      {endedAt && takesMessages(run.agent) && !isReplaySession(session.name) && (
        <Feedback run={run} session={session} />
      )}
    </div>
  );
}

function Items({ run, history }: { run: RunView; history: History }) {
  return (
    <HistoryContext.Provider value={history}>
      <Latest of={run.items} most={40} noun="item">
        {(item, at) => <Entry key={at} item={item} next={run.items[at + 1]} run={run} />}
      </Latest>
    </HistoryContext.Provider>
  );
}

function workOf({ started, read }: Child) {
  if (!read) return null;
  return (
    <div key={started.child} class="work">
      <h4>What {started.agent} did</h4>
      <Items run={read.run} history={read.history} />
    </div>
  );
}

function Entry({ item, next, run }: { item: Item; next?: Item; run: RunView }) {
  if (item.type === "reply") return <ReplyText reply={item} codeRan={next?.type === "cell"} />;
  if (item.type === "cell") return <CellCard cell={item} status={run.status} />;
  if (item.type === "round") return <RoundCard round={item} run={run} workOf={workOf} />;
  return <ActionLine action={item} over={run.endedAt !== undefined} />;
}

function Footer({ run, session }: RunProps) {
  const { busy, error, run: act } = useAction();
  const { usage, startedAt, endedAt } = run;
  const troubles = callTroubles(run.children.values(), run);
  const facts = [
    run.endpoints.size > 0 ? `${run.agent} on ${[...run.endpoints].join(", ")}` : run.agent,
    endedAt && duration(startedAt, endedAt),
    endedAt && count(usage.input_tokens + usage.output_tokens, "token"),
    endedAt && usage.tool_calls > 0 && count(usage.tool_calls, "tool call"),
    endedAt && usage.cost > 0 && dollars(usage.cost),
  ];
  return (
    <>
      <footer>
        <Status of={run.status} />
        <span>
          {troubles.length > 0 && <b class="failures">{troubles.join(" · ")} · </b>}
          {facts.filter(Boolean).join(" · ")}
        </span>
        {!endedAt && (
          <DecisionButton busy={busy} onClick={() => act(() => session.cancel(run.id))}>
            Cancel run
          </DecisionButton>
        )}
      </footer>
      <Problem error={error} />
    </>
  );
}
