import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { count, duration } from "../format.ts";
import { Fold } from "../parts/folding.tsx";
import { Status } from "../parts/states.tsx";
import { Block } from "../text/code.tsx";
import { Output } from "../text/output.tsx";
import { failedCalls } from "./children.ts";
import { layOut } from "./layout.ts";
import { ReplyText } from "./reply.tsx";
import type { Child, Round, RunView, StepView } from "./views.ts";
import { WorkerCalls } from "./worker-calls.tsx";

function statusOf(step: StepView, run: RunView): string {
  if (step.finished) return step.finished.error ? "failed" : "completed";
  if (run.endedAt) return "stopped";
  return step.started ? run.status : "queued";
}

function workerOf({ started, finished, worker }: StepView): string {
  if (finished?.agreed) return `Worker ${worker} was not asked: the others agreed`;
  const name = started?.agent ?? started?.model;
  return `Worker ${started?.worker ?? worker}${name ? ` · ${name}` : ""}`;
}

const awaited = ({ access, unless_agreed = [] }: StepView) => ({
  access: [...new Set([...access, ...unless_agreed])],
});

const ofStep = (children: Child[], step: number | null) =>
  children.filter(({ started }) => started.step === step);

export function RoundCard(props: {
  round: Round;
  run: RunView;
  workOf(child: Child): ComponentChildren;
}) {
  const { round, run, workOf } = props;
  const workers = [...run.children.values()].filter(({ started }) => started.round === round.round);
  const { steps, reply, rejections } = round;
  const [opened, setOpened] = useState<number | null>(null);
  const open = opened === null ? undefined : steps[opened];
  const final = steps.find(({ started }) => started?.final);
  const idle = round.round > 1 ? "Review" : "Planning";
  return (
    <>
      <section class="round card" aria-label={`Workflow of round ${round.round}`}>
        <header>
          <span>Round {round.round}</span>
          <span>{steps.length > 0 ? count(steps.length, "step") : idle}</span>
        </header>
        {rejections.map(({ message }) => (
          <p class="fault">No plan: {message}</p>
        ))}
        {reply && steps.length === 0 && <ReplyText reply={reply} />}
        {reply && steps.length > 0 && (
          <Fold class="aside" summary="The conductor's plan">
            <ReplyText reply={reply} />
          </Fold>
        )}
        {steps.length > 0 && (
          <Graph steps={steps} run={run} workers={workers} opened={opened} open={setOpened} />
        )}
        {open && (
          <StepDetail key={opened} step={open} position={opened ?? 0}>
            {ofStep(workers, opened).map(workOf)}
          </StepDetail>
        )}
        {workers.map(
          (child) =>
            child.started.step !== opened && (
              <WorkerCalls key={child.started.child} child={child} />
            ),
        )}
      </section>
      {final?.reply?.live && !run.endedAt && <ReplyText reply={final.reply} />}
    </>
  );
}

function Graph(props: {
  steps: StepView[];
  run: RunView;
  workers: Child[];
  opened: number | null;
  open(step: number | null): void;
}) {
  const { steps, run, workers, opened, open } = props;
  const { rows, edges, width, height } = useMemo(() => layOut(steps.map(awaited)), [steps]);
  return (
    <div class="canvas scrolls">
      <div class="graph">
        <svg viewBox={`0 0 ${width} ${height}`} preserveAspectRatio="none" aria-hidden="true">
          {edges.map(({ from, path }) => (
            <path d={path} class={steps[from]?.finished ? "carried" : ""} />
          ))}
        </svg>
        {rows.map((row) => (
          <div class="row">
            {row.map(({ step: at, lane }) => {
              const step = steps[at];
              if (lane || !step) return <span key={at} class="lane" />;
              const status = statusOf(step, run);
              const failed = failedCalls(ofStep(workers, at));
              const toggle = () => open(opened === at ? null : at);
              return (
                <button
                  key={at}
                  type="button"
                  class={`step ${status}`}
                  aria-expanded={opened === at}
                  onClick={toggle}
                >
                  <span class="heading">
                    <b>Step {at}</b>
                    <Status of={status} />
                  </span>
                  <span class="subtask clamped">
                    {step.subtask.slice(0, 200) || "The question alone"}
                  </span>
                  <span class="worker">
                    {failed > 0 && <b class="failures">{count(failed, "call")} failed · </b>}
                    {workerOf(step)}
                  </span>
                </button>
              );
            })}
          </div>
        ))}
      </div>
    </div>
  );
}

function StepDetail(props: { step: StepView; position: number; children: ComponentChildren }) {
  const { step, position, children } = props;
  const { started, finished, failures, reply, access } = step;
  const sees = [...access.map((at) => `step ${at}`), step.previous_answer && "the last answer"];
  const facts = [
    workerOf(step),
    `sees ${sees.filter(Boolean).join(", ") || "no other step"}`,
    step.unless_agreed && `runs unless steps ${step.unless_agreed.join(", ")} agree`,
    started && finished && duration(started.at, finished.at),
  ];
  return (
    <section class="step-detail" aria-label={`Step ${position}`}>
      <p>
        <b>Step {position}</b> <span class="muted">{facts.filter(Boolean).join(" · ")}</span>
      </p>
      {failures.map(({ worker, error }) => (
        <p class="fault">
          Worker {worker} failed: {error.message}
        </p>
      ))}
      <h4>
        {started
          ? "Exactly what the worker saw"
          : `Its subtask${finished ? "" : ", not yet started"}`}
      </h4>
      {started ? <Messages messages={started.messages} /> : <Block text={step.subtask} />}
      {children}
      {(reply || finished?.output !== undefined) && <h4>What it answered</h4>}
      {finished?.output !== undefined ? (
        <Output value={finished.output} />
      ) : (
        reply && <ReplyText reply={reply} />
      )}
    </section>
  );
}

export function Messages({ messages }: { messages: { role: string; content: string }[] }) {
  return (
    <ol class="messages">
      {messages.map(({ role, content }) => (
        <li>
          <span class="role">{role}</span>
          <Block text={content} lines={12} />
        </li>
      ))}
    </ol>
  );
}
