import type { ComponentChildren } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { count, duration } from "../format.ts";
import { useOpening } from "../parts/focus.ts";
import { Fold } from "../parts/folding.tsx";
import { Status } from "../parts/states.tsx";
import { Block } from "../text/code.tsx";
import { Output } from "../text/output.tsx";
import { callTroubles } from "./fates.ts";
import { layOut } from "./layout.ts";
import { ReplyText } from "./reply.tsx";
import type { Child, Round, RunView, StepView } from "./views.ts";
import { WorkerCalls } from "./worker-calls.tsx";

function statusOf(step: StepView, run: RunView): string {
  if (step.finished) return step.finished.error ? "failed" : "completed";
  if (run.endedAt) return "stopped";
  if (!step.started) return "queued";
  const { round, step: at } = step.started;
  const waits = run.waits.values().some((wait) => wait.round === round && wait.step === at);
  return waits ? "waiting" : run.status;
}

function failureText({ worker, next_worker, error }: StepView["failures"][number]): string {
  const next = next_worker === worker ? "was asked again" : `worker ${next_worker} took over`;
  return `Worker ${worker} failed${next_worker === null ? "" : `, and ${next}`}: ${error.message}`;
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
  const card = useRef<HTMLElement>(null);
  function close() {
    card.current?.querySelector<HTMLElement>(".step[aria-expanded=true]")?.focus();
    setOpened(null);
  }
  return (
    <>
      <section ref={card} class="round card" aria-label={`Workflow of round ${round.round}`}>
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
          <StepDetail key={opened} step={open} position={opened ?? 0} close={close}>
            {ofStep(workers, opened).map(workOf)}
          </StepDetail>
        )}
        {steps.flatMap(({ failures }, at) =>
          (at === opened ? [] : failures).map((failure) => (
            <p class="fault clamped">
              <b>Step {at}.</b> {failureText(failure)}
            </p>
          )),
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
              const troubles = callTroubles(ofStep(workers, at));
              const replaced = step.failures.some(
                ({ worker, next_worker }) => (next_worker ?? worker) !== worker,
              );
              if (replaced) troubles.unshift("Worker replaced");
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
                    {troubles.length > 0 && <b class="failures">{troubles.join(" · ")} · </b>}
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

function StepDetail(props: {
  step: StepView;
  position: number;
  close(): void;
  children: ComponentChildren;
}) {
  const { step, position, close, children } = props;
  const { started, finished, failures, reply, access } = step;
  const sees = [...access.map((at) => `step ${at}`), step.previous_answer && "the last answer"];
  const facts = [
    workerOf(step),
    `sees ${sees.filter(Boolean).join(", ") || "no other step"}`,
    step.unless_agreed && `runs unless steps ${step.unless_agreed.join(", ")} agree`,
    started && finished && duration(started.at, finished.at),
  ];
  return (
    <section ref={useOpening()} class="step-detail" tabIndex={-1} aria-label={`Step ${position}`}>
      <header>
        <p>
          <b>Step {position}</b> <span class="muted">{facts.filter(Boolean).join(" · ")}</span>
        </p>
        <button type="button" class="quiet" onClick={close}>
          Close
        </button>
      </header>
      {failures.map((failure) => (
        <p class="fault">{failureText(failure)}</p>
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
