import { BatonError } from "../../client/index.ts";
import { EXAMPLE_LIMITS } from "../../src/api/examples.ts";
import { clipMiddle } from "../../src/api/text.ts";
import type { Episodes, Outcome } from "./episodes.ts";
import type { Kind, KnownTask } from "./material.ts";
import type { Notebook } from "./notebook.ts";
import { type Blocks, blocksOf, isDone } from "./reply.ts";
import { type Briefing, type Feedback, skillRequest } from "./requests.ts";
import type { Lesson, Staging } from "./staging.ts";
import { type Teacher, TeacherFault } from "./teacher.ts";

export interface Written {
  kind: Kind;
  /** The best of its rounds, if that did at least half of the shown tasks. */
  lesson?: Lesson;
  /** The shown tasks that the lesson's round did, each with its cell and what that printed. */
  solved?: { task: KnownTask; cell: string; output: string }[];
  /** Its mean score on the shown tasks. */
  score: number;
  rounds: number;
  /** Why the teacher's last round came to nothing, if it did. */
  fault?: string;
  /** What went wrong when its code was last tried, if anything did. */
  setback?: string;
}

export interface Workshop {
  teacher: Teacher;
  episodes: Episodes;
  staging: Staging;
  notebook: Notebook;
  rounds: number;
  /** Stands for all else that an episode's outcome depends on. */
  setting: unknown;
}

const LEAST_SCORE = 0.5;
const SETBACK_CHARACTERS = 600;

/** Has the teacher write and mend a kind's lesson, until it does the shown tasks. */
export async function writeLesson(shop: Workshop, briefing: Briefing): Promise<Written> {
  const { kind } = briefing;
  const written: Written = { kind, score: 0, rounds: 0 };
  const feedback: Feedback = { looks: [] };
  const noted = <Note>(subject: unknown, work: () => Promise<Note>) =>
    shop.notebook.once([shop.setting, kind.name, kind.shown, subject], work);

  while (written.rounds < shop.rounds && written.score < 1) {
    let reply: string;
    try {
      reply = await shop.teacher.ask(skillRequest(briefing, feedback, written.rounds + 1));
    } catch (error) {
      if (error instanceof TeacherFault) return { ...written, fault: error.message };
      throw error;
    }
    written.rounds++;
    if (isDone(reply)) break;
    const blocks = blocksOf(reply);
    const { look } = blocks;
    if (look) {
      const [output = ""] = await noted(["look", look], () =>
        shop.episodes.look([look], kind.shown[0]),
      );
      feedback.looks.push({ code: look, output });
      if (!blocks.skill && blocks.tasks.size === 0) continue;
    }
    const { fault, outcomes } = await noted(["test", reply], () => test(shop, kind, blocks));
    feedback.last = { reply, fault, outcomes };
    written.setback = fault
      ? `The teacher's reply was refused. ${fault}`
      : setbackIn(kind, outcomes);
    const score = outcomes.reduce((sum, outcome) => sum + outcome.score, 0) / kind.shown.length;
    if (score < written.score) continue;
    written.score = score;
    if (score < LEAST_SCORE) continue;
    written.lesson = lessonOf(kind, blocks, outcomes);
    written.solved = kind.shown.flatMap((task, at) => {
      const { score, output = "" } = outcomes[at] ?? {};
      return score === 1 ? { task, cell: blocks.tasks.get(at + 1) ?? "", output } : [];
    });
  }
  return written;
}

function setbackIn({ shown }: Kind, outcomes: Outcome[]): string | undefined {
  const at = outcomes.findIndex(({ score }) => score < 1);
  const failed = outcomes[at];
  if (!failed) return undefined;
  const [why = ""] = (failed.reason ?? failed.output).trim().split("\n");
  return `Its code failed task ${shown[at]?.id}: ${clipMiddle(why, SETBACK_CHARACTERS)}`;
}

async function test(
  { staging, episodes }: Workshop,
  { name, shown }: Kind,
  { skill, tasks }: Blocks,
): Promise<{ fault?: string; outcomes: Outcome[] }> {
  const missing = shown.findIndex((_, at) => !tasks.has(at + 1));
  if (missing >= 0)
    return { fault: `It has no heading "Task ${missing + 1}" with a block.`, outcomes: [] };
  try {
    await staging.setSkill(name, skill, staging.tester);
  } catch (error) {
    if (!(error instanceof BatonError) || error.code !== "invalid_request") throw error;
    return { fault: error.message, outcomes: [] };
  }
  const outcomes: Outcome[] = [];
  for (const [at, task] of shown.entries()) {
    outcomes.push(await episodes.attempt(task, tasks.get(at + 1) ?? ""));
  }
  // Another kind's code must not come to lean on it.
  await staging.setSkill(name, undefined, staging.tester);
  return { outcomes };
}

function lessonOf(
  { shown }: Kind,
  { skill, tasks }: Blocks,
  outcomes: Outcome[],
): Lesson | undefined {
  if (skill) return { skill };
  const best = Math.max(...outcomes.map(({ score }) => score));
  const examples = shown
    .flatMap(({ input }, at) => {
      const { score, output = "" } = outcomes[at] ?? {};
      const cells = [tasks.get(at + 1) ?? ""];
      return score === best ? { input, cells, outputs: [output], answer: output.trim() } : [];
    })
    .filter((example) => JSON.stringify(example).length <= EXAMPLE_LIMITS.characters);
  return examples.length > 0 ? { examples } : undefined;
}
