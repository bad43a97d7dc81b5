import { invalidField } from "../../api/errors.ts";
import { hashJson } from "../../api/hash.ts";
import type { ListedRun, RunQuery } from "../../api/run-search.ts";

// Every filter is a term in one full-text index, beside the words of the run's text. So any mix of
// filters is one walk of that index, newest first, and no filter costs a run an index row.

/** A word, or one character of a script that is written without spaces. */
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
const WORD = new RegExp(String.raw`[${UNSPACED}]|[[\p{L}\p{N}\p{M}]--[${UNSPACED}]]{1,64}`, "gv");
const ACCENTS = /[\u0300-\u036f]/g;

/** No word has an underscore, so no text can pass for a tag. The last digit keeps it from stemming. */
const tag = (...parts: unknown[]) => `_${hashJson(parts, 16)}0`;

export const UNCONFIRMED_TAG = "_unconfirmed0";

function wordsOf(text: string): string[] {
  const folded = text.normalize("NFKD").replace(ACCENTS, "").normalize("NFC").toLowerCase();
  return [...new Set(folded.match(WORD))];
}

const hundredths = (score: number) => Math.floor(score * 100);

/**
 * Status, agent and user have a tag for each combination, and a score one with its agent. Two common
 * terms that seldom meet, such as "failed" and an agent that never fails, would be slow to intersect.
 */
export function termsOf(run: ListedRun, text: string): string[] {
  const score = run.reward?.score ?? null;
  const either = <Value>(value: Value | null) => (value === null ? [null] : [null, value]);
  const terms = either(run.agent).flatMap((agent) => [
    ...either(run.status).flatMap((status) =>
      either(run.user).flatMap((user) =>
        agent || status || user ? tag("run", agent, status, user) : [],
      ),
    ),
    ...(score === null
      ? [tag("ungraded", agent)]
      : [
          tag("hundredth", agent, hundredths(score)),
          tag("tenth", agent, Math.floor(hundredths(score) / 10)),
        ]),
  ]);
  terms.push(tag("session", run.session), tag("escalated", run.escalated));
  terms.push(...Object.keys(run.open_waits ?? {}).map((kind) => tag("wait", kind)));
  if (run.agent_version) {
    terms.push(...either(run.agent).map((agent) => tag("version", agent, run.agent_version)));
  }
  if (run.error) terms.push(tag("error", run.error.code));
  return [...terms, ...labelTags(run.metadata), ...wordsOf(text)];
}

/** The full-text query for all but times, or "" if there is none. It is wider only for a score. */
export function matchOf(query: Partial<RunQuery>): string {
  const { status: statuses = [null], agent: agents = [null], user = null } = query;
  const anyOf: string[][] = [];
  if (query.status || query.agent || user) {
    anyOf.push(
      agents.flatMap((agent) => statuses.map((status) => tag("run", agent, status, user))),
    );
  }
  if (query.waiting_for) anyOf.push(query.waiting_for.map((kind) => tag("wait", kind)));
  const { agent_version: versions } = query;
  if (versions) {
    anyOf.push(agents.flatMap((agent) => versions.map((each) => tag("version", agent, each))));
  }
  if (query.graded === false) anyOf.push(agents.map((agent) => tag("ungraded", agent)));
  if (query.graded || query.min_score !== undefined || query.max_score !== undefined) {
    anyOf.push(agents.flatMap((agent) => scoreTags(agent, query)));
  }
  const all = [...labelTags(query.metadata ?? {}), ...queryWords(query.query)];
  if (query.session) all.push(tag("session", query.session));
  if (query.error) all.push(tag("error", query.error));
  if (query.escalated !== undefined) all.push(tag("escalated", query.escalated));
  return [...anyOf, ...all.map((term) => [term])]
    .map((terms) => `(${terms.map((term) => `"${term}"`).join(" OR ")})`)
    .join(" AND ");
}

/** By text, so that 7 finds "7". */
function labelTags(metadata: ListedRun["metadata"]): string[] {
  return Object.entries(metadata).map(([name, value]) => tag("label", name, String(value)));
}

function queryWords(query: string | undefined): string[] {
  const words = wordsOf(query ?? "");
  if (words.length > 0 || !query?.trim()) return words;
  throw invalidField("query", "give at least one letter or digit.");
}

/** Whole tenths where they fit, and hundredths at the ends. */
function scoreTags(
  agent: string | null,
  { min_score = 0, max_score = 1 }: Partial<RunQuery>,
): string[] {
  if (min_score > max_score) {
    throw invalidField("min_score", "it is above max_score. Swap them.");
  }
  const tags = [];
  for (let at = hundredths(min_score); at <= hundredths(max_score); ) {
    const whole = at % 10 === 0 && at + 9 <= hundredths(max_score);
    tags.push(whole ? tag("tenth", agent, at / 10) : tag("hundredth", agent, at));
    at += whole ? 10 : 1;
  }
  return tags;
}
