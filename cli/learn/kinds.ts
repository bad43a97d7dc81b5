import { SkillName } from "../../src/api/skills.ts";
import { hashOf } from "../eval/plan.ts";
import { expectedCalls, type Kind, type KnownTask } from "./material.ts";
import { groupingRequest } from "./requests.ts";
import type { Teacher } from "./teacher.ts";

const GROUPED_AT_ONCE = 300;
const MOST_SHOWN = 8;
const MOST_SET_ASIDE = 10;
const SHARE_SET_ASIDE = 0.4;
const NEIGHBOURS = 4;

/** By the tasks' text alone. A task that the teacher does not place is in no group. */
export async function group(
  tasks: KnownTask[],
  teacher: Teacher,
): Promise<Map<string, KnownTask[]>> {
  const sorted = tasks.toSorted((a, b) => (a.input < b.input ? -1 : 1));
  const groups = new Map<string, KnownTask[]>();
  for (let from = 0; from < sorted.length; from += GROUPED_AT_ONCE) {
    const batch = sorted.slice(from, from + GROUPED_AT_ONCE);
    const reply = await teacher.ask(groupingRequest(batch, groups), (text) =>
      placesIn(text).length > 0 ? undefined : 'It has no line such as "refund_order: 1, 4".',
    );
    const open = new Map(batch.map((task, at) => [at + 1, task]));
    for (const [name, number] of placesIn(reply)) {
      const task = open.get(number);
      open.delete(number);
      if (!groups.has(name) && task) groups.set(name, []);
      if (task) groups.get(name)?.push(task);
    }
  }
  return groups;
}

function placesIn(reply: string): [name: string, task: number][] {
  const lines = reply.replace(/[`*]/g, "").matchAll(/^[ \t-]*(\w+) *:([\d, \t[\]]+)\.?\r?$/gm);
  return [...lines]
    .filter(([, name]) => SkillName.safeParse(name).success)
    .flatMap(([, name = "", numbers = ""]) =>
      (numbers.match(/\d+/g) ?? []).map((number): [string, number] => [name, Number(number)]),
    );
}

/**
 * Divides two tasks or more. The writer is shown each way that they turn out, and wordings that
 * differ. Where it can be, a task that changes something is set aside, or doing nothing would pass.
 */
export function divide(name: string, tasks: KnownTask[]): Kind {
  const aside = Math.min(MOST_SET_ASIDE, Math.max(1, Math.floor(tasks.length * SHARE_SET_ASIDE)));
  const rest = new Set(
    tasks
      .map((task) => ({ task, order: hashOf(task.input) }))
      .sort((a, b) => (a.order < b.order ? -1 : 1))
      .map(({ task }) => task),
  );
  const shown: KnownTask[] = [];
  while (shown.length < Math.min(MOST_SHOWN, tasks.length - aside)) {
    const acting = [...rest].filter(toolsOf);
    const reserved = acting.length === 1 && shown.some(toolsOf) ? acting[0] : undefined;
    const worth = (task: KnownTask) =>
      (shown.some((other) => toolsOf(other) === toolsOf(task)) ? 0 : toolsOf(task) ? 3 : 2) -
      Math.max(0, ...shown.map((other) => likeness(task, other)));
    const next = [...rest]
      .filter((task) => task !== reserved)
      .reduce((best, task) => (worth(task) > worth(best) ? task : best));
    rest.delete(next);
    shown.push(next);
  }
  const setAside = [...rest].slice(0, aside);
  const acts = [...rest].find(toolsOf);
  if (acts && !setAside.includes(acts)) setAside[aside - 1] = acts;
  setAside.sort((a, b) => Number(!toolsOf(a)) - Number(!toolsOf(b)));
  return { name, size: tasks.length, shown, setAside };
}

/** The kinds that a small model is likeliest to mistake for this one. */
export function neighboursOf(kind: Kind, kinds: Kind[]): Kind[] {
  const nearness = ({ shown }: Kind) =>
    Math.max(...shown.flatMap((other) => kind.shown.map((task) => likeness(task, other))));
  return kinds
    .filter((other) => other !== kind)
    .map((other) => ({ other, near: nearness(other) }))
    .sort((a, b) => b.near - a.near)
    .slice(0, NEIGHBOURS)
    .map(({ other }) => other);
}

function toolsOf(task: KnownTask): string {
  const names = expectedCalls(task)?.map(({ server, tool }) => `${server}/${tool}`);
  return [...new Set(names)].sort().join();
}

const words = new WeakMap<KnownTask, Set<string>>();

function wordsOf(task: KnownTask): Set<string> {
  const found = words.get(task) ?? new Set(task.input.toLowerCase().match(/\p{L}+/gu));
  words.set(task, found);
  return found;
}

function likeness(a: KnownTask, b: KnownTask): number {
  const shared = wordsOf(a).intersection(wordsOf(b)).size;
  return shared / (wordsOf(a).size + wordsOf(b).size - shared || 1);
}
