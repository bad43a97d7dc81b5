/** The blocks of a teacher's reply. */
export interface Blocks {
  skill?: string;
  look?: string;
  /** By the task's number, from 1. */
  tasks: Map<number, string>;
}

const HEADING = /^[#* ]*(skill|look|task (\d+))\b/i;

/** Each heading's first block. A fence inside a block, as in a docstring, is indented. */
export function blocksOf(reply: string): Blocks {
  const blocks: Blocks = { tasks: new Map() };
  let heading: RegExpExecArray | null = null;
  let code: string[] | undefined;
  for (const line of reply.split(/\r?\n/)) {
    if (!line.startsWith("```")) {
      if (code) code.push(line);
      else heading = HEADING.exec(line) ?? heading;
    } else if (code) {
      const [, name = "", number] = heading ?? [];
      if (number) blocks.tasks.set(Number(number), code.join("\n"));
      else if (name) blocks[name.toLowerCase() as "skill" | "look"] = code.join("\n");
      [heading, code] = [null, undefined];
    } else code = [];
  }
  return blocks;
}

export const isDone = (reply: string): boolean => /^\W*DONE\W*$/.test(reply);
