import { isObject } from "../../api/exact-json.ts";
import type { Json } from "../../api/json.ts";
import { clipEnd } from "../../api/text.ts";
import { oneLine, pythonLiteral, quote } from "../../loader/text/quoting.ts";
import type { AgentContext } from "../context.ts";
import type { CheckWords } from "../prompts.ts";

import { isDoubtful, type LoggedCall } from "./call-log.ts";

const SHOWN_RESULTS = 5;
const SHOWN_WARNINGS = 3;
const WARNING_CHARACTERS = 200;
const SKETCH_CHARACTERS = 800;
const SKETCH_KEYS = 15;
const SKETCH_DEPTH = 4;

/** What the model should know of a cell's calls, beyond what the cell printed. */
export function notesOnResults(
  { prompts: { checks, changedAgain, library }, calls, reruns }: AgentContext,
  turn: number,
  /** Whether the output leaves the model to guess what the calls returned. */
  blind: boolean,
): string[] {
  const rerun = reruns.of(turn) > 0 ? [changedAgain] : [];
  if (!checks) return rerun;
  const results = calls.of(turn);
  const reused = new Set(results.filter(({ reused }) => reused).map(nameOf));
  const skills = calls.skills.calls.filter((call) => call.turn === turn);
  for (const { name, repeated } of skills) if (repeated) reused.add(name);
  const ofSkills = skills.slice(0, SHOWN_RESULTS).flatMap(({ name, result, changes, repeated }) => {
    if (result?.value === undefined || repeated) return [];
    if (result.value === null) return library.changed(name, changes);
    return blind ? checks.returned(name, clipEnd(sketch(result.value, 0), SKETCH_CHARACTERS)) : [];
  });
  const plain = results.filter(
    ({ suspect, preview, inSkill }) => blind && !suspect && preview && !inSkill,
  );
  // With many calls, one result of each tool says the most.
  const firsts = [...Map.groupBy(plain, nameOf).values()].flatMap((group) => group.slice(0, 1));
  const shown = (plain.length > SHOWN_RESULTS ? firsts : plain).slice(0, SHOWN_RESULTS);
  return [
    ...ofSkills,
    ...shown.map((result) => checks.returned(nameOf(result), sketchOf(result))),
    ...(reused.size > 0 ? [checks.notSentAgain([...reused].slice(0, SHOWN_RESULTS))] : []),
    ...warningsOn(checks, results),
    ...rerun,
  ];
}

export function warningsOn(checks: CheckWords, results: LoggedCall[]): string[] {
  const warnings = results
    .filter(isDoubtful)
    .map((result) =>
      checks.looksLikeError(nameOf(result), oneLine(result.preview, WARNING_CHARACTERS)),
    );
  return [...new Set(warnings)].slice(0, SHOWN_WARNINGS);
}

const nameOf = ({ tool }: LoggedCall) => oneLine(tool, 80);

/** A short value whole; of a long one, its shape and its first items. */
function sketchOf(result: LoggedCall): string {
  const value = result.value();
  if (!result.preview.endsWith("…")) return pythonLiteral(value);
  return clipEnd(sketch(value, 0), SKETCH_CHARACTERS);
}

function sketch(value: Json, depth: number): string {
  if (typeof value === "string") {
    const most = depth < 2 ? 600 : 40;
    if (value.length <= most) return quote(value);
    return `${quote(value.slice(0, most))}... (str of ${value.length} characters)`;
  }
  if (!isObject(value) && !Array.isArray(value)) return pythonLiteral(value);
  if (Array.isArray(value)) {
    const [first] = value;
    if (first === undefined) return "[]";
    const item = depth < SKETCH_DEPTH ? sketch(first, depth + 1) : "...";
    return value.length === 1 ? `[${item}]` : `[${item}, ... (list of ${value.length})]`;
  }
  if (depth >= SKETCH_DEPTH) return "{...}";
  const keys = Object.keys(value);
  const fields = keys
    .slice(0, SKETCH_KEYS)
    .map((key) => `${quote(clipEnd(key, 60))}: ${sketch(value[key] ?? null, depth + 1)}`);
  if (keys.length > SKETCH_KEYS) fields.push(`... (${keys.length} keys)`);
  return `{${fields.join(", ")}}`;
}
