import { errorBodyOf } from "../../api/errors.ts";
import type { FileRef } from "../../api/files.ts";
import type { CellRun } from "../../runs/effects/cell.ts";
import type { AgentContext } from "../context.ts";

/** What came of the files that a cell wrote. */
export interface Saved {
  /** For the event of the cell's end. Empty if it only deleted some. */
  names?: string[];
  /** For the model. */
  note?: string;
  failed?: true;
  commit?(): void;
}

/** The versions that a cell, and every replay of it, will read. */
export function pinFiles({ effects }: AgentContext): FileRef[] | null {
  return effects.files.available ? effects.files.list() : null;
}

/** Sends them to the bucket. Nobody sees them until `commit`, which goes with the cell's end. */
export async function saveFiles(context: AgentContext, result: CellRun["result"]): Promise<Saved> {
  if (result.status !== "finished" || result.files.length === 0) return {};
  const words = context.prompts.files;
  try {
    const { files, commit } = await context.effects.files.stage(result.files);
    if (files.length === 0) return { names: [], commit };
    return { names: files.map(({ name }) => name), note: words.written(files), commit };
  } catch (error) {
    return { note: words.notSaved(errorBodyOf(error).message), failed: true };
  }
}
