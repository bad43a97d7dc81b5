import { useState } from "preact/hooks";
import { taskOf } from "../../../src/api/task-of-run.ts";
import { count } from "../../format.ts";
import { Loaded, Problem } from "../../parts/states.tsx";
import { submitted, useAction, useLoad } from "../../requests.ts";
import { Block } from "../../text/code.tsx";
import { download } from "../download.ts";
import type { RunProps } from "../views.ts";
import { Panel } from "./panel.tsx";
import { useTaskList } from "./task-list.ts";

type Task = NonNullable<ReturnType<typeof taskOf>>;

const FILE = "tasks.jsonl";

export function SaveTask({ run, session }: RunProps) {
  const task = useLoad(async () => {
    const [line] = await session.trajectory(run.id);
    const made = line && taskOf(line);
    if (made) return made;
    throw new Error(
      "This run cannot be a task: no model answered it, or it made too many changes.",
    );
  }, []);
  // It opens again once it has its full height, so that all of it comes into view.
  return (
    <Panel key={task.value?.id} title="Save as task">
      <Loaded from={task}>
        {(made) => <TaskForm task={made} slot={`${session.name}/${run.id}`} />}
      </Loaded>
    </Panel>
  );
}

function TaskForm({ task, slot }: { task: Task; slot: string }) {
  const { error, run } = useAction();
  const [answer, setAnswer] = useState("");
  const { calls, ...rest } = task;
  const line = JSON.stringify(answer.trim() ? { ...rest, answer: answer.trim() } : task);
  const { lines, add, clear } = useTaskList();
  const total = Object.keys(lines).length;
  return (
    <>
      <p class="muted">
        {calls.length > 0
          ? `An agent passes if it makes the same ${count(calls.length, "change")}. To evaluate it, add a "setup" that resets the data, or give --independent.`
          : "This run changed nothing, so any agent that changes nothing passes, unless you give the answer."}{" "}
        The task has no earlier messages, files, user or context.
      </p>
      <form class="form" onSubmit={submitted(() => run(async () => add(slot, line)))}>
        {calls.length === 0 && (
          <input
            aria-label="Expected answer"
            placeholder="Expected answer (optional)"
            value={answer}
            onInput={(event) => setAnswer(event.currentTarget.value)}
          />
        )}
        <Block text={line} python />
        <div class="bar">
          <button type="submit" class="primary">
            {lines[slot] === line ? "Added" : "Add to the list"}
          </button>
          {total > 0 && (
            <button
              type="button"
              onClick={() => download(FILE, `${Object.values(lines).join("\n")}\n`)}
            >
              Download {count(total, "task")}
            </button>
          )}
          {total > 0 && (
            <button type="button" onClick={clear}>
              Clear the list
            </button>
          )}
        </div>
      </form>
      <p class="muted small">
        The list gathers tasks from any session until this tab closes, and is saved as {FILE}.
      </p>
      <Problem error={error} />
    </>
  );
}
