import { count, print, tell } from "../terminal.ts";
import { type Grading, readTasks, warnOfIdleJudge } from "./tasks.ts";

export function validate(file: string, options: Grading & { json?: boolean }): void {
  const tasks = readTasks(file, options);
  warnOfIdleJudge(tasks, options);
  if (options.json) print(tasks.map((task) => JSON.stringify(task)).join("\n"));
  else tell(`${file} has ${count(tasks.length, "task")}, and each can be graded.`);
}
