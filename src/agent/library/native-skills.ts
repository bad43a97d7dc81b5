import type { JsonObject } from "../../api/json.ts";
import { pythonLiteral } from "../../loader/text/quoting.ts";
import type { Entry } from "../../runs/journal/journal.ts";
import { type ActionKey, type ActionResult, isInside } from "../../runs/journal/keys.ts";
import { changeText } from "../../runs/views/change-text.ts";
import { newSeed, runStartedCell } from "../cell.ts";
import type { AgentContext } from "../context.ts";
import { pinFiles, saveFiles } from "../files/cell-files.ts";
import { skillCellKey, turnOf } from "../keys.ts";

/** Runs a skill that was called as a native tool, in a cell of its own that keeps no variables. */
export async function runNativeSkill(
  context: AgentContext,
  key: ActionKey,
  name: string,
  keywords: JsonObject,
): Promise<Entry<ActionResult>> {
  const { effects, prompts } = context;
  const [cell, turn] = [skillCellKey(key), turnOf(key)];
  await effects.step(cell, () => ({
    event: { type: "cell.started", turn, code: `print(${name}(**${pythonLiteral(keywords)}))` },
    detail: { seed: newSeed(), bindings: {}, skills: [name], files: pinFiles(context) },
  }));
  const { result, entries } = await runStartedCell(context, cell);
  const written = await saveFiles(context, result);
  const failed = result.status === "stopped" || result.failed || written.failed === true;
  // The reply's other calls ran at the same time.
  const own = entries.filter((entry) => isInside(entry.key ?? "", cell));
  const changes = await effects.changes(effects.record, own);
  const told = failed ? changes : changes.filter(({ outcome }) => outcome !== "made");
  const printed = result.output.replace(/^ {2}line 1: print\(.*\n/m, "").trimEnd();
  const output = [printed, written.note, changeText(prompts.past, told)].filter(Boolean).join("\n");
  return {
    event: { type: "cell.finished", turn, output, failed, files: written.names },
    alongside: written.commit,
    detail: failed ? { error: output } : { value: output },
  };
}
