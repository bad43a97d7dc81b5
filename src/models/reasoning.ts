import type { Piece } from "./chat.ts";

/** The marks that open reasoning, each with the one that closes it. */
const REASONING = new Map([
  ["<think>", "</think>"],
  ["<thinking>", "</thinking>"],
  ["<thought>", "</thought>"],
  ["<seed:think>", "</seed:think>"],
  ["<mm:think>", "</mm:think>"], // MiniMax
  ["[THINK]", "[/THINK]"], // Mistral
  ["◁think▷", "◁/think▷"], // Kimi
  ["<|channel>thought", "<channel|>"], // Gemma
  ["<|channel|>analysis<|message|>", "<|end|>"], // gpt-oss
  ["<|START_THINKING|>", "<|END_THINKING|>"], // Command
]);
/** Marks that only frame the text, in gpt-oss and Command. */
const FRAME_OPENERS = [
  "<|start|>assistant",
  "<|channel|>final<|message|>",
  "<|channel|>commentary<|message|>",
  "<|START_RESPONSE|>",
];
const FRAME_CLOSERS = ["<|end|>", "<|return|>", "<|END_RESPONSE|>"];
const FENCE = "```";
const TEXT_MARKS = [...REASONING.keys(), ...FRAME_OPENERS, ...FRAME_CLOSERS, FENCE];
const TEXT_MARK = new RegExp(TEXT_MARKS.map((mark) => mark.replace(/[|[\]]/g, "\\$&")).join("|"));
const LONGEST_MARK = Math.max(...TEXT_MARKS.map((mark) => mark.length));

/** Parts a reply into its answer and the reasoning that came within it, in think tags. */
export function splitReasoning(content: string): { text: string; reasoning: string } {
  const splitter = new ReasoningSplitter();
  const whole = beginsInReasoning(content) ? `<think>${content}` : content;
  const pieces = [...splitter.push(whole), ...splitter.end()];
  const join = (kind: Piece["kind"]) =>
    pieces.reduce((all, piece) => (piece.kind === kind ? all + piece.text : all), "");
  return { text: join("text"), reasoning: join("reasoning").trim() };
}

/** Some chat templates put the opening tag in the prompt, so the reply only closes it. */
export function beginsInReasoning(content: string): boolean {
  const first = /<(\/?)think>/.exec(content);
  if (!first?.[1]) return false;
  const before = content[first.index - 1] ?? "";
  return !(/["'`]/.test(before) && content[first.index + first[0].length] === before);
}

/**
 * Does the same for a reply that arrives in chunks, holding back only what may be half a tag.
 * A tag opens reasoning at the start of a line and outside code; elsewhere it is being talked about.
 */
export class ReasoningSplitter {
  #held = "";
  /** The tag that ends the reasoning now being read. */
  #closer: string | undefined;
  #fenced = false;
  #framed = false;
  #atLineStart = true;
  #justClosed = false;
  /** White space at the very start, which is no answer if reasoning follows. */
  #indent: string | undefined = "";

  push(chunk: string): Piece[] {
    const pieces: Piece[] = [];
    let rest = this.#held + chunk;
    for (;;) {
      const mark = this.#closer ?? TEXT_MARK.exec(rest)?.[0];
      const at = mark ? rest.indexOf(mark) : -1;
      if (!mark || at < 0) break;
      pieces.push(this.#piece(rest.slice(0, at)), this.#piece(this.#pass(mark)));
      rest = rest.slice(at + mark.length);
    }
    const safe = partialMarkAt(rest, this.#closer ? [this.#closer] : TEXT_MARKS);
    this.#held = rest.slice(safe);
    pieces.push(this.#piece(rest.slice(0, safe)));
    return pieces.filter((piece) => piece.text);
  }

  end(): Piece[] {
    return [this.#piece(this.#held)].filter((piece) => piece.text);
  }

  /** Acts on a mark, and gives it back if it is part of the text. */
  #pass(mark: string): string {
    if (this.#closer) {
      this.#closer = undefined;
      this.#justClosed = true;
      return "";
    }
    if (mark === FENCE) this.#fenced = !this.#fenced;
    if (FRAME_CLOSERS.includes(mark)) {
      if (!this.#framed) return mark;
      this.#framed = false;
      this.#atLineStart = true;
      return "";
    }
    if (mark === FENCE || this.#fenced || !this.#atLineStart) return mark;
    this.#closer = REASONING.get(mark);
    this.#framed ||= !this.#closer;
    this.#indent = undefined;
    return "";
  }

  #piece(raw: string): Piece {
    if (this.#closer) return { kind: "reasoning", text: raw };
    const line = raw.slice(raw.lastIndexOf("\n") + 1);
    this.#atLineStart = !line.trim() && (this.#atLineStart || line !== raw);
    const text = this.#justClosed ? raw.trimStart() : (this.#indent ?? "") + raw;
    if (this.#indent !== undefined && !raw.trim()) {
      this.#indent = text;
      return { kind: "text", text: "" };
    }
    this.#indent = undefined;
    if (text) this.#justClosed = false;
    return { kind: "text", text };
  }
}

/** Where the end of the text begins to spell one of the marks; else the text's length. */
function partialMarkAt(text: string, marks: string[]): number {
  let at = Math.max(0, text.length - LONGEST_MARK);
  const begins = (mark: string) => mark[0] === text[at] && mark.startsWith(text.slice(at));
  while (at < text.length && !marks.some(begins)) at++;
  return at;
}
