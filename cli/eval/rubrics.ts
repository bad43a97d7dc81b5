import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { BatonError } from "../../client/index.ts";
import type { Rubric } from "../../src/api/grades.ts";
import { addUsage, NO_USAGE } from "../../src/api/usage.ts";
import { type ConnectionOptions, connect } from "../connection.ts";
import { CliError } from "../errors.ts";
import { count, tell } from "../terminal.ts";
import { forEach, patiently } from "./batch.ts";
import { spent } from "./figures.ts";
import { checkWritable, inputOf, readSheet, saveSheet } from "./task-file.ts";

interface Options extends ConnectionOptions {
  model: string;
  server?: string[];
  out?: string;
  overwrite?: boolean;
  concurrency: number;
}

const SAVE_EVERY_MS = 2_000;
const MAX_FAILURES_IN_A_ROW = 5;

export async function addRubrics(source: string, options: Options): Promise<void> {
  const { model, server: servers, concurrency, overwrite } = options;
  const baton = connect(options);
  const file = fileToChange(source, options.out);
  const lacking = (sheet = readSheet(file)) =>
    sheet.rows.filter((row) => overwrite || !row.fields.has("rubric"));
  const tasks = [...new Map(lacking().map((row) => [inputOf(file, row), row.line]))];
  const written = new Map<string, Rubric>();
  let [usage, savedAt, failuresInARow] = [NO_USAGE, 0, 0];

  // The file is read afresh, so that an edit made meanwhile stays.
  const save = () => {
    if (written.size === 0) return;
    const sheet = readSheet(file);
    for (const row of lacking(sheet)) {
      const rubric = written.get(inputOf(file, row));
      if (rubric) row.setRubric(rubric);
    }
    saveSheet(file, sheet);
    savedAt = Date.now();
  };
  const write = async ([task, line]: [string, number]) => {
    try {
      const reply = await patiently(() => baton.writeRubric({ task, model, servers }));
      written.set(task, reply.rubric);
      [usage, failuresInARow] = [addUsage(usage, reply.usage), 0];
    } catch (error) {
      const ofThisTask =
        error instanceof BatonError && /^(endpoint_|context_|too_large)/.test(error.code);
      if (!ofThisTask || ++failuresInARow === MAX_FAILURES_IN_A_ROW) throw error;
      tell(`${file}, line ${line}: ${error.message}`);
    }
    if (Date.now() - savedAt > SAVE_EVERY_MS) save();
  };

  for (const signal of ["SIGINT", "SIGTERM"] as const) {
    process.once(signal, () => {
      save();
      process.kill(process.pid, signal);
    });
  }
  await forEach(tasks, { label: "rubrics", concurrency }, write).finally(save);
  tell(`Saved ${count(written.size, "new rubric")} in ${file}, for ${spent(usage)}.`);
  if (written.size < tasks.length) {
    throw new CliError(
      `${count(tasks.length - written.size, "task")} got none. Run this again to try those again.`,
    );
  }
}

/** A copy that exists already is gone on with. */
function fileToChange(source: string, out = source): string {
  readSheet(source);
  checkWritable(out);
  if (existsSync(out)) return out;
  writeFileSync(out, readFileSync(source));
  try {
    readSheet(out);
  } catch {
    rmSync(out);
    throw new CliError(`${out} would have the format of ${source}. Give it the same ending.`);
  }
  return out;
}
