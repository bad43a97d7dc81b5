import * as z from "zod";
import { BatonError } from "../api/errors.ts";
import {
  Category,
  Criterion,
  GRADE_LIMITS,
  type Rubric,
  type RubricRequest,
  type TasksRequest,
} from "../api/grades.ts";
import { clipEnd, clipMiddle } from "../api/text.ts";
import type { Loader } from "../loader/loader.ts";
import type { Message } from "../models/chat.ts";
import { estimateTokens } from "../models/tokens.ts";
import type { Effects } from "../runs/effects/effects.ts";
import { askJson, literal, stringRule } from "./ask-json.ts";
import { RUBRIC_PLAN, RUBRIC_WRITER, rubricPrompt, TASK_WRITER, tasksPrompt } from "./prompts.ts";
import { fitting } from "./window.ts";

const SERVERS_SHOWN = 6;
const SECTION_CHARACTERS = 12_000;

const DraftRubric = z
  .object({ criteria: z.array(z.object(Criterion.shape)).max(GRADE_LIMITS.criteria) })
  .superRefine(({ criteria }, context) => {
    const missing = Category.options.filter(
      (one) => !criteria.some(({ category }) => category === one),
    );
    if (missing.length > 0) context.addIssue(`There is no criterion of ${missing.join(", ")}.`);
    // A small model fills the grammar's twelve places with copies of its first criterion.
    const distinct = new Set(criteria.map(({ name, description }) => `${name}\n${description}`));
    if (distinct.size < criteria.length) {
      context.addIssue("Some criteria are copies. Each must check something else.");
    }
  });

const RUBRIC_GRAMMAR = [
  `root ::= ${literal('{"criteria": [')} ${Object.entries(RUBRIC_PLAN)
    .flatMap(([category, [count]]) =>
      Array(count).fill(`${literal(`{"category": "${category}", `)} rest`),
    )
    .join(' ", " ')} "]}"`,
  `rest ::= ${literal('"name": ')} name ${literal(', "description": ')} description ${literal(', "weight": ')} ([1-9] | "10") "}"`,
  stringRule("name", 60),
  stringRule("description", 300),
].join("\n");

/** Has an endpoint write a task's rubric, with the tools that a search finds for the task in view. */
export async function writeRubric(effects: Effects, request: RubricRequest): Promise<Rubric> {
  const { task, model, servers } = request;
  const sections = await withLoader(effects, servers, async (loader) => {
    const { matches } = await loader.search(task);
    const found = [...Map.groupBy(matches, ({ server }) => server)];
    return found.map(([server, tools]) => [server, tools.map(({ tool }) => tool)]);
  });
  return askJson(effects, "rubric", {
    endpoint: model,
    grammar: RUBRIC_GRAMMAR,
    schema: DraftRubric,
    messages: (room) =>
      prompt(RUBRIC_WRITER, room, (size) =>
        rubricPrompt(clipMiddle(task, 4 * size + 200), shown(sections, size)),
      ),
  });
}

/** Has an endpoint draft tasks for a few servers. It may give fewer than it was asked for. */
export async function draftTasks(effects: Effects, request: TasksRequest): Promise<string[]> {
  const { model, servers, count, avoid, instructions } = request;
  const sections = await withLoader(effects, servers, async (loader) => {
    const names = servers ?? (await loader.index(instructions ?? "", { bytes: 3500 })).shown;
    return names.slice(0, SERVERS_SHOWN).map((server) => [server, []]);
  });
  if (sections.length === 0) {
    throw new BatonError("invalid_request", "There are no tools to write tasks for. Add a server.");
  }
  const existing = avoid.map((task) => `- ${clipEnd(task, 200)}`).join("\n");
  const { tasks } = await askJson(effects, "tasks", {
    endpoint: model,
    grammar: `root ::= ${literal('{"tasks": [')} ${Array(count).fill("task").join(' ", " ')} "]}"\n${stringRule("task", 600)}`,
    schema: z.object({ tasks: z.array(z.string().trim().min(1).max(2000)).min(1) }),
    messages: (room) =>
      prompt(TASK_WRITER, room, (size) =>
        tasksPrompt(count, shown(sections, size), clipEnd(existing, size), instructions),
      ),
  });
  return [...new Set(tasks)].filter((task) => !avoid.includes(task)).slice(0, count);
}

/** The signatures of the tools that `choose` names, a text for each server. No names means all. */
function withLoader(
  effects: Effects,
  servers: string[] | undefined,
  choose: (loader: Loader) => Promise<[server: string, tools: string[]][]>,
): Promise<string[]> {
  return effects.work(async () => {
    const loader = await effects.loader(servers ?? null, "code");
    const sections = (await choose(loader)).map(async ([server, tools]) => {
      const loaded = await loader.loadTools(server, tools);
      if ("error" in loaded) throw new BatonError("not_found", `There is no server "${server}".`);
      return `# Server ${JSON.stringify(server)}\n${loaded.text}`;
    });
    return Promise.all(sections);
  });
}

function shown(sections: string[], size: number): string {
  return sections.map((section) => clipEnd(section, size)).join("\n\n");
}

function prompt(system: string, room: number, render: (size: number) => string): Message[] {
  const content = fitting(room - estimateTokens(system) - 10, SECTION_CHARACTERS, render);
  return [
    { role: "system", content: system },
    { role: "user", content },
  ];
}
