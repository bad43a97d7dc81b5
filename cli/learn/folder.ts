import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import path from "node:path";
import { writeFileSync } from "atomically";
import { Results } from "../eval/results.ts";
import type { Kind } from "./material.ts";
import { Notebook } from "./notebook.ts";
import type { Tried } from "./trials.ts";

/** Where learning keeps its work, and leaves its results for a person to read. */
export async function openFolder(folder: string, fresh?: boolean) {
  const work = path.join(folder, "work");
  const results = await Results.open(work, fresh);
  // It outlasts --fresh, so that the agents of a command that was killed are still found.
  const idFile = path.join(work, "id.txt");
  if (!existsSync(idFile)) writeFileSync(idFile, randomBytes(4).toString("hex"));
  const notebook = new Notebook(path.join(work, "notes.jsonl"), results.id);
  return { results, notebook, id: readFileSync(idFile, "utf8").trim() };
}

/** As a task file, on which `baton eval` can measure any agent. Each kind's first task comes first. */
export function saveSetAside(folder: string, kinds: Kind[]): void {
  const rows = kinds
    .flatMap(({ name, setAside }) =>
      setAside.map(({ id, input, grade, setup, now }, at) => ({
        at,
        row: { id, kind: name, input, grade, setup, now },
      })),
    )
    .sort((a, b) => a.at - b.at);
  writeFileSync(
    path.join(folder, "set-aside.jsonl"),
    rows.map(({ row }) => `${JSON.stringify(row)}\n`).join(""),
  );
}

/** As a task file, with the teacher's checked cell for each task, to make demonstrations from. */
export function saveSolved(folder: string, kept: Tried[]): void {
  const lines = kept.flatMap(({ solved = [] }) =>
    solved.map(({ task: { id, input, grade, setup, now }, cell, output }) => {
      const row = { id, input, grade, setup, now, solution: cell, printed: output.trim() };
      return `${JSON.stringify(row)}\n`;
    }),
  );
  writeFileSync(path.join(folder, "solved.jsonl"), lines.join(""));
}

/** Writes the kept lessons as a configuration that `baton apply` takes, and returns its path. */
export function saveLessons(folder: string, agent: string, tried: Tried[]): string {
  const skills: Record<string, object> = {};
  const examples: Record<string, object> = {};
  mkdirSync(path.join(folder, "skills"), { recursive: true });
  for (const { kind, lesson, kept } of tried) {
    const file = `skills/${kind.name}.py`;
    rmSync(path.join(folder, file), { force: true });
    if (!kept) continue;
    if (lesson && "skill" in lesson) {
      writeFileSync(path.join(folder, file), `${lesson.skill}\n`);
      skills[kind.name] = { code: file, agents: [agent] };
    }
    for (const [at, example] of (lesson && "examples" in lesson ? lesson.examples : []).entries()) {
      examples[`${agent.slice(0, 56)}.${kind.name}.${at + 1}`] = { agent, ...example };
    }
  }
  const file = path.join(folder, "baton.jsonc");
  const head = "// Model-written. Read it, and the skills' code, before you apply it.";
  writeFileSync(file, `${head}\n${JSON.stringify({ skills, examples }, null, 2)}\n`);
  return file;
}
