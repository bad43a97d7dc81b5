import { createWriteStream, renameSync, rmSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import { all, type Baton, type Run } from "../../client/index.ts";
import type { Transcript } from "../../src/api/grades.ts";
import { type ConnectionOptions, connect, unless } from "../connection.ts";
import { CliError } from "../errors.ts";
import { count, tell } from "../terminal.ts";
import { Results } from "./results.ts";
import { checkWritable } from "./task-file.ts";

interface Options extends ConnectionOptions {
  agent?: string[];
  minScore: number;
  out?: string;
}

type Graded = Pick<Run, "id" | "session" | "agent" | "status" | "reward">;

export async function exportRuns(folder: string | undefined, options: Options): Promise<void> {
  const { agent: agents, minScore, out } = options;
  const baton = connect(options);
  if (out) checkWritable(out);
  let [exported, gone] = [0, 0];

  async function* lines(): AsyncGenerator<string> {
    for await (const run of folder ? runsIn(folder) : runsOf(baton)) {
      const { id, session, agent, reward } = run;
      if (!isGoodEnough(run, minScore) || (agents && !agents.includes(agent))) continue;
      const transcript = await unless("not_found", baton.session(session).transcript(id));
      if (!transcript) gone++;
      else if (transcript.data.length > 0) exported++;
      for (const conversation of transcript?.data ?? []) {
        const line = {
          messages: weighted(conversation),
          tools: conversation.tools,
          reward: reward?.value ?? null,
          agent,
          session,
          run: id,
        };
        yield `${JSON.stringify(line)}\n`;
      }
    }
    if (gone > 0) tell(`Left out ${count(gone, "run")} whose sessions are gone.`);
    if (exported === 0) {
      throw new CliError(
        minScore > 0
          ? `No run with a policy's replies scored ${minScore} or more. Grade some with "baton eval", or lower --min-score: 0 takes runs with no grade too.`
          : `No run with a policy's replies was found${agents ? ` for ${agents.join(", ")}` : ""}.`,
      );
    }
  }

  await (out ? writeWhole(out, lines()) : pipeline(lines(), process.stdout, { end: false }));
  tell(`Exported ${count(exported, "run")}.`);
}

/** A run with no score counts as 0 if it completed. One that was cut off shows nothing to learn. */
function isGoodEnough({ status, reward }: Graded, minScore: number): boolean {
  return (reward?.score ?? (status === "completed" ? 0 : -1)) >= minScore;
}

/** An export that fails leaves an earlier one as it was. */
async function writeWhole(file: string, lines: AsyncIterable<string>): Promise<void> {
  const partial = `${file}.${process.pid}.part`;
  try {
    await pipeline(lines, createWriteStream(partial));
    renameSync(partial, file);
  } finally {
    rmSync(partial, { force: true });
  }
}

/** Worked examples and earlier runs' replies are context: this run's score does not vouch for them. */
function weighted({ messages, replies }: Transcript["data"][number]): object[] {
  const own = new Set(replies);
  return messages.map((message, at) =>
    message.role === "assistant" && !own.has(at) ? { ...message, weight: 0 } : message,
  );
}

function runsIn(folder: string): Graded[] {
  return new Results(folder).current().map((result) => ({ ...result, id: result.run }));
}

async function* runsOf(baton: Baton): AsyncGenerator<Graded> {
  for await (const { name } of all((page) => baton.listSessions(page))) {
    const runs = Array.fromAsync(all((page) => baton.session(name).listRuns(page)));
    yield* (await unless("not_found", runs)) ?? [];
  }
}
