import { z } from "zod";
import { GRADE_LIMITS } from "../../src/api/grades.ts";
import { type Json, tryParse } from "../../src/api/json.ts";
import { ToolCall } from "../../src/api/servers.ts";
import { textOf } from "../../src/api/text.ts";
import { Trajectory } from "../../src/api/trajectories.ts";
import { CliError } from "../errors.ts";
import type { Row } from "../eval/sheet.ts";
import { readSheet } from "../eval/task-file.ts";
import { type Grading, readTasks, type Task } from "../eval/tasks.ts";
import { hasStandIn } from "../logs/redaction.ts";
import { count, tell } from "../terminal.ts";
import type { Call } from "./calls.ts";

const MOST_TASKS = 10_000;
const MOST_RUNS_OF_A_TASK = 5;

export interface KnownTask extends Task {
  /** How it is done: a list of calls, or any text. Only the teacher reads it. */
  solution?: Json;
  runs: { good: boolean; calls: Call[]; answer?: string }[];
  /** Its grade is no more than what a past run did. */
  derived?: boolean;
}

/** Tasks that one function would do. */
export interface Kind {
  /** Also its skill's name. */
  name: string;
  size: number;
  /** What the writer of its skill sees. */
  shown: KnownTask[];
  /** What the small model is tried on, with those that change something first. */
  setAside: KnownTask[];
}

export interface Sources extends Grading {
  minScore: number;
  setup?: ToolCall;
}

/** An empty field is not among a row's fields, so each may be absent. */
const PastRun = Trajectory.pick({ part: true, user: true, now: true, score: true, answer: true })
  .partial()
  .extend({ ...Trajectory.pick({ run: true, calls: true }).shape, input: z.string().default("") });
type PastRun = z.infer<typeof PastRun>;

/** The tasks to learn from, each text once. A past run joins the task of its text, or becomes one. */
export function gather(files: string[], sources: Sources): KnownTask[] {
  const tasks = new Map<string, KnownTask>();
  const add = (task: KnownTask) => {
    if (!tasks.has(task.input))
      tasks.set(task.input, { ...task, setup: task.setup ?? sources.setup });
    if (tasks.size <= MOST_TASKS) return;
    throw new CliError(
      `There are over ${count(MOST_TASKS, "task")}. Give fewer, or a shorter time.`,
    );
  };
  const past: PastRun[] = [];
  for (const file of files) {
    const { rows } = readSheet(file);
    if (rows[0]?.fields.has("messages")) for (const row of rows) past.push(pastRunIn(file, row));
    else {
      for (const [at, task] of readTasks(file, sources).entries()) {
        add({ ...task, solution: rows[at]?.fields.get("solution"), runs: [] });
      }
    }
  }

  const runs = past.filter(({ part, input }) => !part && input.trim());
  // A skill is shown to every user, and no check could prove that it holds nothing of one.
  const usable = runs.filter(({ user }) => !user);
  if (usable.length < runs.length) {
    tell(
      `Left out ${count(runs.length - usable.length, "run")} of end users, whose data is theirs alone.`,
    );
  }
  const redacted = usable.filter(({ input, calls }) => hasStandIn(JSON.stringify([input, calls])));
  if (redacted.length > 0) {
    tell(
      `Found made-up values from redaction in ${count(redacted.length, "run")}. They match nothing in your data, so export again without it.`,
    );
  }
  const isGood = ({ score, answer }: PastRun) =>
    (score ?? Number(answer != null)) >= sources.minScore;
  for (const run of usable.toSorted((a, b) => Number(isGood(b)) - Number(isGood(a)))) {
    const made = isGood(run) && taskOf(run, sources);
    if (made) add(made);
    const own = tasks.get(run.input.trim())?.runs;
    const answer = run.answer == null ? undefined : textOf(run.answer);
    if (own && own.length < MOST_RUNS_OF_A_TASK)
      own.push({ good: isGood(run), calls: run.calls, answer });
  }
  if (tasks.size > 0) return [...tasks.values()];
  throw new CliError(
    "There is nothing to learn from. Give a task file, past runs that went well, or --from.",
  );
}

function pastRunIn(file: string, { line, fields }: Row): PastRun {
  const { data, error } = PastRun.safeParse(Object.fromEntries(fields));
  if (data) return data;
  if (!fields.has("run")) {
    throw new CliError(
      `${file}, line ${line} is a chat log. Convert the file with "baton import".`,
    );
  }
  throw new CliError(
    `${file}, line ${line}: its "${error.issues[0]?.path.join(".")}" is not as "baton export" writes it. "baton import" converts other logs.`,
  );
}

function taskOf({ run, input, now, calls }: PastRun, { judge }: Sources): KnownTask | undefined {
  const changes = calls
    .filter(({ read_only, error }) => !read_only && error === undefined)
    .map(({ server, tool, arguments: given }) => ({ server, tool, arguments: given }));
  if (changes.length > GRADE_LIMITS.calls) return;
  const grade = changes.length === 0 && judge ? { judge } : { calls: changes };
  return { id: run, input: input.trim(), now: now ?? undefined, grade, runs: [], derived: true };
}

/** The changes that a task should make, where they are known. */
export function expectedCalls({ grade, solution }: KnownTask): ToolCall[] | undefined {
  const given = typeof solution === "string" ? tryParse(solution) : solution;
  return grade.calls ?? z.array(ToolCall).safeParse(given).data;
}

/** Where past runs only answered, a run that did nothing at all would match them. */
export function canBeChecked(tasks: KnownTask[]): boolean {
  return tasks.some(({ derived, grade }) => !derived || grade.calls?.length !== 0);
}
