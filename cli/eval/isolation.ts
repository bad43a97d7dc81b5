import type { Run, RunRequest } from "../../src/api/runs.ts";
import { CliError } from "../errors.ts";

import type { Task } from "./tasks.ts";

/** What the user says of the tools, which Baton cannot find out for itself. */
export interface Assurances {
  /** No run's calls can affect another run. */
  independent?: boolean;
  /** The tools change nothing, though their servers do not say so. */
  assumeReadOnly?: boolean;
}

/** Such a grade never sees the calls, so a claim would score as well as the deed. */
export function isGradedByReply({ grade }: Task): boolean {
  return grade.answer !== undefined || grade.tests !== undefined;
}

export function readOnlyFor(task: Task, assured: Assurances): RunRequest["read_only"] {
  if (assured.assumeReadOnly) return false;
  // Even a call that is denied shows that such a task has the wrong kind of grade.
  if (isGradedByReply(task)) return true;
  return task.setup || assured.independent ? false : "unless_denied";
}

/** A setup may merely reset one shared world, which would undo the work of a run beside it. */
export function mustRunAlone(task: Task, { independent }: Assurances): boolean {
  return task.setup !== undefined && !independent;
}

/** Why the evaluation cannot go on, if this run was stopped before it changed something. */
export function refusalOf(
  task: Task,
  { agent, error }: Pick<Run, "agent" | "error">,
): CliError | undefined {
  if (error?.code !== "not_read_only") return;
  const cause = isGradedByReply(task)
    ? [
        "A task that changes something is graded by what it did. This one is graded by the reply alone, so an agent that only says it acted would score too. To go on:",
        '- Grade the task by "calls" or "verify", and give it a "setup" that makes its world.',
      ]
    : [
        "The runs would share what it changes, so one run's score would depend on the others. To go on:",
        '- Give the task a "setup": a tool that makes a world for each episode, or resets the only one.',
        "- If no run's calls can affect another run, give --independent.",
      ];
  // The first sentence names the tool. The rest is advice for a caller of the API.
  const [stopped] = error.message.split(/(?<=\.) /);
  const lines = [
    `Task ${task.id}, agent ${agent}: ${stopped}`,
    ...cause,
    "- If the tool changes nothing, mark it readOnlyHint on its server, or give --assume-read-only.",
  ];
  return new CliError(lines.join("\n"));
}
