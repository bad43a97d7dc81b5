import type { Database } from "../../storage/database.ts";
import type { CatalogMatch, Scope } from "../catalog/catalog.ts";
import { fold } from "../names/name-index.ts";
import { matchWords, type WordMatches } from "./search-index.ts";
import { type Part, partsOf } from "./search-parts.ts";
import { boundQuery } from "./search-terms.ts";
import type { Meanings, ToolKey, VectorStore } from "./search-vectors.ts";

/** What each kind of evidence adds to the logarithm of a tool's odds. */
const WEIGHTS = {
  /** For each point of BM25. */
  words: 0.15,
  /** For each standard deviation by which it is nearer than the catalog's average tool. */
  meaning: 0.5,
  /** The text spells out its name. */
  mention: 2,
  /** The share of the evidence from the whole query that counts for a fragment too. */
  context: 0.5,
};
/** The tools that each part puts forward. */
const CANDIDATES = { words: 100, meaning: 60 };
/** A pass over the word index may read every tool, and the tenant does nothing else meanwhile. */
const ROWS_SEARCHED = 160_000;
/** A word that is written like code: `get_time`, `math.sum`, `getTime`. */
const IDENTIFIER = /\p{L}[_.]\p{L}|\p{Ll}\p{Lu}/u;

export interface Search {
  scope: Scope;
  query: string;
  meanings: Meanings | undefined;
  /** The tenant's tools. */
  catalogSize: number;
}

/**
 * Each part of the query has one vote, which it divides among the tools by their odds. So a part
 * that one tool clearly fits lifts that tool, and filler, which fits many a little, lifts none.
 * Tools that are named just as the query come first.
 */
export function rankTools(
  database: Database,
  vectors: VectorStore,
  { scope, query, meanings, catalogSize }: Search,
): (ToolKey & Pick<CatalogMatch, "score" | "lead">)[] {
  const asked = partsOf(query);
  const texts = sharedTexts(asked, Math.floor(ROWS_SEARCHED / catalogSize));
  const matches = new Map(
    [...new Set(texts)].map((text) => [text, matchWords(database, scope, text, CANDIDATES.words)]),
  );
  const parts = asked.map(({ text, fragment }, at) => ({
    fragment,
    words: matches.get(texts[at] as string) as WordMatches,
    mentioned: toolsNamed(database, scope, identifiersIn(text)),
  }));
  const exact = toolsNamed(database, scope, [boundQuery(query)]);
  const near = meanings ? vectors.nearest(scope, meanings, CANDIDATES.meaning) : [];
  const found = [
    ...exact,
    ...parts.flatMap(({ words, mentioned }) => [...words.tools, ...mentioned]),
    ...near,
  ];
  const tools = [...new Map(found.map(({ id, server }) => [id, { id, server }])).values()];
  const closeness = meanings && vectors.closeness(tools, meanings);

  const evidence = parts.map(({ fragment, words, mentioned }, part) => {
    const named = new Set(mentioned.map(({ id }) => id));
    const byWords = scoresOf(words);
    const odds = tools.map(
      (tool, at) =>
        WEIGHTS.words * byWords(tool) +
        WEIGHTS.meaning * (closeness?.[part]?.[at] ?? 0) +
        (named.has(tool.id) ? WEIGHTS.mention : 0),
    );
    return { fragment, odds };
  });
  const { votes, leads } = countVotes(evidence);
  const most = Math.max(...votes);
  const first = new Set(exact.map(({ id }) => id));
  const isFirst = (tool: ToolKey) => Number(first.has(tool.id));
  return tools
    .map((tool, at) => ({
      ...tool,
      score: isFirst(tool) || (votes[at] ?? 0) / most,
      lead: isFirst(tool) || (leads[at] ?? 0),
    }))
    .sort((a, b) => isFirst(b) - isFirst(a) || b.score - a.score);
}

/** The text whose words each part searches. Neighbouring fragments share one, to keep to `passes`. */
function sharedTexts(parts: Part[], passes: number): string[] {
  const fragments = parts.filter(({ fragment }) => fragment);
  const size = Math.max(1, Math.ceil(fragments.length / passes));
  return parts.map((part) => {
    if (!part.fragment) return part.text;
    const start = Math.floor(fragments.indexOf(part) / size) * size;
    return fragments
      .slice(start, start + size)
      .map(({ text }) => text)
      .join(" ");
  });
}

/** The first part is the whole query. A part whose best match is weaker than that has less say. */
function countVotes(parts: { fragment: boolean; odds: number[] }[]) {
  const whole = parts[0]?.odds ?? [];
  const strongest = Math.max(...whole);
  const votes = whole.map(() => 0);
  const leads = whole.map(() => 0);
  for (const { fragment, odds } of parts) {
    const say = strongest > 0 ? Math.min(1, Math.max(0, ...odds) / strongest) : 1;
    const context = fragment ? whole : odds;
    const shares = softmax(odds.map((own, at) => own + WEIGHTS.context * (context[at] ?? 0)));
    const largest = Math.max(...shares);
    for (const [at, share] of shares.entries()) {
      votes[at] = (votes[at] ?? 0) + say * share;
      leads[at] = Math.max(leads[at] ?? 0, (Math.sqrt(say) * share) / largest);
    }
  }
  return { votes, leads };
}

function softmax(logits: number[]): number[] {
  const highest = Math.max(...logits);
  const odds = logits.map((logit) => Math.exp(logit - highest));
  const total = odds.reduce((sum, value) => sum + value, 0);
  return odds.map((value) => value / total);
}

/** A tool that is not among a part's best still has its server's score. */
function scoresOf({ tools, servers }: WordMatches): (tool: ToolKey) => number {
  const ofTools = new Map(tools.map(({ id, score }) => [id, score]));
  const ofServers = new Map(servers.map(({ server, score }) => [server, score]));
  return ({ id, server }) => ofTools.get(id) ?? ofServers.get(server) ?? 0;
}

function identifiersIn(text: string): string[] {
  return text.split(/[^\p{L}\p{N}_.-]+/u).filter((word) => IDENTIFIER.test(word));
}

function toolsNamed(database: Database, scope: Scope, names: string[]): ToolKey[] {
  const folded = names.map(fold).filter(Boolean);
  if (folded.length === 0) return [];
  return database.query(
    `SELECT id, server FROM catalog_tools WHERE folded IN (SELECT value FROM json_each(?1))
     AND (?2 = 'null' OR server IN (SELECT value FROM json_each(?2))) ORDER BY server LIMIT ?3`,
    JSON.stringify(folded),
    JSON.stringify(scope),
    CANDIDATES.words,
  );
}
