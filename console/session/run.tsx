import { useMemo } from "preact/hooks";
import type { History, Session } from "../../client/index.ts";
import { count, dollars, duration, label, moment } from "../format.ts";
import { DecisionButton } from "../parts/decision.tsx";
import { Latest } from "../parts/folding.tsx";
import { Problem, Status } from "../parts/states.tsx";
import { useAction } from "../requests.ts";
import { Block } from "../text/code.tsx";
import { Output } from "../text/output.tsx";
import { ActionLine, HistoryContext } from "./actions.tsx";
import { CellCard } from "./cell.tsx";
import { failedCalls, useChildren } from "./children.ts";
import { ReplyText } from "./reply.tsx";
import { RewardCard } from "./reward.tsx";
import type { Child, Item, RunView } from "./views.ts";
import { WaitCard } from "./wait.tsx";
import { RoundCard } from "./workflow.tsx";

interface RunProps {
  run: RunView;
  session: Session;
}

export function RunEntry({ run, session, redraw }: RunProps & { redraw(): void }) {
  const { error, retry } = useChildren(session, run, redraw);
  const unread = error && { message: `What its workers did could not be read. ${error.message}` };
  return (
    <>
      {useMemo(
        () => (
          <Run run={run} session={session} />
        ),
        [run.version],
      )}
      <Problem error={unread} retry={retry} />
    </>
  );
}

function Run({ run, session }: RunProps) {
  const { input, waits, output, error, reward } = run;
  return (
    <article class="run" aria-label={`Run of ${run.agent}`}>
      <Block text={input} class="plain input" lines={12} />
      <Items run={run} history={session} />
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
      {reward && <RewardCard reward={reward} />}
      <Footer run={run} session={session} />
    </article>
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
  const failed = failedCalls(run.children.values(), run);
  const facts = [
    run.agent,
    endedAt && duration(startedAt, endedAt),
    endedAt && count(usage.input_tokens + usage.output_tokens, "token"),
    endedAt && usage.tool_calls > 0 && count(usage.tool_calls, "tool call"),
    endedAt && usage.cost > 0 && dollars(usage.cost),
  ];
  return (
    <>
      <footer title={moment(startedAt)}>
        <Status of={run.status} />
        <span>
          {failed > 0 && <b class="failures">{count(failed, "call")} failed · </b>}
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
