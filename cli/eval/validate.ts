import { count, print, tell } from "../terminal.ts";
import { type Grading, readTasks } from "./tasks.ts";

export function validate(file: string, options: Grading & { json?: boolean }): void {
  const tasks = readTasks(file, options);
  if (options.json) print(tasks.map((task) => JSON.stringify(task)).join("\n"));
  else tell(`${file} has ${count(tasks.length, "task")}, and each can be graded.`);
}
