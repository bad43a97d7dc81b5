import { fold, type Named } from "./name-index.ts";

/** Brings a pattern and a name to one spelling. */
type Spelling = (text: string) => string;

/** A name as its words, so that `refundOrder` is `refund_order`, and `del_*` is not `delete`. */
const byWords: Spelling = (text) =>
  text
    .normalize("NFKC")
    .replace(/(?<=[\p{Ll}\p{N}])(?=\p{Lu})/gu, "_")
    .replace(/[-_.\s]+/g, "_")
    .toLowerCase();

/**
 * Each list errs toward asking. `approve` forgives all that a call's name is forgiven. `allow`
 * keeps words apart, so that it lets through no more than was meant.
 */
const SPELLINGS = {
  approve: [fold],
  allow: [byWords, (text) => text.toLowerCase()],
} satisfies Record<string, Spelling[]>;

export type PatternList = keyof typeof SPELLINGS;

/** A `server/tool` pattern of an agent, in which `*` is any text. */
export class ToolPattern {
  readonly text: string;
  /** What stands before the first slash, and after it. */
  readonly server: string;
  readonly tool: string;
  readonly #list: PatternList;
  readonly #parts: string[][];

  constructor(list: PatternList, text: string) {
    const [server = "", ...tool] = text.split("/").map((part) => part.trim());
    this.text = text;
    this.server = server;
    this.tool = tool.join("/") || "*";
    this.#list = list;
    this.#parts = SPELLINGS[list].map((spell) => spell(`${server}/${this.tool}`).split("*"));
  }

  /** Each may match by its own name, or by its name in Python. */
  matches(server: Named, tool: Named): boolean {
    const names = spellingsOf(this.#list, server, tool);
    return this.#parts.some((parts, at) => names[at]?.some((name) => fits(parts, name)));
  }

  matchesServer({ name, alias }: Named): boolean {
    return SPELLINGS[this.#list].some((spell) =>
      [name, alias].some((each) => fits(spell(this.server).split("*"), spell(each))),
    );
  }
}

/** A thousand patterns may be held against each tool, and spelling is the costly part. */
const spelled = { approve: new WeakMap<Named, string[][]>(), allow: new WeakMap() };

function spellingsOf(list: PatternList, server: Named, tool: Named): string[][] {
  const known = spelled[list].get(tool);
  if (known) return known;
  const names = [server.name, server.alias].flatMap((first) => [
    `${first}/${tool.name}`,
    `${first}/${tool.alias}`,
  ]);
  const spellings = SPELLINGS[list].map((spell) => [...new Set(names.map(spell))]);
  spelled[list].set(tool, spellings);
  return spellings;
}

/** Takes each literal part at its first place, so no pattern makes it backtrack. */
function fits(parts: string[], name: string): boolean {
  const first = parts[0] ?? "";
  if (parts.length === 1) return name === first;
  if (!name.startsWith(first)) return false;
  let at = first.length;
  for (const part of parts.slice(1, -1)) {
    const found = name.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  const last = parts.at(-1) ?? "";
  return name.endsWith(last) && name.length - last.length >= at;
}
