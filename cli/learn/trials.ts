import type { Baton } from "../../client/index.ts";
import { CliError } from "../errors.ts";
import { forEach } from "../eval/batch.ts";
import { mustRunAlone, refusalOf } from "../eval/isolation.ts";
import { hashOf, type Trial, trialsOf } from "../eval/plan.ts";
import { isScored, type Result, type Results } from "../eval/results.ts";
import { runTrial } from "../eval/trial.ts";
import type { Rules } from "./episodes.ts";
import type { Written } from "./lessons.ts";
import type { Lesson, Staging } from "./staging.ts";

/** A kind, with the small model's runs on its set-aside tasks. */
export interface Tried extends Written {
  before: Result[];
  /** With every lesson that was written. */
  after: Result[];
  /** With the lessons that were kept, if those were run on their own. */
  final: Result[];
  kept: boolean;
}

export interface TrialOptions extends Rules {
  agent: string;
  concurrency: number;
  full?: boolean;
}

const total = (results: Result[], of: (result: Result) => number) =>
  results.reduce((sum, result) => sum + of(result), 0);

export const scoreOf = (results: Result[]): number =>
  total(results, ({ reward }) => reward?.score ?? 0);

/** Better is a higher score, or the same in fewer turns. Nothing, while the runs left could tip it. */
export function isBetter(after: Result[], before: Result[]): boolean | undefined {
  const [gained, had, left] = [scoreOf(after), scoreOf(before), after.length - before.length];
  if (gained === 0 || had > gained) return false;
  if (had + left < gained) return true;
  if (left > 0) return undefined;
  return total(after, ({ turns }) => turns) < total(before, ({ turns }) => turns);
}

/** All lessons are tried together, since they will compete in search when they are live. */
export async function tryLessons(
  baton: Baton,
  results: Results,
  staging: Staging,
  written: Written[],
  options: TrialOptions,
): Promise<Tried[]> {
  const kinds = written.map(
    (one): Tried => ({ ...one, before: [], after: [], final: [], kept: false }),
  );
  const taught = kinds.filter((one): one is Tried & { lesson: Lesson } => one.lesson !== undefined);
  const tasks = kinds.flatMap(({ kind }) => kind.setAside);
  // The keys come from the live agent, since its copies are made anew by every command.
  const planned = await trialsOf(baton, tasks, { ...options, agent: [options.agent], repeat: 1 });
  const trialOf = new Map(planned.map((trial) => [trial.task, trial]));
  const concurrency = tasks.some((task) => mustRunAlone(task, options)) ? 1 : options.concurrency;

  async function run({ kind }: Tried, at: number, lessons: Tried[]): Promise<Result> {
    const plan = trialOf.get(kind.setAside[at] as Trial["task"]) as Trial;
    const key = hashOf([plan.key, lessons.map(({ lesson }) => lesson)]);
    const agent = lessons.length > 0 ? staging.after : staging.before;
    // A copy has neither the live agent's candidate nor its version numbers.
    const trial = { ...plan, key, agent, pinned: undefined };
    const known = results.of(trial);
    if (known && isScored(known)) return known;
    const result = await runTrial(baton, results, trial);
    results.add(result);
    if (isScored(result)) return result;
    const cause = (result.error ?? result.reward?.error)?.message;
    throw (
      refusalOf(trial.task, result) ?? new CliError(`Task ${trial.task.id} got no score. ${cause}`)
    );
  }

  function runAll(which: Tried[], side: "after" | "final", lessons: Tried[], label: string) {
    const runs = which.flatMap((one) => one.kind.setAside.map((_, at) => ({ one, at })));
    return forEach(runs, { label, concurrency }, async ({ one, at }) => {
      one[side][at] = await run(one, at, lessons);
    });
  }

  await staging.openTrials();
  for (const { kind, lesson } of taught) await staging.setLesson(kind.name, lesson, true);
  await runAll(taught, "after", taught, "runs after learning");
  await forEach(
    options.full ? kinds : taught,
    { label: "kinds before learning", concurrency },
    async (one) => {
      const { kind, before, after } = one;
      const isOpen = () => options.full || isBetter(after, before) === undefined;
      while (before.length < kind.setAside.length && isOpen())
        before.push(await run(one, before.length, []));
      one.kept = isBetter(after, before) ?? false;
    },
  );
  if (!options.full) return kinds;

  for (const { kind, lesson, kept } of taught)
    if (!kept) await staging.setLesson(kind.name, lesson, false);
  await runAll(
    kinds,
    "final",
    kinds.filter(({ kept }) => kept),
    "runs with what was kept",
  );
  return kinds;
}
