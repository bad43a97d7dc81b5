import { z } from "zod";
import { parseExact } from "../../src/api/exact-json.ts";
import { JsonObject } from "../../src/api/json.ts";
import type { ChatRequest } from "./request.ts";
import { CLOSE, OPEN, type ToolFormat } from "./tool-format.ts";

const Call = z.object({ name: z.string().min(1), arguments: JsonObject.default({}) });
export type Call = z.infer<typeof Call>;

const JSON_RULES = String.raw`
object ::= "{" gap (member ("," gap member)* gap)? "}"
member ::= string ":" gap value
value ::= object | "[" gap (value ("," gap value)* gap)? "]" | string | number | "true" | "false" | "null"
string ::= "\"" ([^"\\\x00-\x1f] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
number ::= "-"? ("0" | [1-9] [0-9]*) ("." [0-9]+)? ([eE] [-+]? [0-9]+)?
gap ::= [ \n]{0,16}`;

/** Any text that does not begin with the opening tag. */
const TEXT = [...OPEN].reduceRight(
  (rest, letter) => `([^${letter}] .*${rest && ` | "${letter}" ${rest}`})?`,
  "",
);

/**
 * GBNF by which a reply that begins as a call is valid JSON, and names only the request's tools.
 * Undefined if the request allows no call.
 */
export function callGrammar(
  { tools, tool_choice, grammar }: ChatRequest,
  format: ToolFormat,
): string | undefined {
  const choice = tool_choice ?? "auto";
  const names = (tools ?? [])
    .map((tool) => tool.function.name)
    .filter((name) => typeof choice === "string" || name === choice.function.name);
  if (choice === "none" || (choice === "auto" && names.length === 0)) return undefined;
  if (names.length === 0) throw new Error("tool_choice: it asks for a tool that is not in tools");
  if (grammar) throw new Error("grammar: send either a grammar or tools");
  return String.raw`root ::= ${format.calls}${choice === "auto" ? ` | ${TEXT}` : ""}
call ::= "{" gap "\"name\":" gap "\"" name "\"," gap "\"arguments\":" gap object gap "}"
name ::= ${names.map((name) => `"${name}"`).join(" | ")}${JSON_RULES}`;
}

/** Passes a reply's text on as it comes, and keeps back all from its first call on. */
export class CallReader {
  readonly #emit: (text: string) => void;
  #kept = "";
  #calling = false;

  constructor(emit: (text: string) => void) {
    this.#emit = (text) => text && emit(text);
  }

  add(piece: string): void {
    this.#kept += piece;
    if (this.#calling) return;
    const text = this.#kept;
    let at = 0;
    while (!OPEN.startsWith(text.slice(at, at + OPEN.length))) at++;
    this.#emit(text.slice(0, at));
    this.#kept = text.slice(at);
    this.#calling = this.#kept.startsWith(OPEN);
  }

  /** The calls. They are passed on as text if cut, not all readable, or followed by words. */
  end(cut: boolean): Call[] {
    const calls = this.#calling && !cut ? callsIn(this.#kept) : [];
    if (calls.length === 0) this.#emit(this.#kept);
    return calls;
  }
}

function callsIn(text: string): Call[] {
  const calls: Call[] = [];
  // An argument may spell the tags, so they count only outside strings.
  const pieces = text.matchAll(new RegExp(String.raw`"(?:[^"\\]|\\.)*"?|${OPEN}|${CLOSE}`, "gs"));
  let from: number | undefined;
  let end = 0;
  try {
    for (const { 0: piece, index } of pieces) {
      if (piece === OPEN) {
        if (text.slice(end, index).trim()) return [];
        from = index + OPEN.length;
      }
      if (piece !== CLOSE) continue;
      calls.push(...z.array(Call).parse([parseExact(text.slice(from, index))].flat()));
      from = undefined;
      end = index + CLOSE.length;
    }
  } catch {
    return [];
  }
  // A reply that goes on after a call is quoting it, perhaps from a tool's result.
  return text.slice(end).trim() ? [] : calls;
}
